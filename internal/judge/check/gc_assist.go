package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

var gcAssist = &Check{
	Name: "gc-assist",
	Doc: Doc{
		Title: "Requests made to do the collector's marking, and the allocation that earned it",
		LooksFor: `A goroutine that allocates during a collection must help to mark, in proportion to what it takes. On an
			idle machine this shows in no average: GC is a small share of the CPU, and its pauses are short.`,
		Measures: `Each request's time in assists and sweeping, in the collector's pauses, and waiting for a processor
			that the collector had. It is a problem when that adds 6 ms and is 30% of the slowest requests, in cycles
			that are that long as a rule and that CPU samples bear out. The culprit is the code that makes most of the garbage.`,
		Fixes: []string{
			"Reuse the memory that the culprit allocates, in a sync.Pool or a buffer that the caller owns.",
			"Raise GOGC, or set GOMEMLIMIT, so that fewer requests meet a cycle.",
		},
	},
	Needs: []*Need{needRequests},
	Run:   findAssists,
}

const tailGCFloor = 6 * time.Millisecond

// gcImpact returns what collection costs requests, and whether that hurts.
func gcImpact(ev *evidence.Evidence) (impact, bool) {
	selects := func(c *traced.Cause) bool {
		return !isForced(c) && (isCollection(c) || (c.Doing != nil && isCollection(c.Doing)))
	}
	works := collectorWorks(ev)
	return worstHit(everyone(ev), selects, func(m impact) bool {
		// One cycle can be slow because the host stalled it. The usual cycle must be long enough to do this.
		usual := ev.GC.Mark() >= min(m.excess()/4, tailGCFloor)
		return works && (m.hurtsTypical(time.Millisecond) || (usual && m.hurtsTail(tailGCFloor)))
	})
}

// collectorWorks reports whether collection took real CPU time. On a host that
// is short of CPU a trifling cycle also lasts long, but earns no samples.
func collectorWorks(ev *evidence.Evidence) bool {
	if ev.CPU == nil {
		return true
	}
	used := time.Duration(ev.CPU.Samples.Where(with(collectorWork)).Total())
	perCycle := used / time.Duration(max(ev.GC.Count, 1))
	return used >= 6*evidence.SamplePeriod && (perCycle >= tailGCFloor || used >= ev.Window/20)
}

func findAssists(ev *evidence.Evidence) ([]Finding, string) {
	m, hurts := gcImpact(ev)
	if !hurts {
		if idle := gcIdle(ev); idle != "" {
			return nil, idle
		}
		if m.hurtsTail(tailGCFloor) {
			return nil, "slow requests met a cycle, but were waiting for the CPU: the collector has too little work to explain them"
		}
		return nil, m.tooLittle()
	}
	f := Finding{Problem: true, Allocates: true, Cost: m.cost(), Estimate: estimate(ev, m.selects)}
	f.Summary = "Requests are made to do the garbage collector's work"
	f.Fix = "Allocate less on this path, or raise GOGC so that fewer requests meet a cycle."
	f.shows(m.sentence("lost time to the collector"))
	assisting, _ := ev.Trace.GC.Assists.Hotspot()
	if assisting.Weight > 0 {
		f.blamesSpot("allocated by", assisting)
	}
	if ev.Heap != nil {
		if g, ok := topGarbage(ev, ev.Heap.Bytes); ok && ((g.share >= 0.3 && !g.Frame.Runtime()) || assisting.Weight == 0) {
			advice := adviseOnGarbage(ev, g)
			f.blamesSpot("allocated by", g.Spot)
			f.Summary = "Garbage from " + g.Frame.Short() + " makes requests do the collector's work"
			f.Fix = "It " + advice.does + ". " + advice.fix
			f.shows(g.amount(ev))
			markSamples(&f, g.Samples)
		}
	}
	if assisting.Weight > 0 {
		f.shows(fmt.Sprintf("%s of the time in mark assists is in %s.",
			units.Percent(assisting.Weight/ev.Trace.GC.Assists.Total()), place(assisting.Frame)))
	}
	f.shows(gcSentence(ev))
	return []Finding{f}, ""
}
