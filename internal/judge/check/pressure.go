package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

const (
	// shortOfCPU is the share of GOMAXPROCS in use from which queues for a processor grow quickly.
	shortOfCPU = 0.75
	// fewestSamples is the least CPU samples from which a share means anything.
	fewestSamples = 20
)

// cpuShortage says why CPU time costs this program's users, or returns "" if it has CPU to spare.
func cpuShortage(ev *evidence.Evidence) string {
	switch cpu := ev.CPU; {
	case ev.Benchmark():
		return "In a benchmark, CPU time is the result."
	case cpu == nil:
	case cpu.Busy >= shortOfCPU:
		return fmt.Sprintf("The processors were busy %s of the time.", units.Percent(cpu.Busy))
	case ev.Serves() && ev.ClosedLoop() && cpu.Cores() >= 0.5 && shareOnCPU(ev.Requests.All) >= 0.7:
		return "Requests spend their time on the CPU or waiting for it, so CPU time sets the rate."
	case ev.Trace != nil && !ev.Serves() && cpu.Cores() >= 0.8:
		return fmt.Sprintf("The program kept %s processors busy.", units.Number(cpu.Cores()))
	}
	return ""
}

// shareOnCPU returns the share of the requests' time that more or faster CPU would shorten.
func shareOnCPU(requests traced.Requests) float64 {
	b := requests.Breakdown()
	return ratio(b[traced.Running]+b[traced.Processor]+b[traced.Assist]+b[traced.Sweep], b.Total())
}

// evenness returns how much the typical request computes beside the mean one. Where it is low, a few requests have the cost.
func evenness(requests *evidence.Requests) float64 {
	computing := func(r *traced.Request) time.Duration { return r.Time[traced.Running] + r.Time[traced.Sweep] }
	return ratio(requests.Typical.Mean(computing), requests.All.Mean(computing))
}

// cpuRoom says how much CPU there is to spare, for a check that is ruled out by it.
func cpuRoom(ev *evidence.Evidence) string {
	if ev.CPU == nil || ev.CPU.Busy == 0 {
		return ""
	}
	return "processors " + units.Percent(ev.CPU.Busy) + " busy"
}

// wasteFloor is the least CPU time that a request must waste for it to hurt where there is CPU to spare.
const wasteFloor = 400 * time.Microsecond

// judgeWaste weighs CPU time that the program need not spend. It is a problem if the
// CPU has run out, or if it is much of what a typical request waits for, and at least floor.
func judgeWaste(ev *evidence.Evidence, f *Finding, waste float64, floor time.Duration) {
	if ev.CPU == nil || ev.CPU.Count < fewestSamples {
		return
	}
	share := min(ratio(waste, float64(ev.CPU.Total)), 1)
	f.Cost, f.cpu = Cost{CPU, share}, share
	if why := cpuShortage(ev); why != "" {
		f.Problem = share >= 0.15
		f.marks |= cpuIsShort
		if f.Problem {
			f.shows(why)
		}
		return
	}
	if ev.Serves() && ev.CPU.Span > 0 {
		perRequest := time.Duration(waste / ev.CPU.Span.Seconds() / ev.Rate())
		// On a busy host CPU time takes longer than itself, and the waste has its part of that wait too.
		latencyShare := max(min(ratio(perRequest, ev.Requests.Typical.MeanLatency()), share), share*shareOnCPU(ev.Requests.Typical))
		if perRequest >= floor && share >= 0.35 && latencyShare >= 0.3 && evenness(ev.Requests) >= 0.4 {
			if evenness(ev.Requests) < 0.75 {
				f.marks |= inBursts
			}
			f.Problem, f.Cost = true, Cost{Latency, latencyShare}
			f.shows(fmt.Sprintf("That is %s of CPU a request, beside a typical latency of %s.",
				units.Duration(perRequest), units.Duration(ev.Requests.Typical.MeanLatency())))
			return
		}
	}
	if ev.CPU.Busy > 0 {
		f.Cost.Share *= ev.CPU.Busy // a note is ranked by its share of the whole machine
	}
}

func with(traits known.Traits) func(stack.Stack) bool {
	return func(s stack.Stack) bool { return known.Of(s).Any(traits) }
}

func without(traits known.Traits) func(stack.Stack) bool {
	return func(s stack.Stack) bool { return !known.Of(s).Any(traits) }
}

// markSamples notes on f what kind of work most of its samples are.
func markSamples(f *Finding, samples stack.Samples) {
	if samples.Where(with(known.Syscall)).Total() > samples.Total()/2 {
		f.marks |= inSyscalls
	}
	if samples.Where(with(known.Handshake|known.Dial)).Total() > samples.Total()/2 {
		f.marks |= inHandshakes
	}
}
