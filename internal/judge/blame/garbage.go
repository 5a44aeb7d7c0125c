package blame

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// An Allocator is what one function allocates in the window.
type Allocator struct {
	stack.Spot // weighed in bytes
	Objects    float64
	Share      float64 // of all bytes
	// Allocating is the CPU time, in nanoseconds, of making it.
	Allocating float64
	Setup      known.Setup // what it does again and again, if that is known
}

func (l *Ledger) allocator(spot stack.Spot, owns func(stack.Stack) bool) *Allocator {
	heap := l.ev.Heap
	return &Allocator{Spot: spot, Objects: heap.Objects.Where(owns).Total(), Share: policy.Ratio(spot.Weight, heap.Bytes.Total())}
}

// A setupCall is one function's calls of one kind of set-up.
type setupCall struct {
	function string
	setup    known.Setup
}

func setupOf(s stack.Stack) (setupCall, bool) {
	setup, i, ok := known.FindSetup(s)
	// A pool that refills after a collection is the fix, not the fault.
	if !ok || s.Has("runtime.doInit") || s.Has("runtime.doInit1") || s[i:].Has("sync.(*Pool).Get") {
		return setupCall{}, false
	}
	return setupCall{s[i:].Culprit().Function, setup}, true
}

// claimSetups opens an account for each kind of set-up that takes much of the CPU time or of the bytes.
func (l *Ledger) claimSetups(rest stack.Samples) stack.Samples {
	var groups []stack.Group[setupCall]
	if cpu := l.ev.CPU; cpu != nil && cpu.Count >= policy.FewestSamples {
		groups = slices.DeleteFunc(stack.GroupBy(rest, setupOf), func(g stack.Group[setupCall]) bool { return cpu.Share(g.Samples) < policy.SetupShare })
	}
	if l.ev.Heap != nil {
		groups = append(groups, slices.DeleteFunc(stack.GroupBy(l.ev.Heap.Bytes, setupOf), func(g stack.Group[setupCall]) bool { return !policy.RepeatsSetup(l.ev, g.Weight) })...)
	}
	for _, g := range groups {
		a := l.open(accountKey{root: Setup, name: g.Key.function + " " + g.Key.setup.Does})
		if a.Garbage != nil {
			continue
		}
		owns := func(s stack.Stack) bool { call, ok := setupOf(s); return ok && call == g.Key }
		if a.Garbage = (&Allocator{}); l.ev.Heap != nil {
			a.Garbage = l.allocator(l.ev.Heap.Bytes.Where(owns).SpotAt(g.Key.function), owns)
		}
		spot := g.Samples.SpotAt(g.Key.function)
		a.Spot.Frame, a.Spot.Stack, a.Garbage.Setup = spot.Frame, spot.Stack, g.Key.setup
		rest = l.claim(a, rest, owns)
	}
	return rest
}

// claimGarbage opens an account for each function that allocates much. One whose cost is
// largely its garbage takes all of its CPU time, since making less is the way to save that.
func (l *Ledger) claimGarbage(rest stack.Samples, collecting float64) stack.Samples {
	if l.ev.Heap == nil || !policy.MakesGarbage(l.ev) {
		return rest
	}
	setups := l.Of(Setup)
	unclaimed := func(s stack.Stack) bool { return len(setups) == 0 || l.cpuAccountOf(s).Root != Setup }
	bytes, objects := l.ev.Heap.Bytes.Where(unclaimed), l.ev.Heap.Objects.Where(unclaimed)
	open := func(function string, owns func(stack.Stack) bool) {
		spot := bytes.Where(owns).SpotAt(function)
		// What the standard library allocates on its own account is not the user's to fix.
		if spot.Weight <= 0 || spot.Frame.Standard() || l.byKey[accountKey{root: Garbage, name: function}] != nil {
			return
		}
		a := l.open(accountKey{root: Garbage, name: function})
		a.Garbage, a.Spot.Frame, a.Spot.Stack = l.allocator(spot, owns), spot.Frame, spot.Stack
		allocates := func(s stack.Stack) bool {
			return owns(s) && (with(known.Malloc|known.MapGrowth)(s) || copiesNeedlessly(s))
		}
		a.Garbage.Allocating = rest.Where(allocates).Total()
		if garbage := a.Garbage.Allocating + a.Garbage.Share*collecting; garbage >= policy.AllocatorShare*(rest.Where(owns).Total()+a.Garbage.Share*collecting) {
			allocates = owns
		}
		rest, bytes = l.claim(a, rest, allocates), bytes.Where(func(s stack.Stack) bool { return !owns(s) })
	}
	groups := bytes.ByCulprit()
	// Where the bytes are scattered and cost much, their source is the deepest function that holds most of them.
	if len(groups) > 0 && groups[0].Weight < policy.Scattered*bytes.Total() && policy.GarbageMatters(l.ev, collecting) {
		if spot, _ := bytes.Hotspot(); spot.Weight >= policy.Gathered*groups[0].Weight {
			open(spot.Frame.Function, func(s stack.Stack) bool { return s.Has(spot.Frame.Function) })
		}
	}
	// Small objects cost by their number, so functions are ranked both ways. The user's own come first.
	for _, own := range []bool{false, true} {
		for _, ranked := range [][]stack.Group[string]{groups, objects.ByCulprit()} {
			ranked = slices.DeleteFunc(slices.Clone(ranked), func(g stack.Group[string]) bool { return own && !l.ev.Program.Owns(g.Samples[0].Stack.Culprit()) })
			for _, g := range ranked[:min(len(ranked), policy.MostAllocators)] {
				open(g.Key, func(s stack.Stack) bool { return s.Culprit().Function == g.Key })
			}
		}
	}
	return rest
}

