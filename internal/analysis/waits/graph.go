package waits

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/code/holding"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/dump"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// A Graph is the goroutines of a process at one instant. Source is read only as edges are
// followed, so a graph without a suspect wait costs nothing. It is not safe for concurrent use.
type Graph struct {
	Parties []*Party // without the runtime's own and lagwhy's
	Total   int
	// Asleep says that the runtime found that no goroutine could run, and ended the process.
	Asleep bool
	// Blurred says that a goroutine which has just been woken looks as if it still waited, as in a profile.
	Blurred bool
	// Partial says that it lacks the goroutines that were not waiting, as one from a trace does.
	Partial bool
	// Busy says that some goroutine was running or ready to, besides one that printed the dump.
	Busy bool

	source  *holding.Reader
	uses    map[string][]partyUse // by package
	lockers []*Party              // those in a lock's Lock; nil until they are needed
}

// New returns the graph of a profile's or a trace's parties.
func New(parties []*Party, finder *source.Finder) *Graph {
	g := newGraph(finder)
	g.Blurred, g.Busy = true, true
	for _, p := range parties {
		g.add(p)
	}
	return g
}

func newGraph(finder *source.Finder) *Graph {
	return &Graph{source: holding.NewReader(finder), uses: map[string][]partyUse{}}
}

func (g *Graph) add(p *Party) {
	if !known.RuntimeOwned(p.Stack) && !known.Of(p.Stack).Any(known.Footprint) {
		g.Parties, g.Total = append(g.Parties, p), g.Total+p.Count
	}
}

// FromDump returns the graph of a dump.
func FromDump(d dump.Dump, finder *source.Finder) *Graph {
	g := newGraph(finder)
	g.Asleep, g.Busy = IsAsleep(d.Reason), d.CutOff
	for _, group := range d.Groups {
		p := NewParty(group.Stack, creatorStack(group.CreatedBy), group.Count, group.State)
		p.Waited, p.Endless = group.Longest, group.Leaked && p.Op != Forever
		for _, example := range group.Examples {
			m := member{id: example.ID, parent: example.Parent, receivers: example.Operands}
			for frame := range p.site {
				// An RWMutex starts with the Mutex of its writers, so both have one address.
				if base := p.Stack[frame].Base(); m.lock == 0 && (base == "lockSlow" || base == "Lock" || base == "RLock") {
					m.lock = m.receiver(frame)
				}
			}
			p.members = append(p.members, m)
		}
		g.Busy = g.Busy || p.Op == Run && (!group.First || group.Count > 1) && !known.RuntimeOwned(p.Stack)
		g.add(p)
	}
	return g
}

func creatorStack(f stack.Frame) stack.Stack {
	if f.Function == "" {
		return nil
	}
	return stack.Stack{f}
}

// FromInspection returns the graph of an inspection.
func FromInspection(in *inspection.Inspection, finder *source.Finder) *Graph {
	type key struct {
		stack   int
		state   string
		creator inspection.Frame
		endless bool
	}
	g, parties := newGraph(finder), map[key]*Party{}
	var order []*Party
	for _, goroutine := range in.Goroutines {
		k := key{goroutine.Stack, goroutine.State, goroutine.Creator, goroutine.Endless}
		if goroutine.System {
			continue
		} else if goroutine.Reason != "" {
			k.state = goroutine.Reason
		}
		p := parties[k]
		if p == nil {
			p = NewParty(in.Stack(k.stack), creatorStack(stack.Frame(k.creator)), 0, k.state)
			p.Endless, parties[k], order = k.endless, p, append(order, p)
		}
		p.Count, p.Waited, g.Busy = p.Count+1, max(p.Waited, goroutine.Waited), g.Busy || p.Op == Run
		m := member{id: goroutine.ID, parent: goroutine.Parent}
		if len(goroutine.Waits) == 1 {
			object := goroutine.Waits[0].Object
			if m.lock = uint64(object) + 1; p.Object == "" {
				p.Object = in.Objects[object].Path
			}
		}
		for _, seen := range goroutine.Mentions {
			m.mentions = append(m.mentions, mention{seen.Frame, seen.Expression, uint64(seen.Object) + 1})
		}
		if len(p.members) < dump.MaxExamples {
			p.members = append(p.members, m)
		}
	}
	slices.SortStableFunc(order, func(a, b *Party) int { return b.Count - a.Count })
	for _, p := range order {
		g.add(p)
	}
	return g
}

// A Link says that one party waits for another.
type Link struct {
	From, To *Party
	Hold     *Hold       // by which To has the lock; nil if To is From's partner, or the writer whose turn is next
	Use      stack.Frame // where a partner would end the wait, if source shows that
	// Sure says that addresses show it to be the very lock, or that there is only one.
	Sure bool
	// Again says that a goroutine waits for what it holds itself, and not for another with the same stack.
	Again bool
}

// farFetched reports whether the link is a guess that needs a long wait to bear it out. The
// standard library's functions are short, so one that is past its Lock does hold it.
func (l Link) farFetched() bool {
	return l.Guessed() && (l.Hold.guess != furtherOn || !l.Hold.At.Standard())
}

// Guessed reports whether only the shape of the stacks suggests the link.
func (l Link) Guessed() bool { return l.Hold != nil && l.Hold.guess > 0 }

// edges returns all who might end p's wait.
func (g *Graph) edges(p *Party) []Link {
	if !p.linked {
		switch p.linked = true; {
		case p.Op.IsLock():
			p.edges = g.holders(p)
		case p.Op.HasPartner() && !p.NilChannel:
			p.edges = g.partners(p)
		}
		// One that could still run would be able to reach what p waits for.
		p.edges = slices.DeleteFunc(p.edges, func(l Link) bool { return p.Endless && !l.To.Endless && l.To.Op != Forever })
	}
	return p.edges
}

// Deliberate reports whether source shows that p's line is written to wait for ever.
func (g *Graph) Deliberate(p *Party) bool {
	return p.site < len(p.Stack) && g.source.Deliberate(p.Stack[p.site])
}

// Awaited returns the name of what p waits for, or "".
func (g *Graph) Awaited(p *Party) string {
	if p.Object == "" && p.Op.HasPartner() && p.Op != Select && p.site < len(p.Stack) && !p.Stack[p.site].Standard() {
		if uses := g.source.Awaiting(p.Stack[p.site]); len(uses) == 1 {
			return uses[0].Text
		}
	}
	return p.Name()
}
