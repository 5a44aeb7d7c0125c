package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
)

var stackGrowth = &Check{
	Name: "stack-growth",
	Doc: Doc{
		Title: "Stacks copied again and again for short-lived goroutines",
		LooksFor: `A goroutine starts with a small stack, which is copied to one of twice the size each time it runs out.
			Deep calls or large frames on fresh goroutines pay that on every request.`,
		Measures: `CPU samples in the runtime's stack copying, by the code that needed the room. From 5% of the CPU time it is a
			note, and it is a problem at the same levels as allocation.`,
		Fixes: []string{
			"Run the work on long-lived goroutines, whose stacks have already grown.",
			"Shrink the frames: move large arrays to the heap or a pool, and turn deep recursion into a loop.",
		},
	},
	Needs: []*Need{needCPU},
	Run:   findStackGrowth,
}

func findStackGrowth(ev *evidence.Evidence) ([]Finding, string) {
	copying := ev.CPU.Samples.Where(with(known.StackGrowth)).Where(without(collectorWork))
	share := ev.CPU.Share(copying)
	ruledOut := units.Percent(share) + " of the CPU time"
	if share < 0.05 || copying.Total() < float64(8*evidence.SamplePeriod) {
		return nil, ruledOut
	}
	f := Finding{
		Summary: "Fresh goroutines keep growing their stacks",
		Fix:     "Run this work on long-lived worker goroutines, or shrink the frames on this path: large local arrays and deep recursion are the usual causes.",
	}
	spot, ok := copying.Hotspot()
	if !ok || spot.Weight < copying.Total()/4 {
		return nil, ruledOut // the standard library's own goroutines
	}
	f.blamesSpot("grown by", spot)
	f.shows(fmt.Sprintf("Copying stacks takes %s of the CPU time.", units.Percent(share)))
	judgeWaste(ev, &f, copying.Total(), wasteFloor)
	return []Finding{f}, ruledOut
}
