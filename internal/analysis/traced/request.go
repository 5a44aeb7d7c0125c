package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// This file marks where requests begin and end. It knows the roles that a
// stack can have, and no server: which stacks have them is in package known.

// A phase is how far a goroutine is through a request.
type phase uint8

const (
	noRequest phase = iota
	replied         // the request is over, and the connection not yet idle
	// From here on, time counts towards the request.
	candidate // the connection woke, but perhaps only to be closed
	confirmed
)

// A request is the one that a goroutine is serving. Its path is the goroutine's since start.
type request struct {
	phase    phase
	observer bool // it is lagwhy's, to pprof
	clipped  bool // it began before the trace
	waited   bool // its handler was named by something that it did, not by chance
	final    bool // once it has replied, what its handler does is no new request
	// flushed says that a part of the reply was flushed, and paused that it then waited for something to send.
	flushed, paused, stream bool

	// One of these says how it was recognised. With neither it is a task or a region.
	server *known.Server
	loop   *place

	serial  uint64
	task    uint64
	start   time.Duration
	wroteAt time.Duration // of the latest part of its reply; 0 if none was seen
	// helpedAt is when the last of its helpers ended that it did not wait for last, and lead the sum of the waits after that.
	helpedAt, lead time.Duration
	handler        *handler
	depth          int     // of the handler
	route          *string // its pattern, or its task's name
}

func (r *request) protocol() string {
	switch {
	case r.server != nil:
		return r.server.Protocol
	case r.loop != nil:
		return critpath.Loop
	}
	return critpath.Task
}

// name takes the handler of a site, if it is past more middleware than the one known.
func (r *request) name(at *site, depth int, waited bool) {
	if at.traits.Any(known.Footprint) {
		r.observer = true
	}
	if at.handler != nil && (depth > r.depth || (depth == r.depth && waited && !r.waited)) {
		r.handler, r.depth, r.waited = at.handler, depth, false
	}
	r.waited = r.waited || (waited && at.handler == r.handler)
}

// observe learns what it can about g's request from one of g's events.
func (a *analysis) observe(g *goroutine, at *site, kind exectrace.Kind) {
	a.identify(g, at)
	r := &g.request
	blocks, calls := kind == exectrace.GoBlock, kind == exectrace.SyscallBegin
	deliberate := kind != exectrace.GoStop && kind != exectrace.AssistBegin && kind != exectrace.SweepBegin
	owner, depth := g.serving(), at.depth
	switch {
	case owner != nil && owner != g:
		// A server that runs inside another names the request.
		if r = &owner.request; at.role == known.NoRole {
			return
		}
		r.stream, depth = r.stream || at.role == known.Streams, depth+fixedDepth/2
	case at.role == known.NoRole:
		if g.mayLoop() && at.entry == known.NoRole && a.named < enoughNamed {
			a.observeLoop(g, at, blocks, calls)
		}
	case at.role == known.Idle:
		if blocks || calls {
			a.idle(g, at, blocks)
		}
	case at.role == known.Aside || at.role == known.Hands:
		r.phase = noRequest
	case at.role < known.Replies:
		// After a reply the server itself may be caught at work, which is no sign of another request.
		if r.phase != replied || (!r.final && (deliberate || at.handler != nil)) {
			a.serve(g, at, blocks, calls)
		}
	case r.phase < candidate:
	case at.role == known.Replied:
		r.phase = confirmed
		a.endRequest(g)
	case kind == exectrace.GoUnblock || (calls && at.traits.Any(known.Write)):
		// The client has its reply as soon as the last write is made.
		r.phase, r.wroteAt, r.final = confirmed, 0, r.final || at.handler != nil
		a.endRequest(g)
	}
	if r.phase >= candidate && (at.handler != nil || at.traits.Any(known.Footprint)) {
		r.name(at, depth, deliberate)
	}
}

