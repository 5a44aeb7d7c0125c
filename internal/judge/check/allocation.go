package check

import (
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var allocation = &Check{
	Name: "allocation",
	Doc: Doc{
		Title: "The lines whose garbage costs CPU and GC, and why each value is on the heap",
		LooksFor: `The functions that allocate most, by bytes and by objects. With source at hand, the compiler's
			escape analysis says why each value is on the heap.`,
		Measures: `The difference between the heap profiles at the two ends of the window, divided by the requests. A
			function is charged the CPU time of its own allocations, and its share, by bytes, of the collector's. That is judged
			as needless computing. Smaller sites are details of the long report.`,
		Fixes: []string{
			"Build strings with a strings.Builder, and size slices and maps when they are made.",
			"Take conversions and formatting out of loops, and test a log level before passing arguments.",
			"Keep large buffers in a sync.Pool.",
		},
	},
	Needs: []*Need{needHeap},
	Run:   findAllocation,
}

func findAllocation(p *Pass) (findings []Finding, ruledOut string) {
	for _, a := range p.Ledger.Of(blame.Garbage) {
		g := a.Garbage
		if g == nil {
			continue
		}
		f, c := p.weigh(a, policy.Churn, "making garbage in "+g.Frame.Short())
		share := max(g.Share, policy.Ratio(g.Objects, p.Heap.Objects.Total()))
		f.Grade, f.Allocates = policy.Worst(f.Grade, policy.Garbage(p.Evidence, g.Weight, share, p.Program.Owns(g.Frame))), true
		// What is still in use is no garbage, and is heap-leak's to tell, unless making it takes time.
		if (f.Level == policy.Nothing || (!f.IsProblem() && p.keepsMost(g))) && !a.Answers {
			continue
		}
		f.blamesSpot("allocated by", g.Spot)
		advice := p.adviseOnGarbage(a)
		f.Summary, f.Fix = g.Frame.Short()+" "+advice.does, advice.fix
		if f.shows(p.amount(g), p.garbageCPU(a)); f.IsProblem() {
			f.relatesCaller()
			f.shows(append(p.cpuSentences(&f, c), p.gcSentence())...)
		}
		findings = append(findings, f)
	}
	total := p.Heap.Bytes.Total()
	switch rate := p.Rate(); {
	case p.CPU == nil:
		return findings, "" // without its cost, allocation can be neither blamed nor cleared
	case rate > 0 && p.Heap.Span > 0:
		return findings, units.Bytes(p.Heap.Rate(total)/rate) + " a request"
	}
	return findings, units.Bytes(total) + " in all"
}
