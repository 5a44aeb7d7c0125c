package evidence

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/dump"
)

// Goroutines are the snapshots of all goroutines, from profiles or dumps.
type Goroutines struct {
	Phases []capture.Phase // one for each snapshot, oldest first
	Totals []int
	Taken  []time.Time   // nil for dumps; zero where a profile does not say
	Span   time.Duration // from the first snapshot to the last; 0 if unknown
	Places []*Place      // the most crowded at the last snapshot first
	Crash  string        // the panic or signal that caused the last dump
}

// A Place is a stack at which goroutines were found.
type Place struct {
	Stack   stack.Stack
	Creator stack.Stack // from a dump or the trace; may be nil
	Traits  known.Traits
	// InRequest says that they serve requests, and Plumbing that they are there only for a client's connection or for lagwhy.
	InRequest, Plumbing bool
	Counts              []int // at each snapshot
	// From a dump: the runtime's word for the wait, and the longest and shortest, in whole minutes.
	State             string
	Longest, Shortest time.Duration
	Leaked            int           // how many the runtime proved that nothing can wake
	Group             *traced.Group // the same goroutines in the trace; may be nil
}

// Count returns the goroutines at the last snapshot.
func (p *Place) Count() int { return p.Counts[len(p.Counts)-1] }

// Culprit returns the frame to look at.
func (p *Place) Culprit() stack.Frame { return p.Stack.Culprit(p.Creator) }

func (g *gathering) joinGoroutines() {
	profiles, dumps := g.profiles[capture.Goroutine], g.dumpsOfLastProcess()
	// A crash's dump is read for the crash. It adds nothing to the counts of a window that lagwhy measured.
	if len(dumps) == 1 && dumps[0].Fatal && len(profiles) > 0 && !g.Manifest.Start.IsZero() {
		dumps = nil
	}
	// A dump has no time, so it cannot be put in order with profiles. The longer series is used.
	if len(dumps) > 0 && len(profiles) > 0 {
		if len(profiles) > 1 && len(profiles) >= len(dumps) {
			dumps = nil
			g.warn("the goroutine dumps cannot be placed in time beside the goroutine profiles, and were left out")
		} else {
			profiles = nil
			g.warn("the goroutine profiles cannot be placed in time beside the goroutine dumps, and were left out")
		}
	}
	n := len(profiles) + len(dumps)
	if n == 0 && len(g.profiles[capture.GoroutineLeak]) == 0 {
		return
	}
	census := census{places: map[string]*Place{}, Goroutines: &Goroutines{Phases: make([]capture.Phase, max(n, 1)), Totals: make([]int, max(n, 1))}}
	for i, p := range profiles {
		census.Phases[i], census.Taken = p.part.Phase, append(census.Taken, p.part.Taken)
		for _, s := range p.Samples {
			census.count(i, p.Stack(s), int(s.Values[0]))
		}
		census.Span = g.between(profiles[0], p)
	}
	for i, d := range dumps {
		census.addDump(i, d)
	}
	for _, p := range g.profiles[capture.GoroutineLeak] {
		for _, s := range p.Samples {
			place := census.place(p.Stack(s))
			place.Leaked += int(s.Values[0])
			if n == 0 {
				census.count(0, place.Stack, int(s.Values[0]))
			}
		}
	}
	g.linkToTrace(census.Places)
	slices.SortStableFunc(census.Places, func(a, b *Place) int { return cmp.Compare(b.Count(), a.Count()) })
	g.Goroutines = census.Goroutines
}

// dumpsOfLastProcess leaves out the dumps that cannot be set beside the last one:
// those of another process, and those that lack their end.
func (g *gathering) dumpsOfLastProcess() []dump.Dump {
	var kept []dump.Dump
	for i, d := range slices.Backward(g.dumps) {
		last := i == len(g.dumps)-1
		if d.Source != g.dumps[len(g.dumps)-1].Source || (d.CutOff && !last) {
			continue
		}
		if d.Fatal && !last {
			break
		}
		kept = slices.Insert(kept, 0, d)
	}
	if left := len(g.dumps) - len(kept); left > 0 {
		g.warn("%d of the %d goroutine dumps were left out, for being cut short or not of the last one's process", left, len(g.dumps))
	}
	return kept
}

// A census builds Goroutines.
type census struct {
	*Goroutines
	places map[string]*Place
}

func (c census) place(s stack.Stack) *Place {
	// Sources differ in how much of the runtime they show, at either end.
	key := slices.DeleteFunc(slices.Clone(s), stack.Frame.Runtime).Key()
	if key == "" {
		key = s.Key()
	}
	place := c.places[key]
	if place == nil {
		place = &Place{Stack: s, Traits: known.Of(s), Counts: make([]int, len(c.Totals))}
		place.InRequest, place.Plumbing = known.InRequest(s), known.ServerPlumbing(s) || place.Traits.Any(known.Footprint)
		c.places[key] = place
		c.Places = append(c.Places, place)
	}
	return place
}

func (c census) count(snapshot int, s stack.Stack, n int) *Place {
	place := c.place(s)
	place.Counts[snapshot] += n
	c.Totals[snapshot] += n
	return place
}

func (c census) addDump(snapshot int, d dump.Dump) {
	c.Crash = d.Reason
	for _, group := range d.Groups {
		place := c.count(snapshot, group.Stack, group.Count)
		if place.Counts[snapshot] == group.Count {
			place.State, place.Longest, place.Shortest, place.Leaked = group.State, 0, group.Shortest, 0
		}
		place.Longest, place.Shortest = max(place.Longest, group.Longest), min(place.Shortest, group.Shortest)
		place.Traits |= stateTraits(group.State)
		if group.Leaked {
			place.Leaked += group.Count
		}
		if group.CreatedBy.Function != "" {
			place.Creator = stack.Stack{group.CreatedBy}
		}
	}
}

// stateTraits makes up for the runtime's frames, which most dumps hide.
func stateTraits(state string) known.Traits {
	switch {
	case strings.HasPrefix(state, "chan send"):
		return known.ChanSend
	case strings.HasPrefix(state, "chan receive"):
		return known.ChanReceive
	case strings.HasPrefix(state, "select"):
		return known.Select
	}
	return 0
}

// linkToTrace finds who made each place's goroutines, which a profile does not say.
func (g *gathering) linkToTrace(places []*Place) {
	if g.Trace == nil {
		return
	}
	groups, creators := map[string]*traced.Group{}, map[string]stack.Stack{}
	for _, group := range g.Trace.Groups {
		groups[group.Function], creators[group.Function] = group, group.Creator
	}
	for _, parked := range slices.Backward(g.Trace.Parked) {
		if !known.Of(parked.Creator).Any(known.Footprint) {
			creators[parked.Group.Function] = parked.Creator
		}
	}
	for _, place := range places {
		root := known.Root(place.Stack)
		place.Group = groups[root]
		if creator := creators[root]; len(creator) > 0 {
			place.Creator = creator
		}
	}
}
