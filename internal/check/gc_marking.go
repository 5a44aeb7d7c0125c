package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/evidence"
	"github.com/lagwhy/lagwhy/internal/known"
	"github.com/lagwhy/lagwhy/internal/units"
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
	if gc.Mark() < slowMark || gc.Live() < 16<<20 {
		return nil, ruledOut
	}
	f := Finding{
		Summary: fmt.Sprintf("The live heap of %s takes %s to mark", units.Bytes(gc.Live()), units.Duration(gc.Mark())),
		Cost:    Cost{CPU, gc.Share()},
		Fix:     "Give the collector fewer pointers to follow: a slice of structs with a map of indexes, and text in a few large buffers. Or keep less of it in memory.",
	}
	if ev.Serves() {
		if m, hurts := gcImpact(ev); hurts {
			f.Problem, f.Cost, f.Estimate = true, m.cost(), estimate(ev, m.selects)
			f.shows(m.sentence("lost time to the collector"))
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
