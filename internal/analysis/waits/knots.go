package waits

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/code/holding"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Shape is a way in which goroutines are stuck.
type Shape uint8

// The shapes.
const (
	Cycle      Shape = iota // each waits for the next
	Held                    // a lock's holder waits for something else, or works on
	Abandoned               // no goroutine is seen to hold the lock
	Unanswered              // a wait for a partner, or a write, that holds no lock which others want
)

// A Knot is one reason why goroutines do not go on.
type Knot struct {
	Shape Shape
	// Root is where the waiting ends, or in a cycle the first link's From.
	Root *Party
	// Path goes round a cycle, or from a lock's waiters to Root. It may be empty.
	Path []Link
	// Alike are stuck as Root is, by another way there. Victims wait for the knot, and are no part of it.
	Alike, Victims []*Party
	Behind         []Link // one from each victim
	// Stuck says that some of it has waited too long, or is proved to wait for ever. Otherwise it may be passing.
	Stuck bool
	// Doubtful says that a cycle may be of several locks that look alike, or by a path that did not run.
	Doubtful bool

	// For an abandoned lock: a way out of a function that keeps it, or else where a panic would.
	Leak      *holding.Leak
	Unguarded []stack.Frame
}

// Members returns the parties on the knot's path, and its root.
func (k *Knot) Members() []*Party {
	var members []*Party
	for _, l := range k.Path {
		members = append(members, l.From)
	}
	if !slices.Contains(members, k.Root) {
		members = append(members, k.Root)
	}
	return append(members, k.Alike...)
}

// Count returns the goroutines of some parties.
func Count(parties ...*Party) (count int) {
	for _, p := range parties {
		count += p.Count
	}
	return count
}

// An untangler finds the knots of a graph.
type untangler struct {
	*Graph
	stalled func(*Party) bool
	knots   []*Knot
	knotOf  map[*Party]*Knot
}

// Knots returns every reason for which goroutines wait for a lock, or are stuck. stalled says whether a party has waited too long.
func (g *Graph) Knots(stalled func(*Party) bool) []*Knot {
	u := &untangler{Graph: g, stalled: stalled, knotOf: map[*Party]*Knot{}}
	troubled := slices.DeleteFunc(slices.Clone(g.Parties), func(p *Party) bool { return !u.troubled(p) })
	for _, p := range troubled {
		if u.knotOf[p] == nil {
			u.findCycle(p)
		}
	}
	// Those who wait for locks go first, so that their holders are known as that.
	for _, locks := range []bool{true, false} {
		for _, p := range troubled {
			if u.knotOf[p] == nil && p.Op.IsLock() == locks {
				u.follow(p)
			}
		}
	}
	for _, k := range u.knots {
		u.finish(k)
	}
	return u.knots
}

func (u *untangler) stuck(p *Party) bool {
	return p.Endless || u.Asleep && p.Op > Write || u.stalled(p)
}

// troubled reports whether p's wait needs explaining. Idle goroutines receive, select and read.
func (u *untangler) troubled(p *Party) bool {
	switch {
	case p.Op.IsLock():
		return true
	case !u.stuck(p):
		return false
	case p.Endless || p.NilChannel || u.Asleep && p.Main:
		return true
	case p.Op == WaitGroup:
		// One that waits for workers who are alive and well is a supervisor.
		workers := u.edges(p)
		return len(workers) == 0 || slices.ContainsFunc(workers, func(l Link) bool { return l.To.Op != WaitGroup && u.stuck(l.To) && u.troubled(l.To) })
	}
	return p.Op == Send || p.Op == Write
}

// likeliest returns the links from p that the evidence favours most.
func (u *untangler) likeliest(p *Party) []Link {
	rank := func(l Link) (rank int) {
		if l.Hold != nil {
			rank = int(l.Hold.guess)
		}
		for _, flaw := range []bool{l.Guessed(), u.stuck(p) && !u.stuck(l.To), !l.Sure, l.Hold != nil && l.Hold.Maybe} {
			if rank *= 2; flaw {
				rank++
			}
		}
		return rank
	}
	links := slices.DeleteFunc(slices.Clone(u.edges(p)), func(l Link) bool { return l.farFetched() && !u.stuck(p) })
	slices.SortStableFunc(links, func(a, b Link) int { return cmp.Compare(rank(a), rank(b)) })
	// A writer waits for every reader, and a WaitGroup for every worker.
	if len(links) > 0 && (p.Op == Lock || p.Op == ReadLock) {
		best := rank(links[0])
		return slices.DeleteFunc(links, func(l Link) bool { return rank(l) > best })
	}
	return links
}

