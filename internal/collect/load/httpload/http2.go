package httpload

import (
	"math"
	"slices"
	"time"
)

// unlimited is a server's limit on streams until it states one.
const unlimited = math.MaxInt32

// An http2Pool shares connections among calls. It opens another when all are at
// the server's limit on streams, or to replace one that the server is closing.
type http2Pool struct {
	client  *client
	limit   int
	spread  int // up to this many for a server, a connection is opened rather than shared
	all     map[*http2Conn]struct{}
	retired int          // those that only finish their streams, and so leave their place to another
	unsent  []*http2Conn // those with something to write
}

func (p *http2Pool) hasRoom(to *server, m *message) bool {
	if !m.last && p.shared(to) != nil {
		return true
	}
	// More connections would not help with a server that takes no streams, or does not read.
	if slices.ContainsFunc(to.open, func(c *http2Conn) bool { return c.streamLimit == 0 || c.clogged() }) {
		return false
	}
	return !p.full() || p.idle() != nil
}

func (p *http2Pool) full() bool { return len(p.all)-p.retired >= p.limit }

// shared returns the next connection in turn that has room, or nil.
func (p *http2Pool) shared(to *server) *http2Conn {
	for range to.open {
		if to.turn >= len(to.open) {
			to.turn = 0
		}
		if c := to.open[to.turn]; c.calls() < c.streamLimit && !c.clogged() {
			return c
		}
		to.turn++
	}
	return nil
}

// idle returns a connection that could give up its place, or nil.
func (p *http2Pool) idle() *http2Conn {
	for c := range p.all {
		if c.calls() == 0 {
			return c
		}
	}
	return nil
}

func (p *http2Pool) start(to *server, k *call) {
	c := p.shared(to)
	to.turn++
	if c == nil || k.message.last || c.calls() > 0 && len(to.open) < p.spread && !p.full() {
		if p.full() {
			p.idle().close()
		}
		c = newHTTP2Conn(p, to)
		p.all[c] = struct{}{}
		if c.closing = k.message.last; !c.closing {
			to.open = append(to.open, c)
		}
	}
	c.add(k)
}

// flush writes what each connection has gathered since the last wait, in one
// system call. It reports whether some must wait for their sockets.
func (p *http2Pool) flush() (stalled bool) {
	p.unsent = slices.DeleteFunc(p.unsent, (*http2Conn).flush)
	return len(p.unsent) > 0
}

func (p *http2Pool) expire(sentBefore time.Duration) {
	for c := range p.all {
		c.expire(sentBefore)
	}
}
