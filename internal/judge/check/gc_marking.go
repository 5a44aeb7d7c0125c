package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
)

var gcMarking = &Check{
	Name: "gc-marking",
	Doc: Doc{
		Title: "A live heap that is slow to mark, and who built it",
		LooksFor: `Long mark phases. Marking costs by the pointer, not by the byte: of two heaps of one size, one can take
			a hundred times longer.`,
		Measures: `The median mark phase, from the trace or the GC log, and the live objects by allocation site. From 80 ms
			it is a problem if collection hurts requests, or takes 15% of a CPU that has run out. Where fewer than 100
			requests make enough garbage for a cycle, the garbage is reported instead.`,
		Fixes: []string{
			"Store values, not pointers: a slice of structs and a map of indexes.",
			"Keep strings and byte slices in a few large buffers, addressed by offset.",
			"Keep less, or move the data out of the process.",
		},
	},
	Needs: []*Need{needGC},
	Run:   findSlowMarking,
}

const slowMark = 80 * time.Millisecond

func findSlowMarking(ev *evidence.Evidence) ([]Finding, string) {
	gc := ev.GC
	if idle := gcIdle(ev); idle != "" {
		return nil, idle
	}
	ruledOut := "a cycle marks for " + units.Duration(gc.Mark())
	// A small heap that is slow to mark is short of CPU, or has a stalled host.
	live := gc.Live()
	if len(gc.Cycles) == 0 && ev.Heap != nil {
		live = ev.Heap.InUse.Total()
	}
	if gc.Mark() < slowMark || live < 16<<20 {
		return nil, ruledOut
	}
	f := Finding{
		Summary: fmt.Sprintf("The live heap of %s takes %s to mark", units.Bytes(live), units.Duration(gc.Mark())),
		Cost:    Cost{CPU, gc.Share()},
		Fix:     "Give the collector fewer pointers to follow: a slice of structs with a map of indexes, and text in a few large buffers. Or keep less of it in memory.",
	}
	if ev.Serves() {
		if m, hurts := gcImpact(ev); hurts {
			f.Problem, f.Cost, f.Estimate = true, m.cost(), estimate(ev, m.selects)
			f.shows(m.sentence("lost time to the collector"))
		} else {
			judgeByCoincidence(ev, &f)
		}
	}
	if why := cpuShortage(ev); !f.Problem && why != "" && ev.CPU != nil {
		share := ev.CPU.Share(ev.CPU.Samples.Where(with(collectorWork)))
		f.Problem, f.Cost = share >= 0.15, Cost{CPU, share}
		f.shows(fmt.Sprintf("The collector takes %s of the CPU time.", units.Percent(share)))
	}
	f.shows(gcSentence(ev))
	if rate := ev.Rate(); rate > 0 && gc.InWindow && rate*gc.Interval().Seconds() < 100 && gc.Count >= 3 {
		f.marks |= heavyGarbage
	}
	if ev.Heap != nil {
		if groups := ev.Heap.InUseObjects.Where(without(known.Footprint)).ByCulprit(); len(groups) > 0 {
			spot := groups[0].Samples.SpotAt(groups[0].Key)
			f.blamesSpot("built by", spot)
			f.shows(fmt.Sprintf("%s made %s of the %s live objects.", spot.Frame.Short(), count(spot.Weight), count(ev.Heap.InUseObjects.Total())))
		}
	}
	return []Finding{f}, ruledOut
}

// judgeByCoincidence catches a tail that the trace mostly misses. While every processor
// marks, nothing polls the network, so a request waits before the trace can see it.
func judgeByCoincidence(ev *evidence.Evidence, f *Finding) {
	var marking time.Duration
	for _, cycle := range ev.Trace.GC.Cycles {
		marking += cycle.Mark
	}
	during := ev.Requests.Slowest.Where(func(r *traced.Request) bool {
		return slices.ContainsFunc(ev.Trace.GC.Cycles, func(c traced.Cycle) bool { return r.Start+r.Latency > c.Start && r.Start < c.Start+c.Mark })
	})
	coincide, covered := ratio(during.Count(), ev.Requests.Slowest.Count()), ratio(marking, ev.Window)
	typical, slow := ev.Requests.All.Percentile(0.5), slowLatency(ev)
	if coincide >= 0.9 && covered >= 0.02 && covered <= 0.6 && slow-typical >= max(2*tailGCFloor, 2*typical) {
		f.Problem, f.Cost = true, Cost{Tail, ratio(slow-typical, slow)}
		f.shows(fmt.Sprintf("p99 is %s, and %s of the slowest requests came while it marked, which is %s of the time.",
			units.Duration(slow), units.Percent(coincide), units.Percent(covered)))
	}
}
