package check

import (
	"fmt"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var heapLeak = &Check{
	Name: "heap-leak",
	Doc: Doc{
		Title: "Live memory that keeps growing, and where it was allocated; resident memory that the heap does not explain",
		LooksFor: `Memory that survives collections and keeps growing: a global that is only added to, a substring that pins its
			parent, piled-up defers or finalizers. A cache that fills at a steady rate for longer than the window cannot be told from a leak.`,
		Measures: `Bytes in use by allocation site, at each collection that a heap snapshot saw. A function must gain 6 MB
			(a profile samples every 512 kB) and not be slowing down; growth that slows is a note. Without heap
			profiles, the live heap in the GC log or the trace gives the trend, but no culprit. With the host's counters: resident memory that
			gains 16 MB beyond what the runtime holds, without slowing down, and a cgroup at its memory limit.`,
		Fixes: []string{
			"Bound the map or slice that keeps the values, or remove entries when they are done with.",
			"Copy a small part of a large string or slice with strings.Clone or bytes.Clone before keeping it.",
			"Move the body of an endless loop that defers into a function of its own.",
		},
	},
	Needs: []*Need{needHeapSeries, needGCTrend, needHost},
	Run:   withResidentMemory(findHeapLeaks),
}

const (
	// smallestLeak is a dozen samples of a heap profile: less can be chance.
	smallestLeak         = 6 << 20
	fewestCyclesForTrend = 5
)

func findHeapLeaks(ev *evidence.Evidence) ([]Finding, string) {
	if ev.Benchmark() {
		return nil, ""
	}
	if !needHeapSeries.Met(ev) {
		return liveHeapTrend(ev)
	}
	heap := ev.Heap
	first, last := heap.Moments[0].InUse, heap.Moments[len(heap.Moments)-1].InUse
	var findings []Finding
	for _, site := range growingFunctions(heap) {
		growth := site.Growth()
		// Memory that moves from one site to another, as when a cache turns over, is no leak.
		if growth < smallestLeak || site.Frame.Runtime() || last-first < growth/2 || len(findings) == 3 {
			continue
		}
		f := Finding{Cost: Cost{Growth, 0.5 + ratio(growth, last)/2}, Fix: heapLeakFix(ev, site)}
		f.blames("allocated by", site.Stack)
		sentence := "It gained " + units.Bytes(growth)
		if rate := ev.Rate(); rate > 0 && heap.Span > 0 {
			sentence += fmt.Sprintf(" in %s, %s a request", units.Duration(heap.Span), units.Bytes(heap.Rate(growth)/rate))
		}
		f.shows(fmt.Sprintf("%s: %s.", sentence, series(site.InUse, units.Bytes)))
		if levelsOff(heap.Moments, site.InUse) || poolLevelledOff(ev, known.Root(site.Stack)) {
			f.Summary = "Memory from " + f.Culprit.Short() + " grows and is levelling off, as a cache or a pool does"
			f.Cost.Share, f.Fix = ratio(growth, last)/4, "Nothing, if it is bounded. A longer --duration shows where it stops."
		} else {
			// In a program that ends by itself, memory that grows is most likely its result.
			f.Problem = ev.Serves() || ev.Manifest.Command != "run"
			f.Summary = "Memory from " + f.Culprit.Short() + " is kept, and keeps growing"
		}
		if growth >= last/4 {
			f.marks |= largeHeapGain
		}
		findings = append(findings, f)
	}
	return findings, fmt.Sprintf("%s in use, then %s", units.Bytes(first), units.Bytes(last))
}

// growingFunctions adds up the heap's sites by function, under the line that grew most. The fastest is first.
func growingFunctions(heap *evidence.Heap) []evidence.HeapSite {
	byGrowth := func(a, b evidence.HeapSite) int { return int(b.Growth() - a.Growth()) }
	var functions []evidence.HeapSite
	index := map[string]int{}
	for _, site := range slices.SortedStableFunc(slices.Values(heap.Sites), byGrowth) {
		i, seen := index[site.Frame.Function]
		if !seen {
			index[site.Frame.Function] = len(functions)
			site.InUse = slices.Clone(site.InUse)
			functions = append(functions, site)
			continue
		}
		for moment, bytes := range site.InUse {
			functions[i].InUse[moment] += bytes
		}
	}
	slices.SortStableFunc(functions, byGrowth)
	return functions
}

// levelsOff reports whether growth in the later part of the window was under
// half as fast as in the earlier, or whether it fell back on the way.
func levelsOff(moments []evidence.Moment, inUse []float64) bool {
	last := len(inUse) - 1
	if slices.Max(inUse)-inUse[last] > (inUse[last]-inUse[0])/3 {
		return true
	}
	middle := -1
	for i, m := range moments {
		if m.Progress >= 0.15 && m.Progress <= 0.8 && (middle < 0 || m.Progress <= 0.6) {
			middle = i
		}
	}
	if middle < 0 {
		return false
	}
	at := moments[middle].Progress
	return (inUse[last]-inUse[middle])/(1-at) < (inUse[middle]-inUse[0])/at/2
}

// poolLevelledOff reports whether the goroutines that start in root grew in number
// and then stopped. Their snapshots are exact in time, where the heap's lag by a cycle or two.
func poolLevelledOff(ev *evidence.Evidence, root string) bool {
	if ev.Goroutines == nil || len(ev.Goroutines.Totals) < 5 || known.OfFunction(root).Any(known.Serving) {
		return false
	}
	counts := countGoroutines(slices.DeleteFunc(slices.Clone(ev.Goroutines.Places), func(p *evidence.Place) bool { return known.Root(p.Stack) != root }))
	last := len(counts) - 1
	return last > 0 && counts[last]-counts[1] >= smallestPileup && counts[last] <= counts[last-3]
}

func heapLeakFix(ev *evidence.Evidence, site evidence.HeapSite) string {
	text, traits := ev.Source(site.Frame), known.Of(site.Stack)
	kept := func(s stack.Stack) bool { return s.Culprit() == site.Frame }
	size := ratio(ev.Heap.InUse.Where(kept).Total(), ev.Heap.InUseObjects.Where(kept).Total())
	switch {
	case traits.Any(known.Defer) || startsWithWord(text, "defer"):
		return "A defer in a loop runs only when its function returns. Move the loop's body into a function of its own."
	case traits.Any(known.Finalizer):
		return "Finalizers run one at a time, and their objects wait for them. Release these values explicitly."
	case site.Stack.Has("context.WithCancel"), site.Stack.Has("context.WithDeadlineCause"):
		return "A context stays attached to its parent until it is cancelled. Defer the cancel function."
	case size >= 4<<10:
		return fmt.Sprintf("Find what keeps these values of %s, and bound it. If only a substring or a sub-slice of each is kept, that pins the whole: copy it with strings.Clone or bytes.Clone.", units.Bytes(size))
	}
	return "Find the map, slice or registry that keeps these values, and remove entries when they are done with, or bound it."
}

// liveHeapTrend reports a live heap that grows from cycle to cycle.
func liveHeapTrend(ev *evidence.Evidence) ([]Finding, string) {
	cycles := ev.GC.Cycles
	live := func(c traced.Cycle) float64 { return float64(c.Live) }
	// The least of each third, because a cycle also counts what requests in flight hold.
	var floors [3]float64
	for i := range floors {
		part := cycles[i*len(cycles)/3 : (i+1)*len(cycles)/3]
		floors[i] = live(slices.MinFunc(part, func(a, b traced.Cycle) int { return int(a.Live - b.Live) }))
	}
	first, last := cycles[0], cycles[len(cycles)-1]
	ruledOut := fmt.Sprintf("the live heap was %s, then %s", units.Bytes(live(first)), units.Bytes(live(last)))
	growth := floors[2] - floors[0]
	if growth < max(16<<20, floors[0]/4) || floors[2]-floors[1] < growth/4 || floors[1] < floors[0] {
		return nil, ruledOut
	}
	f := Finding{
		Problem: !ev.GC.Young, Cost: Cost{Growth, ratio(growth, floors[2])}, marks: largeHeapGain,
		Summary: fmt.Sprintf("The live heap grows from %s to %s", units.Bytes(live(first)), units.Bytes(live(last))),
		Fix:     "Take two heap profiles some time apart, or run lagwhy diagnose, to see which code holds the memory. Goroutines that pile up do this too.",
	}
	f.shows(fmt.Sprintf("Over %s in %s: %s.", units.Plural(len(cycles), "cycle"), units.Duration(last.Start-first.Start),
		series(cycles, func(c traced.Cycle) string { return units.Bytes(live(c)) })),
		fmt.Sprintf("Marking went from %s to %s.", units.Duration(first.Mark), units.Duration(last.Mark)))
	if ev.GC.Young {
		f.shows("These are the process's first cycles, so it may only be warming up.")
	}
	return []Finding{f}, ruledOut
}
