package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

var gcTuning = &Check{
	Name: "gc-tuning",
	Doc: Doc{
		Title: "What another GOGC or GOMEMLIMIT would buy and cost; thrashing at the limit",
		LooksFor: `A collector that has too little room above the live heap, so that it runs nearly all the time. That is a
			GOMEMLIMIT close to the live heap, or a low GOGC.`,
		Measures: `Each cycle's goal against the live heap of the cycle before. Room under 35% is a problem when collection
			takes 10% of the processors or hurts requests. Otherwise, from 5%, a note estimates what more room would do: a
			cycle costs the same, and cycles come less often in proportion to the room.`,
		Fixes: []string{
			"Raise GOMEMLIMIT to well above the live heap, or shrink the live heap.",
			"Raise GOGC. With a small live heap, a few more megabytes remove most cycles.",
		},
	},
	Needs: []*Need{needGC},
	Run:   findGCTuning,
}

// cramped is the room above the live heap, as a share of it, below which the settings are at fault.
const cramped = 0.35

// headroom returns the median room that a cycle had above what the one before it left alive.
func headroom(gc *evidence.GC) (bytes, share float64, known bool) {
	var paced evidence.GC
	for i := 1; i < len(gc.Cycles); i++ {
		if cycle, live := gc.Cycles[i], gc.Cycles[i-1].Live; cycle.Goal > 0 && live > 0 && cycle.ForcedBy == nil {
			paced.Cycles = append(paced.Cycles, traced.Cycle{Goal: cycle.Goal, Live: live})
		}
	}
	bytes = paced.Median(func(c traced.Cycle) float64 { return float64(max(c.Goal-c.Live, 0)) })
	return bytes, ratio(bytes, paced.Live()), len(paced.Cycles) >= 3
}

func findGCTuning(ev *evidence.Evidence) ([]Finding, string) {
	gc := ev.GC
	if idle := gcIdle(ev); idle != "" {
		return nil, idle
	}
	ruledOut := "GC takes " + units.Percent(gc.Share()) + " of the processors"
	room, roomShare, known := headroom(gc)
	if !known {
		return nil, ruledOut
	}
	live := gc.Live()
	f := Finding{Cost: Cost{CPU, gc.Share()}}
	// A log's sizes are whole megabytes, too coarse to judge the room of a small heap.
	if roomShare < cramped && live >= 8<<20 {
		f.Problem = gc.Share() >= 0.1
		if ev.Serves() {
			if m, hurts := gcImpact(ev); hurts {
				f.Problem, f.Cost = true, m.cost()
				f.shows(m.sentence("lost time to the collector"))
			}
		}
		f.Summary = fmt.Sprintf("The collector has only %s of room above a live heap of %s", units.Bytes(room), units.Bytes(live))
		f.Fix = crampedFix(ev, live) + " " + whatIf(gc, room, 100)
		if ev.Heap != nil && len(ev.Heap.Sites) > 0 {
			f.blames("heap held by", ev.Heap.Sites[0].Stack)
		}
	} else {
		gogc := 4 * max(ev.Manifest.Process.GOGC, 100)
		f.Summary = fmt.Sprintf("GC takes %s of the processors; more memory would lower that", units.Percent(gc.Share()))
		f.Fix = fmt.Sprintf("Try GOGC=%d, with GOMEMLIMIT a little under the memory that the process may use. %s", gogc, whatIf(gc, room, gogc))
	}
	if !f.Problem && gc.Share() < 0.05 {
		return nil, ruledOut
	}
	f.shows(fmt.Sprintf("Collection takes %s of the processors.", units.Percent(gc.Share())), gcSentence(ev))
	return []Finding{f}, ruledOut
}

func crampedFix(ev *evidence.Evidence, live float64) string {
	switch process := ev.Manifest.Process; {
	case process.MemoryLimit > 0 && float64(process.MemoryLimit) < 2*live:
		return fmt.Sprintf("Raise GOMEMLIMIT from %s to at least %s, or shrink the live heap.", units.Bytes(float64(process.MemoryLimit)), units.Bytes(2*live))
	case process.GOGC > 0 && process.GOGC < 100:
		return fmt.Sprintf("Raise GOGC from %d.", process.GOGC)
	}
	return fmt.Sprintf("GOMEMLIMIT is close to the live heap, or GOGC is low. Give the heap at least %s, or shrink what is live.", units.Bytes(2*live))
}

// whatIf estimates the effect of a GOGC with no limit in the way.
func whatIf(gc *evidence.GC, room float64, gogc int) string {
	// The runtime's smallest goal is 4 MB at GOGC=100, and scales with it.
	goal := max(gc.Live()*(1+float64(gogc)/100), float64(gogc)/100*(4<<20))
	fewer := min(ratio(room, goal-gc.Live()), 1)
	return fmt.Sprintf("Estimate for GOGC=%d: a heap of up to %s, and GC at %s of the processors in place of %s.",
		gogc, units.Bytes(goal), units.Percent(gc.Share()*fewer), units.Percent(gc.Share()))
}
