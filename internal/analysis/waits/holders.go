package waits

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/holding"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// This file finds who may hold the lock that a party waits for.

// A Hold is a lock that a frame has taken.
type Hold struct {
	holding.Hold
	frame int
	guess guess
}

// A guess is how a frame without source looks like a holder. The lower is the likelier.
type guess uint8

const (
	furtherOn     guess = iota + 1 // it is past the waiters' line in their function
	stuckInside                    // it is a method of their receiver, and is blocked by something else
	lockingInside                  // it is such a method, and is taking a lock further in
)

// Taken returns the holder's stack from where it took the lock. If that was in the standard
// library, it starts at the call that led there; for a guess, at the frame's present line.
func (l Link) Taken() stack.Stack {
	i := l.To.outwardFrom(l.Hold.frame)
	if i != l.Hold.frame {
		return l.To.Stack[i:]
	}
	return append(stack.Stack{{Function: l.To.Stack[i].Function, File: l.Hold.At.File, Line: l.Hold.At.Line}}, l.To.Stack[i+1:]...)
}

// findLockers names the lock of every party that is taking one.
func (g *Graph) findLockers() []*Party {
	if g.lockers != nil {
		return g.lockers
	}
	for _, p := range g.Parties {
		if !p.locking() {
			continue
		}
		g.lockers = append(g.lockers, p)
		// A lock type's own Lock knows it by one name, and its callers by another.
		for _, f := range p.Stack[p.site:] {
			if name, ok := g.source.Locking(f); ok {
				p.lock = append(p.lock, name)
			}
			if !f.Wrapper() {
				break
			}
		}
	}
	return g.lockers
}

func (p *Party) wants(name holding.Name) bool { return slices.ContainsFunc(p.lock, name.Same) }

func (g *Graph) holders(p *Party) (links []Link) {
	for _, other := range g.findLockers() {
		// A writer that waits for the readers already shuts everybody else out. One that has been woken is about to.
		if other != p && (other.Op == Run || other.Op == Drain && p.Op != Drain) {
			if is := sameLock(p, other); is != different {
				links = append(links, Link{From: p, To: other, Sure: is == same && other.Op == Drain})
			}
		}
	}
	if p.site == len(p.Stack) {
		return links
	}
	needed := holding.Lock
	if p.Op == Drain {
		needed = holding.ReadLock
	}
	next := len(links) > 0
	for _, other := range g.Parties {
		holds := g.holdsOf(other, p)
		for i, h := range holds {
			if h.Kind == needed && p.wants(h.Name) {
				links = appendLink(links, p, other, &holds[i])
			}
		}
		if h := g.guessHold(p, other); h != nil && !next {
			h.Kind = needed
			links = appendLink(links, p, other, h)
		}
	}
	return links
}

// holdsOf returns the locks that p holds, in the frames that could name the one that waiter wants.
func (g *Graph) holdsOf(p, waiter *Party) []Hold {
	if len(waiter.lock) == 0 {
		return nil
	}
	packages := []string{waiter.Stack[waiter.site].Package(), waiter.Stack[min(waiter.site+len(waiter.lock), len(waiter.Stack))-1].Package()}
	exported := !waiter.Stack[waiter.site].Standard() && slices.ContainsFunc(waiter.lock, holding.Name.Exported)
	if exported {
		packages = append(packages, "")
	}
	key := strings.Join(packages, " ")
	holds, ok := p.holds[key]
	if ok {
		return holds
	}
	drop := func(name holding.Name) bool {
		for i, h := range slices.Backward(holds) {
			if h.Same(name) {
				holds = slices.Delete(holds, i, i+1)
				return true
			}
		}
		return false
	}
	for i, f := range slices.Backward(p.Stack) {
		if i < p.site || !slices.Contains(packages, f.Package()) && (!exported || !f.Own()) {
			continue
		}
		taken, released, _ := g.source.Locks(f)
		for _, h := range released {
			drop(h.Name)
		}
		for _, h := range taken {
			holds = append(holds, Hold{Hold: h, frame: i})
		}
		// Wait gives up its Cond's lock, which is the last one taken unless source says which.
		if i == p.site && p.Stack[:i].Has("sync.(*Cond).Wait") {
			if name, _ := g.source.Locking(f); !drop(name) && len(holds) > 0 {
				holds = holds[:len(holds)-1]
			}
		}
	}
	if p.holds == nil {
		p.holds = map[string][]Hold{}
	}
	p.holds[key] = holds
	return holds
}

