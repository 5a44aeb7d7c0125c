package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

var overload = &Check{
	Name: "overload",
	Doc: Doc{
		Title: "Work arriving faster than it leaves, with nothing to bound goroutines, threads or memory",
		LooksFor: `Goroutines that pile up but do finish, in time. Where they are requests in flight, whatever limits the
			service's rate is reported first, and this after it.`,
		Measures: `Growth, as for goroutine-leak, of goroutines that the trace shows getting on or that drain when the load
			stops (but not of requests, if the trace shows such a backlog clearing); and threads that grow by 50 or more. With the host's counters: datagrams dropped at the service's own UDP sockets, from 1% of
			its requests, and connections refused while its own accept queue was backed up.`,
		Fixes: []string{
			"Bound the work in flight with a fixed set of workers or a semaphore, and refuse or drop what does not fit.",
			"Remove the bottleneck that the other findings name, or add capacity.",
		},
	},
	Needs: []*Need{needGoroutineSeries, needTrace},
	Run:   findOverload,
}

func findOverload(ev *evidence.Evidence) ([]Finding, string) {
	var findings []Finding
	for _, p := range findPileups(ev) {
		// A closed loop's clients bound the requests in flight, and a few more of many are chance.
		slight := ev.Serves() && float64(p.gained) < min(ev.Requests.Count/50, multitude)
		if !p.moving || slight || (p.requests && ev.ClosedLoop()) || len(findings) > 0 {
			continue
		}
		f := Finding{Problem: true, Cost: Cost{Growth, p.share(ev)}}
		p.blame(&f, "backed up in")
		f.shows(p.sentence(ev), "They do finish, but more slowly than new ones start.")
		if p.gained >= multitude {
			f.marks |= largeHeapGain
		}
		if p.requests {
			f.marks |= symptom
			f.Summary = "Requests arrive faster than they leave"
			f.Fix = "Remove the bottleneck, and bound the requests in flight so that the excess is refused at once instead of making all of them slow."
		} else {
			f.Summary = "Goroutines are started faster than they finish, without a bound"
			f.Fix = "Put the work on a bounded queue with a fixed set of workers, and refuse or drop what does not fit."
		}
		findings = append(findings, f)
	}
	if t := ev.Threads; t != nil && t.Last-t.First >= 50 && t.Last >= 2*t.First {
		sentence := fmt.Sprintf("Threads grew from %s to %s: each goroutine in a system call or in C holds one.", units.Count(t.First), units.Count(t.Last))
		if len(findings) == 0 {
			findings = append(findings, Finding{
				Summary: "The process keeps making threads", Cost: Cost{Growth, 1 - ratio(t.First, t.Last)},
				Fix: "Bound the goroutines that make blocking calls, with a semaphore. Go ends the process at 10,000 threads.",
			})
		}
		findings[0].shows(sentence)
	}
	return withKernelDrops(ev, findings), goroutineTrend(ev)
}
