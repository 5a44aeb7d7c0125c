package traced

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// This file is the general recogniser. A goroutine that keeps returning to the
// same wait does one unit of work between two of them. Of its waits, that is the
// one that comes first in its loop, since a loop fetches its work before doing it.

// enoughNamed is the number of a named server's requests after which loops are its background work.
const enoughNamed = 200

// A place is a line of code with its callers, whichever calls of the standard
// library are inside it. So a read and the wait for that read are at one place.
type place struct {
	frames stack.Stack
	opens  *site // the first of its calls into C

	handler      *handler // of the units of work that start here; set with the first
	network      bool     // they are read from a socket
	recurs       bool     // a goroutine has come back to it after a unit
	supersededBy *place   // which comes earlier in the same loop
}

func (a *analysis) placeOf(s *site) *place {
	if s.place == nil {
		frames := slices.DeleteFunc(slices.Clone(s.stack), stack.Frame.Standard)
		key := frames.Key()
		if a.places[key] == nil {
			a.places[key] = &place{frames: frames}
		}
		s.place = a.places[key]
	}
	return s.place
}

// before reports whether p comes before other in the source of the function where the two part.
func (p *place) before(other *place) bool {
	for i, j := len(p.frames)-1, len(other.frames)-1; i >= 0 && j >= 0; i, j = i-1, j-1 {
		if mine, theirs := p.frames[i], other.frames[j]; mine != theirs {
			return mine.Function == theirs.Function && mine.Line < theirs.Line
		}
	}
	return false
}

// waitsForWork reports whether the units of work that start at p are what they seem.
func (p *place) waitsForWork() bool {
	return p.recurs && (p.supersededBy == nil || !p.supersededBy.recurs)
}

// loopState is what is known of a goroutine's loop.
type loopState struct {
	idleAt    *place // the likeliest to be its wait for work
	idleReads bool   // that is a read of a socket
	lastWait  *place
	hasRead   bool // its present unit has been read from its socket
}

func (g *goroutine) mayLoop() bool {
	return !g.observer && !g.accepts && (g.request.phase == noRequest || g.request.loop != nil)
}

// observeLoop handles an event of a goroutine that is in no named server's request.
func (a *analysis) observeLoop(g *goroutine, at *site, blocks, calls bool) {
	r := &g.request
	reads := at.traits.Any(known.Socket) && at.traits.Any(known.Read)
	on := a.state(g).On
	receives := blocks && (on == sched.OnReceive || on == sched.OnSelect || on == sched.OnCond)
	if (receives || (reads && (blocks || calls))) && at.mayWaitForWork() && a.isIdleWait(g, a.placeOf(at), reads, blocks) {
		if reads {
			at.traits |= known.ServerIO
		}
		a.returnToIdle(g, at.place, reads, blocks)
		return
	}
	if r.phase < candidate {
		return
	}
	if r.phase = confirmed; calls && r.loop.network && at.traits.Any(known.Socket) {
		// A write that is answered was a call. One that is not is the reply.
		if r.wroteAt = 0; !reads {
			r.wroteAt = a.now
		}
	}
}

// isIdleWait reports whether p is where g waits for work, as far as is known by now.
func (a *analysis) isIdleWait(g *goroutine, p *place, reads, blocks bool) bool {
	// A read and its wait are one visit, and a goroutine that takes its work from a channel reads only answers.
	again := p == g.lastWait && (!reads || (!blocks && g.sent && g.idleReads))
	switch g.lastWait = p; {
	case p == g.idleAt:
		return true
	case reads && g.idleAt == nil && g.writes && g.created && !g.accepted:
		return false // it asked first, so it is a client
	case g.idleAt != nil && p.before(g.idleAt):
		g.idleAt.supersededBy = p
	case g.idleAt != nil && (g.idleAt.recurs || !again), g.idleAt != nil && g.spawned:
		return false
	}
	// The wait before this one was inside a unit, or was a handshake that does not come again.
	g.idleAt, g.idleReads, g.request.phase = p, reads, noRequest
	return true
}

func (a *analysis) returnToIdle(g *goroutine, p *place, reads, blocks bool) {
	r := &g.request
	if g.sent = false; r.phase >= candidate && !blocks && !g.hasRead {
		g.hasRead = true // of the work that it was woken for
		return
	}
	if r.phase == confirmed {
		p.recurs = true
	}
	if a.endRequest(g); !blocks {
		// With work waiting it does not block, and the read is all that shows.
		a.beginUnit(g, p, candidate, reads)
		g.hasRead = true
	}
}

// leaveLoopWait begins a unit of work, if the wait that has ended was for one. A timer brings none.
func (a *analysis) leaveLoopWait(w wake) {
	g := w.sleeper
	if g.idleAt != nil && g.idleAt == g.at.place && g.request.phase == noRequest && !w.byTimer() && a.named < enoughNamed && g.mayLoop() && g.serving() == nil {
		a.beginUnit(g, g.idleAt, confirmed, w.on == sched.OnNetwork)
	}
}

func (a *analysis) beginUnit(g *goroutine, p *place, phase phase, network bool) {
	if p.handler == nil {
		p.handler, p.network = a.newHandler(loopFunction(p.frames), ""), network
		p.handler.loop = p
	}
	g.hasRead = false
	// Its past is kept, for whoever is waiting for it.
	a.settle(g)
	a.beginAt(g, phase, nil, a.now).fix(p.handler)
	g.request.loop = p
}

// loopFunction returns the outermost function that has a name of its own, and is past main.
func loopFunction(frames stack.Stack) string {
	for _, f := range slices.Backward(frames) {
		if known.Application(f) && !f.Closure() && f.Function != "main.main" {
			return f.Function
		}
	}
	return frames[len(frames)-1].Function
}
