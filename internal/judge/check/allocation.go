package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var allocation = &Check{
	Name: "allocation",
	Doc: Doc{
		Title: "The lines whose garbage costs CPU and GC, and why each value is on the heap",
		LooksFor: `The functions that allocate most, by bytes and by objects. With source at hand, the compiler's
			escape analysis says why each value is on the heap.`,
		Measures: `The difference between the heap profiles at the two ends of the window, divided by the requests. A
			function is charged the CPU time of its own allocations, and its share, by bytes, of the collector's.
			It is a problem at 15% of a CPU that has run out. With CPU to spare it must be 35% of the CPU time, 30%
			of the typical request (with its part of any wait for the CPU) and 0.4 ms. Smaller sites are notes.`,
		Fixes: []string{
			"Build strings with a strings.Builder, and size slices and maps when they are made.",
			"Take conversions and formatting out of loops, and test a log level before passing arguments.",
			"Keep large buffers in a sync.Pool.",
		},
	},
	Needs: []*Need{needHeap},
	Run:   findAllocation,
}

const (
	// A site is worth a note from this share of the bytes or the objects (a dependency's from 10%),
	notableShare = 0.01
	// if the whole program allocates this much, in a second or in all.
	notableRate, notableTotal = 2 << 20, 4 << 20
	// One sample of a small object stands for tens of thousands, so a site needs several.
	notableSamples      = 4
	mostAllocationNotes = 8
)

func findAllocation(ev *evidence.Evidence) ([]Finding, string) {
	heap := ev.Heap
	total := heap.Bytes.Total()
	ruledOut := units.Bytes(total) + " in all"
	if rate := ev.Rate(); rate > 0 && heap.Span > 0 {
		ruledOut = units.Bytes(heap.Rate(total)/rate) + " a request"
	}
	if ev.CPU == nil {
		ruledOut = "" // without its cost, allocation can be neither blamed nor cleared
	}
	if !ev.Benchmark() && (total < notableTotal || (heap.Span > 0 && heap.Rate(total) < notableRate)) {
		return nil, ruledOut
	}

	var findings []Finding
	listed := map[string]bool{}
	add := func(g garbage, evenAsNote bool) {
		// What the standard library allocates on its own account is not the user's to fix.
		if listed[g.Frame.Function] || g.Weight <= 0 || g.Frame.Standard() {
			return
		}
		if f := allocationFinding(ev, g); f.Problem || evenAsNote {
			listed[g.Frame.Function] = true
			findings = append(findings, f)
		}
	}
	// Garbage that is scattered below one function is named there only if it hurts.
	if g, ok := topGarbage(ev, heap.Bytes); ok {
		add(g, false)
	}
	// Small objects cost by their number, so sites are ranked both ways. The user's own come first.
	for _, own := range []bool{true, false} {
		for _, samples := range []stack.Samples{heap.Bytes, heap.Objects} {
			for _, group := range samples.ByCulprit() {
				share := group.Weight / samples.Total()
				if share < notableShare || (share < 0.1 && (!own || len(findings) >= mostAllocationNotes)) {
					break
				}
				if group.Samples[0].Stack.Culprit().Own() != own {
					continue
				}
				if g := garbageOf(ev, group.Key); g.Weight >= notableSamples*heap.Period || ev.Benchmark() {
					add(g, true)
				}
			}
		}
	}
	return findings, ruledOut
}

func allocationFinding(ev *evidence.Evidence, g garbage) Finding {
	f := Finding{Allocates: true, Cost: Cost{Memory, max(g.share, ratio(g.objects, ev.Heap.Objects.Total()))}}
	f.blamesSpot("allocated by", g.Spot)
	f.shows(g.amount(ev), g.cpuSentence(ev))
	noteCost := f.Cost
	advice := adviseOnGarbage(ev, g)
	judgeWaste(ev, &f, max(g.allocating, advice.needless)+g.collecting, wasteFloor)
	judgeTail(ev, &f, g.allocates)
	markSamples(&f, g.Samples)
	if advice.needless > 2*g.allocating && ev.CPU.Count >= fewestSamples {
		f.shows(fmt.Sprintf("The call that makes it takes %s in all.", units.Percent(advice.needless/float64(ev.CPU.Total))))
	}
	f.Summary, f.Fix = fmt.Sprintf("%s %s", g.Frame.Short(), advice.does), advice.fix
	if f.Problem {
		f.shows(gcSentence(ev))
	} else {
		f.Cost = noteCost
	}
	return f
}
