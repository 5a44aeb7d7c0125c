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

var blockingIO = &Check{
	Name: "blocking-io",
	Doc: Doc{
		Title:    "Time in system calls and on disk; many small reads or writes",
		LooksFor: `Requests that wait for a disk, or that make many system calls where a buffer would make one.`,
		Measures: `Each request's system calls in the trace, counted and timed by the code that makes them. File calls are a
			problem at a quarter of the typical request (and 0.5 ms) or 30% of the slowest (and 20 ms). Socket calls count
			only from 20 a request. Calls into C are left to cpu-hotspot when they compute.`,
		Fixes: []string{
			"Wrap the file or connection in a bufio.Reader or bufio.Writer.",
			"Sync once for a batch of writes, not once for each.",
			"Read a file that seldom changes once, and keep it in memory.",
		},
	},
	Needs: []*Need{needTrace},
	Run:   findBlockingIO,
}

// manyCalls is the number of system calls, from one place in one request, that a buffer should have saved.
const manyCalls = 20

func findBlockingIO(ev *evidence.Evidence) ([]Finding, string) {
	computesInC := ev.CPU != nil && ev.CPU.Share(ev.CPU.Samples.Where(with(known.Cgo))) >= 0.25
	selects := func(c *traced.Cause) bool {
		return c.Activity == traced.Syscall && c.Place().CulpritIndex() >= 0 && !c.Traits.Any(known.Footprint) &&
			(c.Traits.Any(known.Syscall|known.File|known.Socket) || !computesInC)
	}
	if !ev.Serves() {
		return syscallsOutsideRequests(ev, selects)
	}
	hurts := func(m impact) bool {
		if callsPerRequest(m.cohort.Typical, m.selects) >= manyCalls {
			return m.hurtsTypical(typicalQueueFloor)
		}
		// A write to a socket is also where the host is likeliest to run something else.
		disk := measure(m.cohort, func(c *traced.Cause) bool { return m.selects(c) && !c.Traits.Any(known.Socket) })
		return disk.hurtsTypical(500*time.Microsecond) || disk.hurtsTail(20*time.Millisecond)
	}
	waits := findWaits(handlers(ev), selects, byPlace, hurts)
	var findings []Finding
	for _, w := range waits {
		if !w.hurts {
			continue
		}
		f := Finding{Problem: true, Cost: w.cost()}
		// Making calls costs running time too, so only a wait that comes and goes can be estimated away.
		if f.Cost.Of == Tail {
			f.Estimate = estimate(ev, w.selects)
		}
		f.shows(w.sentence("were in its system calls"))
		calls := callsPerRequest(w.cohort.Typical, w.selects)
		if calls >= manyCalls {
			f.shows(fmt.Sprintf("The typical request makes %s of them, of %s each.", count(calls), nanoseconds(float64(w.typical)/calls)))
		}
		tellOfSyscalls(&f, w.heaviest((*traced.Cause).Place), calls >= manyCalls)
		findings = append(findings, f)
	}
	return findings, ruleOutWaits(waits, "system calls")
}

func callsPerRequest(requests traced.Requests, selects selector) float64 {
	calls := 0.0
	for i := range requests {
		for _, span := range requests[i].Spans {
			if selects(span.Cause) {
				calls += requests[i].Weight * float64(span.Count)
			}
		}
	}
	return ratio(calls, requests.Count())
}

// syscallsOutsideRequests looks only for many small calls and for syncs: one
// long call in a program without requests may be its way of waiting for work.
func syscallsOutsideRequests(ev *evidence.Evidence, selects selector) ([]Finding, string) {
	var times, calls stack.Samples
	for _, c := range ev.Trace.Causes {
		if c.Outside > 0 && selects(c) {
			times = append(times, stack.Sample{Stack: c.At, Weight: float64(c.Outside)})
			calls = append(calls, stack.Sample{Stack: c.At, Weight: float64(c.OutsideCount)})
		}
	}
	ruledOut := nanoseconds(times.Total()) + " in system calls"
	groups := times.ByCulprit()
	if len(groups) == 0 {
		return nil, ruledOut
	}
	top, n := groups[0], calls.Under(groups[0].Key).Total()
	share := ratio(top.Weight, top.Weight+float64(workingTime(ev.Trace)))
	small := n >= 1000 && top.Weight/n < float64(50*time.Microsecond)
	if share < 0.3 || top.Weight < float64(ev.Window)/4 || (!small && !known.Of(top.Samples.Heaviest()).Any(known.Sync)) {
		return nil, ruledOut
	}
	f := Finding{Problem: true, Cost: Cost{Time, share}}
	f.shows(fmt.Sprintf("%s calls took %s in %s: %s of the goroutines' working time.", count(n), nanoseconds(top.Weight), units.Duration(ev.Window), units.Percent(share)))
	tellOfSyscalls(&f, top.Samples.Heaviest(), small)
	return []Finding{f}, ruledOut
}

func tellOfSyscalls(f *Finding, at stack.Stack, many bool) {
	f.blames("called by", at)
	name := f.Culprit.Short()
	switch traits := known.Of(at); {
	case traits.Any(known.Sync):
		f.Summary, f.Fix = name+" waits for the disk to sync", "Sync once for a batch of writes, from one goroutine, or only as often as the data needs."
	case many && traits.Any(known.Write):
		f.Summary, f.Fix = name+" makes many small writes", "Write through a bufio.Writer, and flush once at the end."
	case many && traits.Any(known.Read):
		f.Summary, f.Fix = name+" makes many small reads", "Read through a bufio.Reader, or read the whole of it at once."
	case many:
		f.Summary, f.Fix = name+" makes many system calls", "Make fewer: keep files open, and keep in memory what does not change."
	default:
		f.Summary, f.Fix = name+" blocks in a system call", "Take the call off the request's path, or keep its result in memory. Each call in progress holds a thread."
	}
}
