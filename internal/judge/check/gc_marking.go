package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var gcMarking = &Check{
	Name: "gc-marking",
	Doc: Doc{
		Title: "A live heap that is slow to mark, and who built it",
		LooksFor: `Long mark phases. Marking costs by the pointer, not by the byte: of two heaps of one size, one can take
			a hundred times longer.`,
		Measures: `The median mark phase, from the trace or the GC log, and the live objects by allocation site. From 80 ms, all that
			collection costs is charged to the live heap, and judged as waste. Where fewer than 100 requests make enough garbage for a cycle,
			the garbage is blamed instead.`,
		Fixes: []string{
			"Store values, not pointers: a slice of structs and a map of indexes.",
			"Keep strings and byte slices in a few large buffers, addressed by offset.",
			"Keep less, or move the data out of the process.",
		},
	},
	Needs: []*Need{needGC},
	Run:   findSlowMarking,
}

func findSlowMarking(p *Pass) (findings []Finding, ruledOut string) {
	for _, a := range p.Ledger.Of(blame.Marking) {
		f, c := p.weigh(a, policy.Repeated, "the collector's work")
		f.Summary = fmt.Sprintf("The live heap of %s takes %s to mark", units.Bytes(blame.LiveHeap(p.Evidence)), units.Duration(p.GC.Mark()))
		f.Fix = "Give the collector fewer pointers to follow: a slice of structs with a map of indexes, and text in a few large buffers. Or keep less of it in memory."
		switch f.Grade = policy.Worst(f.Grade, policy.Collection(p.GC.Share(), false).AtLeast(policy.Note)); {
		case c.harm != policy.Harmless:
			f.shows(p.met(c, "lost time to the collector"))
			f.estimates("Without this wait", p.Ledger.Without(a))
		case f.IsProblem():
			f.shows(fmt.Sprintf("The collector takes %s of the CPU time.", units.Percent(p.cpuShare(a))))
		case p.Serves():
			p.judgeByCoincidence(&f)
		}
		if f.shows(p.gcSentence()); p.Heap != nil {
			if groups := p.Heap.InUseObjects.ByCulprit(); len(groups) > 0 {
				spot := groups[0].Samples.SpotAt(groups[0].Key)
				f.blamesSpot("built by", spot)
				f.shows(fmt.Sprintf("%s made %s of the %s live objects.", spot.Frame.Short(), count(spot.Weight), count(p.Heap.InUseObjects.Total())))
			}
		}
		findings = append(findings, f)
	}
	return findings, cmp.Or(p.gcIdle(), "a cycle marks for "+units.Duration(p.GC.Mark()))
}

// judgeByCoincidence catches a tail that the trace mostly misses. While every processor
// marks, nothing polls the network, so a request waits before the trace can see it.
func (p *Pass) judgeByCoincidence(f *Finding) {
	var marking time.Duration
	for _, cycle := range p.Trace.GC.Cycles {
		marking += cycle.Mark
	}
	served := p.Requests.Served
	during := served.Slowest.Where(func(r *critpath.Request) bool {
		return slices.ContainsFunc(p.Trace.GC.Cycles, func(c traced.Cycle) bool { return r.End() > c.Start && r.Start < c.Start+c.Mark })
	})
	coincide, covered := policy.Ratio(during.Count(), served.Slowest.Count()), policy.Ratio(marking, p.Window)
	if grade := policy.MetMarking(coincide, covered, served.Typical.MeanLatency(), p.slowLatency()); grade.IsProblem() {
		f.Grade = grade
		f.shows(fmt.Sprintf("p99 is %s, and %s of the slowest requests came while it marked, which is %s of the time.",
			units.Duration(p.slowLatency()), units.Percent(coincide), units.Percent(covered)))
	}
}
