package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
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

func findPauses(p *Pass) ([]Finding, string) {
	findings := []Finding{p.collectorPauses()}
	if p.Trace == nil {
		return findings, ""
	}
	findings = append(findings, p.forcedCollections())
	total, longest := p.Trace.GC.PauseTotal, p.Trace.GC.PauseMax
	for _, group := range mergePauses(p.Trace.Pauses) {
		total, longest = total+group.Total, max(longest, group.Max)
		findings = append(findings, p.pauses(group))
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
		key := blame.PauseName(p.Reason, p.Stack)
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

func (p *Pass) pauses(group traced.PauseGroup) Finding {
	f, c := p.weigh(p.Ledger.Pauses(blame.PauseName(group.Reason, group.Stack)), policy.Repeated, "stopped with the world")
	f.Summary = "The world is stopped for " + group.Reason
	f.blames("stopped by", group.Stack)
	pauses := fmt.Sprintf("%s of %s each, up to %s", units.Plural(group.Count, "pause"), units.Duration(group.Median), units.Duration(group.Max))
	if group.Count == 1 {
		pauses = "One pause of " + units.Duration(group.Max)
	}
	f.shows(fmt.Sprintf("%s: nothing ran for %s of the time.", pauses, units.Percent(policy.Ratio(group.Total, p.Window))))
	if f.Grade = policy.Worst(f.Grade, policy.Pauses(group.Count, group.Median, group.Total, p.Window, p.slowLatency())); c.harm != policy.Harmless {
		f.shows(p.met(c, "were caught in one"))
	}
	if p.Serves() && p.Load != nil {
		f.shows("A request that arrives in a pause waits before the trace can see it, so the load's latency is the one to trust.")
	}
	switch group.Reason {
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
func (p *Pass) slowLatency() time.Duration {
	if p.Load != nil && p.Load.Replies() > 0 {
		return p.Load.Latency.Percentile(99)
	}
	if p.Serves() {
		return p.Requests.Served.All.Percentile(0.99)
	}
	return 0
}

// forcedCollections finds code that calls runtime.GC.
func (p *Pass) forcedCollections() Finding {
	var callers stack.Samples
	for _, cycle := range p.Trace.GC.Cycles {
		if cycle.ForcedBy != nil && !known.Of(cycle.ForcedBy).Any(known.Benchmark) {
			callers = append(callers, stack.Sample{Stack: cycle.ForcedBy, Weight: float64(cycle.Mark)})
		}
	}
	if len(callers) == 0 {
		return Finding{}
	}
	a, marking := p.Ledger.The(blame.Forced), policy.Ratio(callers.Total(), float64(p.Window))
	f, c := p.weigh(a, policy.Queue, "forced collections")
	f.Grade = policy.Worst(f.Grade, policy.Forced(marking, len(callers)))
	f.Summary, f.Fix = "The program forces garbage collections", "Remove the call, and let the runtime pace itself. To bound memory, set GOMEMLIMIT."
	f.blames("forced by", callers.Heaviest())
	if i := f.Stack.CulpritIndex(); i > 0 {
		f.Summary = f.Culprit.Short() + " forces garbage collections with " + f.Stack[i-1].Short()
	}
	f.shows(fmt.Sprintf("%s of %s were forced. Each stops the world twice, and they mark for %s of the time.",
		units.Count(len(callers)), units.Plural(len(p.Trace.GC.Cycles), "cycle"), units.Percent(marking)))
	if c.harm != policy.Harmless {
		f.shows(p.met(c, "lost time to them"))
		f.estimates("Without them", p.Ledger.Without(a))
	}
	return f
}

func (p *Pass) collectorPauses() Finding {
	f := Finding{
		Summary: "The collector's pauses are long", Grade: policy.CollectorPauses(p.GC),
		Fix: "A pause lasts until every thread has stopped. Look for a CPU quota or a busy host, or for a large copy or system call that cannot be preempted.",
	}
	f.shows(fmt.Sprintf("%s stopped the world for %s in all, up to %s at once.",
		units.Plural(max(p.GC.Count, 1), "cycle"), units.Duration(p.GC.PauseTotal), units.Duration(p.GC.PauseMax)))
	return f
}
