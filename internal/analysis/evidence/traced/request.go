package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A phase is how far a goroutine is through a request.
type phase uint8

const (
	noRequest phase = iota
	replied         // the request is over, and the connection not yet idle
	// From here on, time counts towards the request.
	candidate // the connection woke, but perhaps only to be closed
	confirmed
)

// A request is the one that a goroutine is serving.
type request struct {
	phase    phase
	protocol Protocol
	observer bool // it is lagwhy's, to pprof
	clipped  bool // it began before the trace
	waited   bool // its handler was named by something that it did, not by chance
	serial   uint64
	task     uint64
	start    int64
	handler  *handler
	depth    int
	time     Breakdown
	spans    []Span
}

// maxSpans bounds a request's story. Past it, time joins an earlier span of the same cause.
const maxSpans = 64

func (r *request) add(cause *Cause, from, to int64) {
	d := time.Duration(to - from)
	r.time[cause.Activity] += d
	if len(r.spans) >= maxSpans {
		for i := len(r.spans) - 1; i >= 0; i-- {
			if s := &r.spans[i]; s.Cause == cause && (s.Duration == 0) == (d == 0) {
				s.Duration += d
				s.Count++
				return
			}
		}
		if len(r.spans) >= 4*maxSpans {
			return
		}
	}
	r.spans = append(r.spans, Span{Start: time.Duration(from), Duration: d, Cause: cause, Count: 1})
}

func (r *request) name(at *site, waited bool) {
	if at.traits.Any(known.Footprint) {
		r.observer = true
	}
	if at.depth > r.depth {
		r.handler, r.depth, r.waited = at.handler, at.depth, false
	}
	r.waited = r.waited || (waited && at.handler == r.handler)
}

// A stage is where in a server's loop a stack is.
type stage uint8

const (
	outside     stage = iota
	handshake         // of TLS, before any request
	httpIdle          // reading the next request
	httpBegun         // it has been parsed
	httpHandler       // serving it
	httpReplying
	httpReplied
	dnsIdle
	dnsHandler
	grpcIdle // a stream worker between requests
	grpcHandler
)

func stageOf(t known.Traits) stage {
	switch {
	case t.Any(known.HTTP1Handler):
		if t.Any(known.HTTP2Request) {
			return outside
		}
		return httpHandler
	case t.Any(known.HTTP1Finish) && t.Any(known.HTTP1Abort):
		return httpReplied
	case t.Any(known.HTTP1Finish):
		return httpReplying
	case t.Any(known.HTTP1Conn) && t.Any(known.Handshake):
		return handshake
	case t.Any(known.HTTP1Conn) && t.Any(known.HTTP1Begins):
		return httpBegun
	case t.Any(known.HTTP1Conn) && t.Any(known.HTTP1Read) && !t.Any(known.HTTP2Conn):
		return httpIdle
	case t.Any(known.DNSConn) && t.Any(known.DNSRead):
		return dnsIdle
	case t.Any(known.DNSConn) && t.Any(known.DNSHandler):
		return dnsHandler
	case t.Any(known.GRPCWorker) && t.Any(known.GRPCRequest):
		return grpcHandler
	case t.Any(known.GRPCWorker) && t.Any(known.ChanReceive):
		return grpcIdle
	}
	return outside
}

// observe learns what it can about g's request from one of g's events.
func (a *analysis) observe(g *goroutine, at *site, kind exectrace.Kind) {
	a.identify(g, at)
	r := &g.request
	blocks, calls := kind == exectrace.GoBlock, kind == exectrace.SyscallBegin
	switch at.stage {
	case outside:
	case handshake:
		r.phase = noRequest
	case httpIdle, dnsIdle, grpcIdle:
		if blocks || calls {
			a.idle(g, at, blocks)
		}
	case httpBegun, httpHandler:
		a.confirm(g, HTTP1)
	case dnsHandler:
		a.confirm(g, DNS)
	case grpcHandler:
		a.confirm(g, GRPC)
	case httpReplying, httpReplied:
		// The client has its reply as soon as the last write is made.
		if r.phase >= candidate && (calls || at.stage == httpReplied) {
			r.phase = confirmed
			a.endRequest(g)
		}
	}
	if r.phase >= candidate && (at.handler != nil || at.traits.Any(known.Footprint)) {
		r.name(at, kind != exectrace.GoStop && kind != exectrace.AssistBegin && kind != exectrace.SweepBegin)
	}
}

