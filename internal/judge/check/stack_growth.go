package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var stackGrowth = &Check{
	Name: "stack-growth",
	Doc: Doc{
		Title: "Stacks copied again and again for short-lived goroutines",
		LooksFor: `A goroutine starts with a small stack, which is copied to one of twice the size each time it runs out.
			Deep calls or large frames on fresh goroutines pay that on every request.`,
		Measures: `CPU samples in the runtime's stack copying, by the code that needed the room. It is judged as needless computing.`,
		Fixes: []string{
			"Run the work on long-lived goroutines, whose stacks have already grown.",
			"Shrink the frames: move large arrays to the heap or a pool, and turn deep recursion into a loop.",
		},
	},
	Needs: []*Need{needCPU},
	Run:   findStackGrowth,
}

func findStackGrowth(p *Pass) ([]Finding, string) {
	a := p.Ledger.The(blame.StackGrowth)
	ruledOut := units.Percent(p.cpuShare(a)) + " of the CPU time"
	spot, ok := a.Spot.Samples.Hotspot()
	if !ok || policy.Ratio(spot.Weight, a.Spot.Weight) < policy.AllocatorShare {
		return nil, ruledOut // the standard library's own goroutines
	}
	f, c := p.weigh(a, policy.Churn, "growing fresh goroutines' stacks")
	f.Summary = "Fresh goroutines keep growing their stacks"
	f.Fix = "Run this work on long-lived worker goroutines, or shrink the frames on this path: large local arrays and deep recursion are the usual causes."
	f.blamesSpot("grown by", spot)
	f.shows(fmt.Sprintf("Copying stacks takes %s of the CPU time.", units.Percent(p.cpuShare(a))))
	f.shows(p.cpuSentences(&f, c)...)
	return []Finding{f}, ruledOut
}