// serve handles an event inside a server's handler.
func (a *analysis) serve(g *goroutine, at *site, blocks, calls bool) {
	r := &g.request
	switch {
	case r.phase >= candidate && r.loop == nil:
		r.phase = confirmed
	case r.phase == replied || g.created:
		// It was in the buffer already: pipelined, or read with the handshake.
		a.begin(g, confirmed, at.server)
	default:
		a.begin(g, confirmed, at.server).clipped = true
		r.start = 0
	}
	switch at.role {
	case known.Streams:
		r.stream = true
	case known.Flushes, known.Writes:
		if calls && at.traits.Any(known.Write) {
			r.wroteAt = a.now
		}
		r.stream = r.stream || (at.role == known.Flushes && r.paused)
		r.flushed = r.flushed || at.role == known.Flushes
	default:
		r.paused = r.paused || (r.flushed && blocks && a.state(g).Activity != sched.Network && !at.traits.Any(known.Mutex|known.ReadsReply))
	}
}

// idle handles a connection that looks for its next request, with a system call or by blocking.
func (a *analysis) idle(g *goroutine, at *site, blocks bool) {
	r := &g.request
	if g.sent = false; r.phase == confirmed {
		a.endRequest(g)
	}
	switch {
	case blocks:
		r.phase = noRequest
	case r.phase == noRequest && !g.created && !g.served && g.wokeAt > 0:
		// It was idle when the trace began, where its stack could not be seen.
		a.beginAt(g, candidate, at.server, g.wokeAt)
	case r.phase != candidate:
		a.begin(g, candidate, at.server)
	}
}

// leaveIdle begins a request, if the wait that has ended was for one.
func (a *analysis) leaveIdle(w wake) {
	switch g := w.sleeper; {
	case w.by.role == known.Hands: // where it waited is not known, if that was before the trace
		a.begin(g, confirmed, w.by.server).final = true
	case g.at.role != known.Idle:
		a.leaveLoopWait(w)
	case w.on == sched.OnNetwork:
		a.begin(g, candidate, g.at.server)
	default: // nothing but a request wakes a server's worker
		a.begin(g, confirmed, g.at.server).final = true
	}
}

func (a *analysis) beginEntryRequest(g *goroutine, entry *site) {
	if entry.entry == known.Connection {
		a.begin(g, candidate, entry.server)
	} else {
		a.begin(g, confirmed, entry.server).final = true
	}
}

// begin starts a request now. It has no server if it is a task or a region.
func (a *analysis) begin(g *goroutine, phase phase, server *known.Server) *request {
	a.settle(g)
	g.path, g.limit = g.path[:0], shortPath
	return a.beginAt(g, phase, server, a.now)
}

// beginAt starts a request at a moment that g's path already covers.
func (a *analysis) beginAt(g *goroutine, phase phase, server *known.Server, start time.Duration) *request {
	a.serial++
	r := &g.request
	*r = request{}
	r.phase, r.server, r.serial, r.start, r.handler = phase, server, a.serial, start, a.unnamed
	g.owner, g.served, g.label, g.branches = nil, true, nil, g.branches[:0]
	return r
}

// fix gives a request a handler that no stack will change.
func (r *request) fix(h *handler) { r.handler, r.depth, r.waited = h, fixedDepth, true }

// endRequest ends g's request: at the last write of its reply if there was one, and otherwise now.
func (a *analysis) endRequest(g *goroutine) {
	r := &g.request
	if r.phase != confirmed {
		r.phase = noRequest
		return
	}
	a.settle(g)
	if r.phase = replied; r.server == nil {
		r.phase = noRequest
	}
	if r.observer || r.clipped {
		return
	}
	if r.server != nil {
		a.named++
	}
	end := a.now
	if r.wroteAt > 0 {
		end = r.wroteAt
	}
	a.offer(g, end)
}

// front returns the goroutine of the request that g works for, if that request came from a
// client. A loop's unit of work did if it came over the network, in a program with no named server.
func (a *analysis) front(g *goroutine) *goroutine {
	if owner := g.serving(); owner != nil && (owner.request.loop == nil || (owner.request.loop.network && owner.request.loop.recurs && a.named == 0 && owner.writes)) {
		return owner
	}
	return nil
}

// peer returns the goroutine of the request that g works for, if that is a client's, or of the same loop as other's.
func (a *analysis) peer(g, other *goroutine) *goroutine {
	if mine, theirs := other.serving(), g.serving(); mine != nil && theirs != nil && mine.request.loop == theirs.request.loop {
		return theirs
	}
	return a.front(g)
}
