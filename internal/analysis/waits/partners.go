package waits

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/code/holding"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// This file finds who may end a wait for a channel, a WaitGroup or a sync.Cond.

// A partyUse is an operation that one of a party's frames has yet to make, or makes again.
type partyUse struct {
	holding.Use
	party *Party
}

func (g *Graph) partners(p *Party) (links []Link) {
	if p.site == len(p.Stack) {
		return nil
	}
	at := p.Stack[p.site]
	if !at.Standard() {
		for _, awaited := range g.source.Awaiting(at) {
			for _, use := range g.usesIn(at.Package()) {
				if use.party != p && use.Side != awaited.Side && use.Same(awaited.Name) && !slices.ContainsFunc(links, func(l Link) bool { return l.To == use.party }) {
					links = append(links, Link{From: p, To: use.party, Use: use.At})
				}
			}
		}
	}
	// The Done may be in a function that is not on a worker's stack, or in another package.
	if p.Op == WaitGroup && len(links) == 0 {
		for _, other := range g.Parties {
			if other != p && p.started(other) {
				links = append(links, Link{From: p, To: other})
			}
		}
	}
	return links
}

func (g *Graph) usesIn(pkg string) []partyUse {
	uses, ok := g.uses[pkg]
	if ok {
		return uses
	}
	byFrame := map[stack.Frame][]holding.Use{}
	for _, p := range g.Parties {
		for _, f := range p.Stack {
			if f.Package() != pkg {
				continue
			}
			if _, read := byFrame[f]; !read {
				byFrame[f] = g.source.Uses(f)
			}
			for _, use := range byFrame[f] {
				uses = append(uses, partyUse{use, p})
			}
		}
	}
	g.uses[pkg] = uses
	return uses
}

// started reports whether other's goroutines may be p's workers: p's goroutine started them, or one of its functions, or a method of the same type.
func (p *Party) started(other *Party) bool {
	if len(other.Creator) == 0 {
		return false
	}
	creator := other.Creator[0]
	if p.site < len(p.Stack) && creator.Receiver() != "" && creator.Receiver() == p.Stack[p.site].Receiver() || p.Stack.Has(creator.Function) {
		return true
	}
	return anyPair(p, other, func(x, y member) identity { return compare(x.id, y.parent) }) == same
}

// timed reports whether something other than a goroutine may end p's wait.
func (g *Graph) timed(p *Party) bool {
	return p.Op == Select || p.Op == Receive && p.site < len(p.Stack) && slices.ContainsFunc(g.source.Awaiting(p.Stack[p.site]), holding.Use.Timed)
}
