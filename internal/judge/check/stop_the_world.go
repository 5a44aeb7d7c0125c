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

var stopTheWorld = &Check{
	Name: "stop-the-world",
	Doc: Doc{
		Title: "Pauses, their reason and their caller",
		LooksFor: `Code that stops every goroutine: runtime.Stack of all goroutines, runtime.ReadMemStats, a goroutine
			profile, or a forced collection. None of the first three is in the GC log.`,
		Measures: `Every pause in the trace, by reason and caller, without lagwhy's own. A request that arrives in a pause
			is not seen until it ends, so pauses are judged by themselves: a problem when the world is stopped for 5% of
			the time, or for 0.5% in pauses of 2 ms or more. Traces before Go 1.22 do not name the caller.`,
		Fixes: []string{
			"Read runtime/metrics, which does not stop the world, in place of runtime.ReadMemStats.",
			"Do not dump all stacks on a timer: the pause grows with the number of goroutines.",
			"Remove calls to runtime.GC and debug.FreeOSMemory, and set GOMEMLIMIT.",
		},
	},
	Needs: []*Need{needTrace, needGC},
	Run:   findPauses,
}

func findPauses(ev *evidence.Evidence) ([]Finding, string) {
	if ev.Trace == nil {
		return longGCPauses(ev), ""
	}
	findings := append(forcedCollections(ev), longGCPauses(ev)...)
	total, longest := ev.Trace.GC.PauseTotal, ev.Trace.GC.PauseMax
	for _, p := range mergePauses(ev.Trace.Pauses) {
		total, longest = total+p.Total, max(longest, p.Max)
		// The median, because a host that stalls one thread lengthens one pause.
		share := ratio(min(p.Total, 2*p.Median*time.Duration(p.Count)), ev.Window)
		long := p.Median >= 2*time.Millisecond && share >= 0.005 && (p.Count > 1 || p.Median >= 50*time.Millisecond)
		if p.Count < 3 && !long {
			continue
		}
		f := pauseFinding(ev, p)
		f.Problem = share >= 0.05 || long
		findings = append(findings, f)
	}
	if total == 0 {
		return findings, "no pause"
	}
	return findings, fmt.Sprintf("%s in all, at most %s", units.Duration(total), units.Duration(longest))
}

// mergePauses joins the groups that have one culprit, under the largest.
func mergePauses(groups []traced.PauseGroup) []traced.PauseGroup {
	var merged []traced.PauseGroup
	index := map[string]int{}
	for _, p := range groups {
		key := p.Stack.Culprit().Function
		if len(p.Stack) == 0 {
			key = p.Reason
		}
		if i, seen := index[key]; seen {
			merged[i].Total, merged[i].Max = merged[i].Total+p.Total, max(merged[i].Max, p.Max)
			if p.Reason == merged[i].Reason {
				merged[i].Count += p.Count
			}
			continue
		}
		index[key] = len(merged)
		merged = append(merged, p)
	}
	return merged
}

func pauseFinding(ev *evidence.Evidence, p traced.PauseGroup) Finding {
	stopped := ratio(p.Total, ev.Window)
	f := Finding{Summary: "The world is stopped for " + p.Reason, Cost: Cost{Time, stopped}}
	f.blames("stopped by", p.Stack)
	pauses := fmt.Sprintf("%s of %s each, up to %s", units.Plural(p.Count, "pause"), units.Duration(p.Median), units.Duration(p.Max))
	if p.Count == 1 {
		pauses = "One pause of " + units.Duration(p.Max)
	}
	f.shows(fmt.Sprintf("%s: nothing ran for %s of the time.", pauses, units.Percent(stopped)))
	// One request in a hundred meets a pause once they fill 1% of the time.
	if p99 := slowLatency(ev); p99 > 0 && stopped >= 0.005 {
		if tail := (Cost{Tail, min(ratio(p.Median, p99), 1)}); tail.score() > f.Cost.score() {
			f.Cost = tail
		}
	}
	if ev.Serves() {
		inPause := func(c *traced.Cause) bool { return c.Activity == traced.Pause && c.Reason == p.Reason }
		if m := measure(&ev.Requests.Cohort, inPause); m.cost().score() > f.Cost.score() {
			f.Cost = m.cost()
			f.shows(m.sentence("were caught in one"))
		}
	}
	if ev.Serves() && ev.Load != nil {
		f.shows("A request that arrives in a pause waits before the trace can see it, so the load's latency is the one to trust.")
	}
	switch p.Reason {
	case "all goroutines stack trace":
		f.Summary = "Dumping every goroutine's stack stops the world"
		f.Fix = "Stop dumping all stacks while serving, or do it far less often: each pause grows with the number of goroutines. The CPU profiler and the goroutine profile need no long pause."
	case "read mem stats":
		f.Summary = "runtime.ReadMemStats stops the world"
		f.Fix = "Read the same figures from runtime/metrics, which does not stop the world, or call it far less often."
	default:
		f.Fix = "Make this call far less often, or not while serving."
	}
	return f
}

