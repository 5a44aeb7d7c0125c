package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"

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
		Title: "Live memory that keeps growing, where it was allocated and who keeps it; resident memory that the heap does not explain",
		LooksFor: `Memory that survives collections and keeps growing: a map that is only added to, a substring that pins its
			parent, piled-up defers or finalizers. A cache that is still filling looks the same, so steady growth is a problem only
			with proof: the holder's package never removes anything from it, it has lasted ten minutes or most of an old process's
			life, or it is past half of a memory limit that it would reach within the hour. Until then it is a note, and comes before
			every other. Given one heap profile or one inspection, it says what is in use.`,
		Measures: `Bytes in use by allocation site, at each collection that a heap snapshot saw, and bytes by holder, at two
			inspections. Either must gain 6 MB (a profile samples every 512 kB) and not be slowing down. Without heap
			profiles, the live heap in the GC log or the trace gives the trend, but no culprit. With the host's counters: resident memory that
			gains 16 MB beyond what the runtime holds, without slowing down, and a cgroup at its memory limit.`,
		Fixes: []string{
			"Bound the map or slice that keeps the values, or remove entries when they are done with.",
			"Copy a small part of a large string or slice with strings.Clone or bytes.Clone before keeping it.",
			"Move the body of an endless loop that defers into a function of its own.",
		},
	},
	Needs: []*Need{needHeapSeries, needGCTrend, needHost, needInUse},
	Run:   findMemoryGrowth,
}

func findMemoryGrowth(p *Pass) (findings []Finding, ruledOut string) {
	if p.Benchmark() {
		return nil, ""
	}
	var explained []string
	if h := p.Holders; h != nil && h.Compared {
		findings, explained = p.growingHolders()
		ruledOut = fmt.Sprintf("%s was reachable, then %s", units.Bytes(float64(h.Reachable-h.Gain)), units.Bytes(float64(h.Reachable)))
	}
	switch {
	case needHeapSeries.Met(p.Evidence):
		findings = append(findings, p.growingSites(explained)...)
		ruledOut = fmt.Sprintf("%s in use, then %s", units.Bytes(p.Heap.Moments[0].InUse), units.Bytes(p.Heap.Moments[len(p.Heap.Moments)-1].InUse))
	case needGCTrend.Met(p.Evidence) && ruledOut == "":
		findings, ruledOut = p.liveHeapTrend()
	}
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.Level == policy.Nothing })
	if findings = findings[:min(len(findings), policy.MostLeaks)]; len(findings) == 0 {
		findings = p.inUse(ruledOut != "")
	}
	if p.Host != nil {
		findings = append(findings, p.growthOutsideHeap(), p.atMemoryLimit())
	}
	return findings, ruledOut
}

// growing grades the growth of some memory, and says what proves that it will not stop, or how to settle that.
func (p *Pass) growing(f *Finding, g policy.Growing) {
	g.Age = p.Age()
	if g.Shape == trend.Steady {
		p.nearsLimit(f, &g)
	}
	switch f.Grade = policy.Grows(g); {
	case f.Level == policy.Watch:
		f.shows("It may be a cache that is still filling. To settle that, follow it for ten minutes with lagwhy watch.")
	case !f.IsProblem():
	case g.Long():
		f.shows("That is longer than a cache takes to fill.")
	case g.Lifelong():
		f.shows(fmt.Sprintf("Its %s is about what that rate comes to in the %s since the process started.", units.Bytes(g.Now), units.Duration(g.Age)))
	}
}

func (p *Pass) nearsLimit(f *Finding, g *policy.Growing) {
	if p.Host != nil && p.Host.Limit != nil {
		if limit := p.Host.Limit; evidence.Trend(limit.Used).Shape == trend.Steady && policy.NearMemoryLimit(limit.Used.Last(), limit.Bytes) {
			g.Left = timeToReach(limit.Bytes, limit.Used)
			f.shows(fmt.Sprintf("At this rate the cgroup would reach its limit of %s in about %s.", units.Bytes(limit.Bytes), units.Duration(g.Left)))
			return
		}
	}
	// A share of the heap says how large the whole is.
	live, limit, name := policy.Ratio(g.Gain, g.Share), float64(p.Manifest.Process.MemoryLimit), "GOMEMLIMIT"
	if hard := p.MemoryLimit(); hard > 0 && (limit <= 0 || hard < limit) {
		limit, name = hard, "the container's limit"
	}
	if g.Now > 0 && g.Span > 0 && live < limit && policy.NearMemoryLimit(live, limit) {
		g.Left = time.Duration((limit - live) / g.Gain * float64(g.Span))
		f.shows(fmt.Sprintf("At this rate the live heap would reach %s, %s, in about %s.", name, units.Bytes(limit), units.Duration(g.Left)))
	}
}