// guessHold returns the frame of other that looks as if it held p's lock, where source cannot say.
func (g *Graph) guessHold(p, other *Party) *Hold {
	at := p.Stack[p.site]
	for i := other.site; i < len(other.Stack) && other.Op != Cond; i++ {
		f := other.Stack[i]
		h := &Hold{Hold: holding.Hold{At: f, Name: holding.Name{Receiver: true}}, frame: i}
		related := f.Receiver() != "" && f.Receiver() == at.Receiver() && !f.Closure() || other.mentions(i, p)
		switch waitsHere := other.locking() && i == other.site; {
		case f.Function == at.Function && f.Line > at.Line && (!waitsHere || sameAddress(p, other) != same):
			h.guess = furtherOn
		case !related || waitsHere || f.Function == at.Function && other != p:
			continue
		case other.Op == Send || other.Op == Write || other.Op == WaitGroup || other.Op.HasPartner() && other.Endless:
			h.guess = stuckInside
		// Only one goroutine can hold a mutex, so a crowd that waits for the same one are victims.
		case other.Op.IsLock() && !f.Standard() && (p.Op == Drain || !other.crowded()):
			h.guess = lockingInside
		default:
			continue
		}
		if _, _, read := g.source.Locks(f); !read || len(p.lock) == 0 {
			return h
		}
	}
	return nil
}

// mentions reports whether one of p's frames has a variable that leads to what waiter waits for.
func (p *Party) mentions(frame int, waiter *Party) bool {
	return slices.ContainsFunc(p.members, func(m member) bool {
		return slices.ContainsFunc(m.mentions, func(seen mention) bool {
			return seen.frame == frame && slices.ContainsFunc(waiter.members, func(w member) bool { return w.lock == seen.lock })
		})
	})
}

func (p *Party) crowded() bool {
	if len(p.members) == 0 || p.members[0].lock == 0 {
		return p.Count > 1
	}
	return slices.ContainsFunc(p.members[1:], func(m member) bool { return m.lock == p.members[0].lock })
}

// An identity says whether two locks are one.
type identity uint8

const (
	different identity = iota
	unknown
	same
)

func compare(a, b uint64) identity {
	switch {
	case a == 0 || b == 0:
		return unknown
	case a == b:
		return same
	}
	return different
}

// anyPair returns the most that can be said of some member of a and some member of b.
func anyPair(a, b *Party, of func(x, y member) identity) identity {
	most := different
	if !a.complete() || !b.complete() {
		most = unknown
	}
	for _, x := range a.members {
		for _, y := range b.members {
			if most = max(most, of(x, y)); most == same {
				return same
			}
		}
	}
	return most
}

func sameAddress(a, b *Party) identity {
	return anyPair(a, b, func(x, y member) identity { return compare(x.lock, y.lock) })
}

// sameLock compares the locks that two parties are taking.
func sameLock(a, b *Party) identity {
	if is := sameAddress(a, b); is != unknown || a.site == len(a.Stack) || b.site == len(b.Stack) {
		return is
	}
	x, y := a.Stack[a.site], b.Stack[b.site]
	named := len(a.lock) > 0 && len(b.lock) > 0
	switch {
	case named && !slices.ContainsFunc(b.lock, a.wants), !named && cmp.Or(x.Receiver(), x.Package()) != cmp.Or(y.Receiver(), y.Package()):
		return different
	case named && a.lock[0].Global:
		return same
	case x.Receiver() == y.Receiver() && (!named || a.lock[0].Receiver && b.lock[0].Receiver):
		return anyPair(a, b, func(m, n member) identity { return compare(m.receiver(a.site), n.receiver(b.site)) })
	}
	return unknown
}

// appendLink adds the link from p to a holder, unless addresses show that it holds another lock.
func appendLink(links []Link, p, holder *Party, h *Hold) []Link {
	ofReceiver := h.Receiver && (h.guess > 0 || p.lock[0].Receiver) && holder.Stack[h.frame].Receiver() == p.Stack[p.site].Receiver()
	of := func(waiting, holding member) identity {
		for _, seen := range holding.mentions {
			if text := strings.TrimSuffix(strings.TrimSuffix(seen.text, ".Mutex"), ".RWMutex"); seen.frame == h.frame && text == h.Text {
				return compare(waiting.lock, seen.lock)
			}
		}
		switch {
		case h.Global:
			return same
		case ofReceiver:
			return compare(waiting.receiver(p.site), holding.receiver(h.frame))
		}
		return unknown
	}
	is := anyPair(p, holder, of)
	if h.Global {
		is = same
	}
	link := Link{From: p, To: holder, Hold: h, Sure: is == same && h.guess == 0 && !h.Maybe}
	if p == holder {
		own := unknown
		if len(p.members) > 0 {
			own = of(p.members[0], p.members[0])
		}
		alike := h.frame != p.site || len(p.lock) == 0 || p.lock[0].Text == h.Text
		link.Again = own == same || own == unknown && (p.Count == 1 || alike)
	}
	if is == different || p == holder && p.Count == 1 && !link.Again {
		return links
	}
	return append(links, link)
}