// slowLatency returns the p99 that users saw, or 0 if it is unknown.
func slowLatency(ev *evidence.Evidence) time.Duration {
	if ev.Load != nil && ev.Load.Replies() > 0 {
		return ev.Load.Latency.Percentile(99)
	}
	if ev.Serves() {
		return ev.Requests.All.Percentile(0.99)
	}
	return 0
}

func isForced(c *traced.Cause) bool { return c.Traits.Any(known.GCForced) }

// forcedCollections finds code that calls runtime.GC.
func forcedCollections(ev *evidence.Evidence) []Finding {
	var callers stack.Samples
	for _, cycle := range ev.Trace.GC.Cycles {
		if cycle.ForcedBy != nil && !known.Of(cycle.ForcedBy).Any(known.Benchmark) {
			callers = append(callers, stack.Sample{Stack: cycle.ForcedBy, Weight: float64(cycle.Mark)})
		}
	}
	if len(callers) < 2 {
		return nil
	}
	marking := ratio(callers.Total(), float64(ev.Window))
	f := Finding{
		Summary: "The program forces garbage collections", Cost: Cost{Time, marking}, Problem: marking >= 0.2, marks: holderInGC,
		Fix: "Remove the call, and let the runtime pace itself. To bound memory, set GOMEMLIMIT.",
	}
	f.blames("forced by", callers.Heaviest())
	if i := f.Stack.CulpritIndex(); i > 0 {
		f.Summary = f.Culprit.Short() + " forces garbage collections with " + f.Stack[i-1].Short()
	}
	f.shows(fmt.Sprintf("%s of %s were forced. Each stops the world twice, and they mark for %s of the time.",
		units.Count(len(callers)), units.Plural(len(ev.Trace.GC.Cycles), "cycle"), units.Percent(marking)))
	if ev.Serves() && 2*len(callers) > len(ev.Trace.GC.Cycles) {
		hurts := func(m impact) bool { return m.hurtsTypical(typicalQueueFloor) || m.hurtsTail(tailGCFloor) }
		if m, hurt := worstHit(everyone(ev), isCollection, hurts); hurt {
			f.Problem, f.Cost, f.Estimate = true, m.cost(), estimate(ev, isCollection)
			f.shows(m.sentence("lost time to them"))
		}
	}
	return []Finding{f}
}

// longGCPauses notes the collector's own pauses. They are long only when a
// goroutine is slow to stop or the host holds a thread back, so they are never the cause themselves.
func longGCPauses(ev *evidence.Evidence) []Finding {
	gc := ev.GC
	if gc.Count == 0 || gc.PauseTotal/time.Duration(gc.Count) < 5*time.Millisecond {
		return nil
	}
	return []Finding{gcPauseFinding(gc)}
}

func gcPauseFinding(gc *evidence.GC) Finding {
	f := Finding{
		Summary: "The collector's pauses are long", Cost: Cost{Time, ratio(gc.PauseTotal, gc.Span)},
		Fix: "A pause lasts until every thread has stopped. Look for a CPU quota or a busy host, or for a large copy or system call that cannot be preempted.",
	}
	f.shows(fmt.Sprintf("%s stopped the world for %s in all, up to %s at once.",
		units.Plural(max(gc.Count, 1), "cycle"), units.Duration(gc.PauseTotal), units.Duration(gc.PauseMax)))
	return f
}