// idle handles a connection that looks for its next request, with a system call or by blocking.
func (a *analysis) idle(g *goroutine, at *site, blocks bool) {
	r := &g.request
	if r.phase == confirmed {
		a.endRequest(g)
	}
	switch {
	case blocks:
		r.phase = noRequest
	case r.phase == noRequest && g.wokeAt > 0 && g.wokeAt >= g.runningAt-int64(time.Second) && !g.created && r.serial == 0:
		// It was idle when the trace began, where its stack could not be seen.
		a.beginRequest(g, candidate, at.stage.protocol(), g.wokeAt)
		r.add(a.plain(Processor, a.nowhere), g.wokeAt, max(g.runningAt, g.wokeAt))
	case r.phase != candidate:
		a.beginRequest(g, candidate, at.stage.protocol(), a.now)
	}
}

func (s stage) protocol() Protocol {
	if s == dnsIdle {
		return DNS
	}
	return HTTP1
}

func (a *analysis) wakeFromIdle(g *goroutine) {
	switch s := g.at.stage; s {
	case httpIdle, dnsIdle:
		a.beginRequest(g, candidate, s.protocol(), a.now)
	case grpcIdle: // nothing but a request wakes a worker
		a.beginRequest(g, confirmed, GRPC, a.now)
	}
}

func (a *analysis) confirm(g *goroutine, protocol Protocol) {
	switch r := &g.request; {
	case r.phase >= candidate:
		r.phase = confirmed
	case r.phase == replied || g.created:
		// It was in the buffer already: pipelined, or read with the handshake.
		a.settle(g)
		a.beginRequest(g, confirmed, protocol, a.now)
	default:
		a.beginRequest(g, confirmed, protocol, 0)
		r.clipped = true
	}
}

func (a *analysis) beginGoroutineRequest(g *goroutine, entry *site) {
	switch t := entry.traits; {
	case !t.Any(known.HTTP1Conn | known.HTTP2Request | known.GRPCRequest | known.DNSRequest | known.DNSConn):
	case t.Any(known.HTTP1Conn):
		a.beginRequest(g, candidate, HTTP1, a.now)
	case t.Any(known.DNSConn):
		a.beginRequest(g, candidate, DNS, a.now)
	case t.Any(known.HTTP2Request):
		a.beginRequest(g, confirmed, HTTP2, a.now)
	case t.Any(known.GRPCRequest):
		a.beginRequest(g, confirmed, GRPC, a.now)
	default:
		a.beginRequest(g, confirmed, DNS, a.now)
	}
}

func (a *analysis) beginRequest(g *goroutine, phase phase, protocol Protocol, start int64) {
	a.serial++
	g.request = request{phase: phase, protocol: protocol, serial: a.serial, start: start, handler: a.unnamed, spans: g.request.spans[:0]}
	g.owner = nil
}

func (a *analysis) endRequest(g *goroutine) {
	r := &g.request
	if r.phase != confirmed {
		r.phase = noRequest
		return
	}
	a.settle(g)
	r.phase = replied
	if r.protocol == Task {
		r.phase = noRequest
	}
	if !r.observer && !r.clipped {
		a.keeper.offer(g, a.now)
	}
}

// story returns the request as it stands at the time end. It shares the request's spans.
func (g *goroutine) story(end int64) Request {
	r := &g.request
	story := Request{
		Handler: r.handler.function, Protocol: r.protocol, Goroutine: g.id, Weight: 1,
		Start: time.Duration(r.start), Latency: time.Duration(end - r.start), Time: r.time, Spans: r.spans,
	}
	story.Time[Running] += max(story.Latency-story.Time.Total(), 0)
	return story
}
