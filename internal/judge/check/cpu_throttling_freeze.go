package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

// longFreeze is more than a host that is merely busy takes from a process.
const longFreeze = time.Second

// freezeFindings returns one finding if the process was ever frozen.
func freezeFindings(ev *evidence.Evidence) []Finding {
	if ev.Trace == nil || len(ev.Trace.Freezes) == 0 {
		return nil
	}
	longest := slices.MaxFunc(ev.Trace.Freezes, func(a, b traced.Freeze) int { return cmp.Compare(a.Duration, b.Duration) })
	var total time.Duration
	for _, freeze := range ev.Trace.Freezes {
		total += freeze.Duration
	}
	f := Finding{
		Summary: "The whole process was frozen for " + units.Duration(longest.Duration), Cost: Cost{Time, ratio(total, ev.Window)}, marks: frozen,
		Fix: "Look outside the program: at its CPU quota, at swapping, at a paused or migrated virtual machine, and at whatever stops processes, such as a debugger or a core dump.",
	}
	f.shows(fmt.Sprintf("From %s into the trace nothing ran, not even the runtime, and Go had not stopped the world.", units.Duration(longest.Start)))
	if len(ev.Trace.Freezes) > 1 {
		f.shows(fmt.Sprintf("That happened %d times, for %s in all.", len(ev.Trace.Freezes), units.Duration(total)))
	}
	if !ev.Serves() {
		return []Finding{f}
	}
	f.Problem = longest.Duration >= min(cmp.Or(ev.Manifest.Incident.LatencyLimit(), longFreeze), longFreeze)
	// The slowest requests may be another cause's. They are this one's if they met a freeze or the backlog after it.
	slowest := ev.Requests.Slowest
	met := slowest.Mean(func(r *traced.Request) time.Duration {
		var lost time.Duration
		for _, freeze := range ev.Trace.Freezes {
			if r.Start <= freeze.Start+2*freeze.Duration && r.Start+r.Latency >= freeze.Start {
				lost += freeze.Duration
			}
		}
		return min(lost, r.Latency)
	})
	if share := ratio(met, slowest.MeanLatency()); f.Problem && share >= 0.5 {
		f.Cost = Cost{Tail, share}
	}
	if slowest.Mean(ev.Trace.Frozen) > 0 {
		f.shows("Requests in flight show that time under whatever they were doing.")
	}
	if backlog := backlogAfter(ev, longest); backlog >= 5 {
		f.shows(fmt.Sprintf("About %s requests came meanwhile, and waited where only their clients see it.", count(backlog)))
	}
	return []Finding{f}
}

// backlogAfter returns how many requests began soon after a freeze, beyond the usual rate.
func backlogAfter(ev *evidence.Evidence, freeze traced.Freeze) float64 {
	end, soon := freeze.Start+freeze.Duration, freeze.Duration/4
	begun := ev.Requests.All.Where(func(r *traced.Request) bool { return r.Start >= end && r.Start < end+soon })
	return begun.Count() - ev.Rate()*soon.Seconds()
}
