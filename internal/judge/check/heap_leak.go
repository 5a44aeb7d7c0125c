package check

import (
	"fmt"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/trend"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var heapLeak = &Check{
	Name: "heap-leak",
	Doc: Doc{
		Title: "Live memory that keeps growing, and where it was allocated; resident memory that the heap does not explain",
		LooksFor: `Memory that survives collections and keeps growing: a global that is only added to, a substring that pins its
			parent, piled-up defers or finalizers. A cache that is still filling looks the same, so steady growth is a problem only
			once it has lasted ten minutes, or would reach a limit within the hour. Until then it is a note, and comes before every other.`,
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
	Run:   findMemoryGrowth,
}

func findMemoryGrowth(p *Pass) (findings []Finding, ruledOut string) {
	switch {
	case p.Benchmark():
		return nil, ""
	case needHeapSeries.Met(p.Evidence):
		findings, ruledOut = p.growingSites()
	case needGCTrend.Met(p.Evidence):
		findings, ruledOut = p.liveHeapTrend()
	}
	if p.Host != nil {
		findings = append(findings, p.growthOutsideHeap(), p.atMemoryLimit())
	}
	return findings, ruledOut
}

// growing grades the growth of some memory, and says what is known of its limit and how to settle what is not.
func (p *Pass) growing(f *Finding, g policy.Growing) {
	if p.Host != nil && p.Host.Limit != nil && evidence.Trend(p.Host.Limit.Used).Shape == trend.Steady {
		g.Left = timeToReach(p.Host.Limit.Bytes, p.Host.Limit.Used)
		f.shows(fmt.Sprintf("At this rate the cgroup would reach its limit of %s in about %s.", units.Bytes(p.Host.Limit.Bytes), units.Duration(g.Left)))
	}
	if f.Grade = policy.Grows(g); f.Level == policy.Watch {
		f.shows("It may be a cache that is still filling. To settle that, follow it for ten minutes with lagwhy watch.")
	}
}

func (p *Pass) growingSites() (findings []Finding, ruledOut string) {
	heap := p.Heap
	first, last := heap.Moments[0].InUse, heap.Moments[len(heap.Moments)-1].InUse
	for _, site := range growingFunctions(heap) {
		t := heap.Trend(&site)
		// Memory that moves from one site to another, as when a cache turns over, is no leak.
		if t.Gain < policy.SmallestLeak || site.Frame.Runtime() || !policy.Most(last-first, t.Gain) || len(findings) == policy.MostLeaks || p.heldByGoroutines(site) {
			continue
		}
		if t.Shape == trend.Steady && p.poolLevelledOff(known.Root(site.Stack)) {
			t.Shape = trend.Levelling
		}
		f := Finding{Fix: p.heapLeakFix(site)}
		f.blames("allocated by", site.Stack)
		sentence := "It gained " + units.Bytes(t.Gain)
		if heap.Span > 0 {
			sentence += " in " + units.Duration(heap.Span)
			if rate := p.Rate(); rate > 0 {
				sentence += ", " + units.Bytes(heap.Rate(t.Gain)/rate) + " a request"
			}
		}
		f.shows(fmt.Sprintf("%s: %s.", sentence, series(site.InUse, units.Bytes)))
		p.growing(&f, policy.Growing{Trend: t, Share: policy.Ratio(t.Gain, last), Span: heap.Span})
		if f.Summary = "Memory from " + f.Culprit.Short() + " is kept, and keeps growing"; t.Shape == trend.Levelling {
			f.Summary, f.Fix = "Memory from "+f.Culprit.Short()+" grows and is levelling off, as a cache or a pool does", ""
		}
		findings = append(findings, f)
	}
	return findings, fmt.Sprintf("%s in use, then %s", units.Bytes(first), units.Bytes(last))
}

// heldByGoroutines reports whether a site's memory is that of goroutines which pile up, and so theirs to answer for.
func (p *Pass) heldByGoroutines(site evidence.HeapSite) bool {
	return slices.ContainsFunc(p.Ledger.Pileups, func(pile blame.Pileup) bool {
		return pile.Gained >= policy.Multitude || site.Stack.Has(pile.Stack.Culprit().Function) || site.Stack.Has(pile.Creator.Culprit().Function)
	})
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

// poolLevelledOff reports whether the goroutines that start in root grew in number
// and then stopped. Their snapshots are exact in time, where the heap's lag by a cycle or two.
func (p *Pass) poolLevelledOff(root string) bool {
	if p.Goroutines == nil {
		return false
	}
	counts := blame.CountGoroutines(slices.DeleteFunc(slices.Clone(p.Goroutines.Places), func(place *evidence.Place) bool {
		return known.Root(place.Stack) != root || place.InRequest || place.Plumbing
	}))
	t := trend.Of(trend.Evenly(counts))
	return t.Shape == trend.Levelling && t.Gain >= policy.SmallestPileup
}

func (p *Pass) heapLeakFix(site evidence.HeapSite) string {
	text, traits := p.Line(site.Frame), known.Of(site.Stack)
	kept := func(s stack.Stack) bool { return s.Culprit() == site.Frame }
	size := policy.Ratio(p.Heap.InUse.Where(kept).Total(), p.Heap.InUseObjects.Where(kept).Total())
	switch {
	case traits.Any(known.Defer) || startsWithWord(text, "defer"):
		return "A defer in a loop runs only when its function returns. Move the loop's body into a function of its own."
	case traits.Any(known.Finalizer):
		return "Finalizers run one at a time, and their objects wait for them. Release these values explicitly."
	case site.Stack.Has("context.WithCancel"), site.Stack.Has("context.WithDeadlineCause"):
		return "A context stays attached to its parent until it is cancelled. Defer the cancel function."
	case size >= policy.PinningSize:
		return fmt.Sprintf("Find what keeps these values of %s, and bound it. If only a substring or a sub-slice of each is kept, that pins the whole: copy it with strings.Clone or bytes.Clone.", units.Bytes(size))
	}
	return "Find the map, slice or registry that keeps these values, and remove entries when they are done with, or bound it."
}

// liveHeapTrend reports a live heap that grows from cycle to cycle.
func (p *Pass) liveHeapTrend() ([]Finding, string) {
	cycles := p.GC.Cycles
	points := make([]trend.Point, len(cycles))
	for i, c := range cycles {
		points[i] = trend.Point{At: float64(i), Value: float64(c.Live)}
	}
	first, last, t := cycles[0], cycles[len(cycles)-1], trend.Of(points)
	from, to := units.Bytes(float64(first.Live)), units.Bytes(float64(last.Live))
	ruledOut := fmt.Sprintf("the live heap was %s, then %s", from, to)
	if t.Shape != trend.Steady || !policy.LiveHeapGrew(points) || p.Ledger.Collector.Root == blame.PiledUp {
		return nil, ruledOut
	}
	f := Finding{
		Summary: fmt.Sprintf("The live heap grows from %s to %s", from, to),
		Fix:     "Take two heap profiles some time apart, or run lagwhy diagnose, to see which code holds the memory. Goroutines that pile up do this too.",
	}
	f.shows(fmt.Sprintf("Over %s in %s: %s.", units.Plural(len(cycles), "cycle"), units.Duration(last.Start-first.Start),
		series(points, func(point trend.Point) string { return units.Bytes(point.Value) })),
		fmt.Sprintf("Marking went from %s to %s.", units.Duration(first.Mark), units.Duration(last.Mark)))
	if p.GC.Young {
		f.shows("These are the process's first cycles, so it may only be warming up.")
	}
	p.growing(&f, policy.Growing{Trend: t, Share: policy.Ratio(t.Gain, float64(last.Live)), Span: last.Start - first.Start})
	return []Finding{f}, ruledOut
}