// copiesNeedlessly reports whether a sample is in a library call whose whole job is to make a copy, so that a fix removes the call.
func copiesNeedlessly(s stack.Stack) bool {
	call := s.LibraryCall().Function
	return strings.HasPrefix(call, "fmt.S") || slices.ContainsFunc([]string{".ToLower", ".ToUpper", ".Split", ".Fields"}, func(name string) bool {
		return strings.HasPrefix(call, "strings"+name) || strings.HasPrefix(call, "bytes"+name)
	})
}

// chargeCollector decides why the collector works as hard as it does, and posts its CPU time there.
func (l *Ledger) chargeCollector(used time.Duration) {
	ev, sources := l.ev, slices.DeleteFunc(slices.Clone(l.accounts), func(a *Account) bool { return a.Garbage == nil })
	root := l.whyItCollects(used)
	if root == Garbage || root == Host {
		for _, a := range sources {
			a.Collecting = a.Garbage.Share * float64(used)
		}
	}
	switch {
	case root != Garbage:
		if l.Collector = l.The(root); root != Host {
			l.Collector.Collecting = float64(used)
		}
	case len(sources) > 0:
		l.Collector = slices.MaxFunc(sources, func(a, b *Account) int { return cmp.Compare(a.Garbage.Weight, b.Garbage.Weight) })
	default:
		// Without a heap profile, whoever is made to assist most is the likeliest to allocate most.
		if l.Collector = l.The(Garbage); ev.Trace != nil {
			spot, _ := ev.Trace.GC.Assists.Hotspot()
			l.Collector.Spot.Frame, l.Collector.Spot.Stack, l.Collector.Collecting = spot.Frame, spot.Stack, float64(used)
		}
	}
}

func (l *Ledger) whyItCollects(used time.Duration) Root {
	ev, gc := l.ev, l.ev.GC
	if gc == nil {
		return Garbage
	}
	var forced []traced.Cycle
	if ev.Trace != nil {
		forced = slices.DeleteFunc(slices.Clone(ev.Trace.GC.Cycles), func(c traced.Cycle) bool { return c.ForcedBy == nil })
	}
	room, paced := Room(gc)
	switch footprint := ev.Manifest.Footprint; {
	case gc.Count == 0 && gc.Unfinished == 0:
		return Host // any work was for a cycle that recording caused
	case len(forced) > 1 && policy.Most(len(forced), gc.Count) && !ev.Benchmark():
		return Forced
	case paced && policy.Cramped(room, gc.Live()):
		return Starved
	case footprint.Allocated > footprint.TargetAllocated:
		return Host // most of the garbage is recording's
	case slices.ContainsFunc(l.Pileups, func(p Pileup) bool { return p.Gained >= policy.Multitude }):
		return PiledUp
	case ev.CPU != nil && ev.Trace != nil && !policy.CollectorWorks(used, ev.Window, max(gc.Count, 1)):
		return Host
	case policy.SlowToMark(gc.Mark(), LiveHeap(ev)) && (!gc.InWindow || !policy.HeavyGarbage(ev.Rate()*gc.Interval().Seconds(), gc.Count)):
		return Marking
	}
	return Garbage
}

// Room returns the median room that a cycle had above what the one before it left alive, if enough cycles show it.
func Room(gc *evidence.GC) (bytes float64, known bool) {
	var paced evidence.GC
	for i := 1; i < len(gc.Cycles); i++ {
		if cycle, live := gc.Cycles[i], gc.Cycles[i-1].Live; cycle.Goal > 0 && live > 0 && cycle.ForcedBy == nil {
			paced.Cycles = append(paced.Cycles, traced.Cycle{Goal: cycle.Goal, Live: live})
		}
	}
	return paced.Median(func(c traced.Cycle) float64 { return float64(max(c.Goal-c.Live, 0)) }), len(paced.Cycles) >= policy.FewestCycles
}

// LiveHeap returns the median live heap, or what the heap profile says if no cycle ended.
func LiveHeap(ev *evidence.Evidence) float64 {
	if len(ev.GC.Cycles) == 0 && ev.Heap != nil {
		return ev.Heap.InUse.Total()
	}
	return ev.GC.Live()
}

// PauseName tells a program's stops of the world apart: by their caller, or where a trace has none, by their reason.
func PauseName(reason string, by stack.Stack) string { return cmp.Or(by.Culprit().Function, reason) }

// Pauses returns the account of the stops of the world that have a name.
func (l *Ledger) Pauses(name string) *Account { return l.open(accountKey{root: Pause, name: name}) }

// The returns the one account of a root that never has more.
func (l *Ledger) The(root Root) *Account { return l.open(accountKey{root: root}) }