// findCycle makes a knot of the shortest way from p back to itself, if none on it can go on.
func (u *untangler) findCycle(p *Party) {
	reached := map[*Party]Link{}
	for queue := []*Party{p}; len(queue) > 0 && reached[p].To == nil; queue = queue[1:] {
		if from := queue[0]; u.knotOf[from] == nil && (u.stuck(from) || !u.timed(from)) {
			for _, l := range u.likeliest(from) {
				if reached[l.To].To == nil {
					reached[l.To], queue = l, append(queue, l.To)
				}
			}
		}
	}
	var path []Link
	for l := reached[p]; l.To != nil && (len(path) == 0 || l.To != p); l = reached[l.From] {
		path = slices.Insert(path, 0, l)
	}
	all := func(is func(Link) bool) bool { return !slices.ContainsFunc(path, func(l Link) bool { return !is(l) }) }
	locks := slices.ContainsFunc(path, func(l Link) bool { return l.From.Op.IsLock() })
	stuck := all(func(l Link) bool { return u.stuck(l.From) })
	switch {
	case len(path) == 0:
		return
	// Goroutines that only exchange messages are a cycle whenever they are idle.
	case !locks && !all(func(l Link) bool { return u.stuck(l.From) && (l.From.Op == Send || l.From.Endless || u.Asleep) }):
		return
	case !stuck && !all(func(l Link) bool { return l.Sure || !u.hasWayOut(l.From, map[*Party]bool{}) }):
		return
	}
	// It reads best from one who holds a lock, and in a cycle of one lock from the one who takes it again.
	first := max(slices.IndexFunc(path, func(l Link) bool { return l.Hold != nil }), 0) + 1
	path = slices.Concat(path[first:], path[:first])
	k := &Knot{Shape: Cycle, Root: path[0].From, Path: path}
	k.Doubtful = u.Blurred && len(path) == 1 && !path[0].Sure || !all(func(l Link) bool { return l.Hold == nil || !l.Hold.Maybe })
	u.knots = append(u.knots, k)
	for _, l := range path {
		u.knotOf[l.From] = k
	}
}

// hasWayOut reports whether p's wait may end by way of some goroutine that can go on.
func (u *untangler) hasWayOut(p *Party, seen map[*Party]bool) bool {
	if seen[p] {
		return false
	}
	seen[p] = true
	links := slices.DeleteFunc(slices.Clone(u.edges(p)), Link.farFetched)
	if len(links) == 0 || u.timed(p) {
		return !p.Endless
	}
	free := func(l Link) bool { return u.hasWayOut(l.To, seen) }
	if p.Op == Drain || p.Op == WaitGroup {
		return !slices.ContainsFunc(links, func(l Link) bool { return !free(l) })
	}
	return slices.ContainsFunc(links, free)
}

// follow goes from p to where the waiting ends, and adds all on the way to the knot there.
func (u *untangler) follow(p *Party) {
	var path []Link
	at := p
	for u.knotOf[at] == nil {
		links := slices.DeleteFunc(u.likeliest(at), func(l Link) bool {
			return l.To == p || l.To == at || slices.ContainsFunc(path, func(before Link) bool { return before.To == l.To }) ||
				!at.Op.IsLock() && u.knotOf[l.To] == nil && (!u.stuck(l.To) || !u.troubled(l.To))
		})
		if len(links) == 0 {
			break
		}
		i := max(slices.IndexFunc(links, func(l Link) bool { return u.knotOf[l.To] != nil }), 0)
		path, at = append(path, links[i]), links[i].To
	}
	k := u.knotOf[at]
	if k == nil {
		k = &Knot{Shape: Unanswered, Root: at}
		if at.Op.IsLock() {
			k.Shape = Abandoned
		} else if p.Op.IsLock() {
			k.Shape, k.Path = Held, path
		}
		if i := slices.IndexFunc(u.knots, k.like); i >= 0 {
			k = u.knots[i]
			k.Alike = append(k.Alike, at)
		} else {
			u.knots = append(u.knots, k)
		}
		u.knotOf[at] = k
	}
	for _, l := range path {
		if u.knotOf[l.From] = k; !slices.Contains(k.Members(), l.From) {
			k.Victims, k.Behind = append(k.Victims, l.From), append(k.Behind, l)
		}
	}
}

// like reports whether two knots that are not cycles have one cause.
func (k *Knot) like(other *Knot) bool {
	a, b := k.Root, other.Root
	if k.Shape == Abandoned && other.Shape == Abandoned && (sameAddress(a, b) == same || slices.ContainsFunc(a.lock, b.wants)) {
		return true
	}
	return other.Shape != Cycle && a.Op == b.Op && a.Frame() == b.Frame()
}

func (u *untangler) finish(k *Knot) {
	// A holder that is idle has waited long too, which says nothing of those who want its lock.
	k.Stuck = slices.ContainsFunc(slices.Concat(k.Members(), k.Victims), func(p *Party) bool {
		return u.stuck(p) && (k.Shape == Unanswered || p.Op.IsLock() || u.troubled(p))
	})
	slices.SortStableFunc(k.Victims, func(a, b *Party) int { return b.Count - a.Count })
	p := k.Root
	if k.Shape != Abandoned || len(p.lock) == 0 || !k.Stuck && u.Busy {
		return
	}
	// The standard library hands locks from one function to another, and does not lose them.
	at := p.Stack[p.site+len(p.lock)-1]
	if at.Standard() {
		return
	}
	leaks := u.source.Leaks(at, func(h holding.Hold) bool {
		return h.Kind.IsLock() && (h.Kind == holding.ReadLock) == (p.Op == Drain) && p.wants(h.Name)
	})
	// A line that is itself still waiting has leaked nothing yet, though an earlier call of it may have.
	if i := slices.IndexFunc(leaks, func(l holding.Leak) bool { return l.Uneven || l.At.Line != at.Line || l.At.File != at.File }); len(leaks) > 0 {
		k.Leak = &leaks[max(i, 0)]
	} else {
		k.Unguarded = u.source.Unguarded(at, p.lock[len(p.lock)-1])
	}
}
