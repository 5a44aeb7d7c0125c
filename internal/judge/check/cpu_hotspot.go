package check

import (
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var cpuHotspot = &Check{
	Name: "cpu-hotspot",
	Doc: Doc{
		Title: "The code that uses a CPU which has run out",
		LooksFor: `The deepest function outside the standard library that still holds most of the CPU time. On a
			service with CPU to spare that is a note, not a problem.`,
		Measures: `CPU samples, and from the trace how busy the processors were. It is a problem when it takes a quarter
			of the CPU time and the processors are 75% busy or set the rate of more clients than processors; when a goroutine that serves
			no request keeps a whole processor; or when computing is what makes the slowest requests slow. That last needs no profile: a trace
			has the stack at the end of each time slice.`,
		Fixes: []string{
			"Do less: a better algorithm or data structure, or a cache of the result.",
			"Move the work off the request's path.",
			"If the work is all needed, give the service more CPU.",
		},
	},
	Needs: []*Need{needCPU, needRequests},
	Run:   findHotspots,
}

const hotspotFix = "Make this code do less: a better algorithm or data structure, a cache of its result, or work moved off the request's path. If it is all needed, add CPU."

func findHotspots(ev *evidence.Evidence) ([]Finding, string) {
	if ev.CPU == nil {
		return computingInTail(ev), ""
	}
	if ev.CPU.Count < fewestSamples {
		return nil, fmt.Sprintf("only %s of CPU time was used", units.Duration(ev.CPU.Total))
	}
	findings := append(computingInTail(ev), spinning(ev)...)
	shortage := cpuShortage(ev)
	// With no more clients than processors, nothing waits for the CPU: each request takes as long as its own work.
	unqueued := ev.ClosedLoop() && ev.Load.Concurrency <= ev.Procs
	rest := ev.CPU.Samples.Where(without(known.GCAssist | known.GCPhase))
	for n := range 3 {
		spot, ok := rest.Hotspot()
		share := ratio(spot.Weight, float64(ev.CPU.Total))
		if !ok || share < 0.1 || (n > 0 && share < 0.2) || spot.Weight < float64(fewestSamples*evidence.SamplePeriod) {
			break
		}
		f := hotspotFinding(ev, spot)
		// The kernel's work of moving a request's bytes is nothing that the code could save. blocking-io looks for too many calls.
		own := ev.CPU.Share(spot.Samples.Where(func(s stack.Stack) bool { return !with(known.Socket)(s) || !with(known.Syscall)(s) }))
		f.Problem, f.Cost = shortage != "" && !unqueued && own >= 0.25, Cost{CPU, share}
		if f.Problem {
			f.Summary = spot.Frame.Short() + " uses most of a CPU that has run out"
			if share <= 0.5 {
				f.Summary = spot.Frame.Short() + " is the largest user of a CPU that has run out"
			}
			f.shows(shortage)
		} else if ev.CPU.Busy > 0 {
			f.Cost.Share *= ev.CPU.Busy
			if shortage == "" {
				f.Fix = "Nothing for now: the CPU has room. This is where to start when it runs out."
			}
		}
		if ev.Subject != nil {
			f.Summary = fmt.Sprintf("%s takes %s of %s", spot.Frame.Short(), units.Percent(share), ev.Subject.Name)
		} else if ev.Benchmark() {
			f.Summary = fmt.Sprintf("%s takes %s of the benchmarks' CPU time", spot.Frame.Short(), units.Percent(share))
		}
		findings = append(findings, f)
		rest = rest.Where(func(s stack.Stack) bool { return !s.Has(spot.Frame.Function) })
	}
	if shortage != "" && unqueued {
		return findings, "the CPU is busy, but no request waits for it"
	}
	if shortage != "" {
		return findings, "the CPU is busy, but no one function takes a quarter of it"
	}
	return findings, cpuRoom(ev)
}

func hotspotFinding(ev *evidence.Evidence, spot stack.Spot) Finding {
	share := ev.CPU.Share(spot.Samples)
	f := Finding{Summary: fmt.Sprintf("%s of the CPU time goes to %s", units.Percent(share), spot.Frame.Short()), Fix: hotspotFix, cpu: share}
	f.blamesSpot("runs in", spot)
	markSamples(&f, spot.Samples)
	sentence := fmt.Sprintf("It used %s of %s of CPU time", nanoseconds(spot.Weight), units.Duration(ev.CPU.Total))
	if rate := ev.Rate(); rate > 0 && ev.CPU.Span > 0 {
		sentence += ", " + nanoseconds(spot.Weight/ev.CPU.Span.Seconds()/rate) + " a request"
	} else if ev.Subject != nil {
		sentence += ", " + units.Precise(spot.Weight/ev.Subject.CPUOps, "ns") + " an op"
	}
	f.shows(sentence+".", heaviestCall(spot))
	return f
}

// heaviestCall names what the spot's function calls, if one call takes most of its cost.
func heaviestCall(spot stack.Spot) string {
	calls := stack.GroupBy(spot.Samples, func(s stack.Stack) (string, bool) {
		if i := s.Index(spot.Frame.Function); i > 0 && !strings.HasPrefix(s[i-1].Function, "runtime.asyncPreempt") {
			return s[i-1].Short(), true
		}
		return "", false
	})
	if len(calls) == 0 || calls[0].Weight < 0.4*spot.Weight {
		return ""
	}
	return fmt.Sprintf("%s of that is in %s.", units.Percent(calls[0].Weight/spot.Weight), calls[0].Key)
}

// spinning finds code that keeps a whole processor of a server without serving any request.
func spinning(ev *evidence.Evidence) []Finding {
	if !ev.Serves() || len(ev.Trace.Samples) == 0 {
		return nil
	}
	spot, ok := ev.Trace.BackgroundSamples.Hotspot()
	cores := ratio(spot.Weight, ev.Trace.Samples.Total()) * ev.CPU.Cores()
	if !ok || cores < 0.8 {
		return nil
	}
	f := hotspotFinding(ev, ev.CPU.Samples.SpotAt(spot.Frame.Function))
	if f.Culprit.Function == "" {
		return nil
	}
	f.Problem, f.Cost = true, Cost{CPU, ratio(cores, float64(ev.Procs))}
	f.Summary = fmt.Sprintf("%s keeps %s of the %d processors busy outside any request", spot.Frame.Short(), units.Number(cores), ev.Procs)
	f.Fix = "If this loop polls, make it block: a select without a default, a timer, or a return once its channel is closed. Otherwise limit how much of the time it runs."
	return []Finding{f}
}

// computingInTail finds code that only the slow requests run.
func computingInTail(ev *evidence.Evidence) []Finding {
	tail, ok := findBusyTail(ev)
	spot, _ := tail.samples.Hotspot()
	if !ok || tail.explained(spot.Samples) < 0.5 {
		return nil
	}
	f := Finding{Problem: true, Cost: Cost{Tail, tail.share}, Fix: hotspotFix}
	f.Summary = "The slowest requests compute for long in " + spot.Frame.Short()
	f.blamesSpot("runs in", spot)
	f.shows(tail.sentence(), heaviestCall(spot))
	markSamples(&f, spot.Samples)
	return []Finding{f}
}