// growingSites reports the functions whose memory grows, but for those that a holder's finding has explained.
func (p *Pass) growingSites(explained []string) (findings []Finding) {
	heap := p.Heap
	first, last := heap.Moments[0].InUse, heap.Moments[len(heap.Moments)-1].InUse
	for _, site := range growingFunctions(heap) {
		t := heap.Trend(&site)
		// Memory that moves from one site to another, as when a cache turns over, is no leak.
		if t.Gain < policy.SmallestLeak || site.Frame.Runtime() || !policy.Most(last-first, t.Gain) || slices.Contains(explained, site.Frame.Function) || p.heldByGoroutines(site.Stack) {
			continue
		}
		ofSite := func(s stack.Stack) bool { return s.Culprit().Function == site.Frame.Function }
		if t.Shape == trend.Steady && p.poolLevelledOff(known.Root(site.Stack)) {
			t.Shape = trend.Levelling
		} else if policy.MadeOnce(site.InUse[0], heap.InUseObjects.Where(ofSite).Total()) {
			t.Shape = trend.Step
		}
		var f Finding
		f.blames("allocated by", site.Stack)
		f.shows(fmt.Sprintf("%s: %s.", gained(t.Gain, heap.Span, p.Rate()), series(site.InUse, units.Bytes)))
		r := p.retainerAt(site.Stack)
		p.judgeRetainer(&f, r, policy.Growing{Trend: t, Share: policy.Ratio(t.Gain, last), Span: heap.Span, Now: site.InUse[len(site.InUse)-1]})
		if t.Shape == trend.Steady {
			if f.Fix = cmp.Or(f.Fix, p.siteFix(site)); p.Holders == nil {
				f.shows("To see who keeps the heap: " + p.inspectCommand())
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// gained starts a sentence on growth. rate is of requests in all of the span, or 0.
func gained(gain float64, span time.Duration, rate float64) string {
	sentence := "It gained " + units.Bytes(gain)
	if span > 0 {
		sentence += " in " + units.Duration(span)
		if rate > 0 {
			sentence += ", " + units.Bytes(gain/span.Seconds()/rate) + " a request"
		}
	}
	return sentence
}

// inspectCommand returns the command that names the holders of this process. Only inspect and run may stop one.
func (p *Pass) inspectCommand() string {
	if name := p.Manifest.Name; name != "" {
		return "sudo lagwhy inspect $(pidof -s " + terminal.ShellWord(name) + ")"
	}
	return "sudo lagwhy inspect PID"
}

// heldByGoroutines reports whether memory allocated at s is that of goroutines which pile up, and so theirs to answer for.
func (p *Pass) heldByGoroutines(s stack.Stack) bool {
	return slices.ContainsFunc(p.Ledger.Pileups, func(pile blame.Pileup) bool {
		return pile.Gained >= policy.Multitude || s.Has(pile.Stack.Culprit().Function) || s.Has(pile.Creator.Culprit().Function)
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

// siteFix is the advice where only the allocation is known.
func (p *Pass) siteFix(site evidence.HeapSite) string {
	if fix := p.knownCauseFix(site); fix != "" {
		return fix
	} else if size := p.objectSize(site.Frame); size >= policy.PinningSize {
		return fmt.Sprintf("Find what keeps these values of %s, and bound it. If only a substring or a sub-slice of each is kept, that pins the whole: copy it with strings.Clone or bytes.Clone.", units.Bytes(size))
	}
	return "Find the map, slice or registry that keeps these values, and remove entries when they are done with, or bound it."
}

// knownCauseFix is the advice for values that the runtime or the standard library keeps.
func (p *Pass) knownCauseFix(site evidence.HeapSite) string {
	switch s, traits := site.Stack, known.Of(site.Stack); {
	case traits.Any(known.Defer) || startsWithWord(p.Line(site.Frame), "defer"):
		return deferFix
	case traits.Any(known.Finalizer):
		return finalizerFix
	case s.Has("context.WithCancel"), s.Has("context.WithDeadlineCause"):
		return contextFix
	case s.Has("time.NewTimer"), s.Has("time.NewTicker"), s.Has("time.AfterFunc"):
		return timerFix
	}
	return ""
}

// objectSize returns the mean size of what a line has in use.
func (p *Pass) objectSize(line stack.Frame) float64 {
	own := func(s stack.Stack) bool { return s.Culprit() == line }
	return policy.Ratio(p.Heap.InUse.Where(own).Total(), p.Heap.InUseObjects.Where(own).Total())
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
		Fix:     "Goroutines that pile up do this too. To see who keeps the memory: " + p.inspectCommand(),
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
