package httpload

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// An http1Pool gives each call a connection to itself. It never sends a request twice.
type http1Pool struct {
	client  *client
	limit   int
	all     map[*http1Conn]struct{}
	busy    int
	opening []*http1Conn // those that were last seen in their TLS handshake
}

// maxHandshakes keeps a stall from feeding on itself. Without it every late request
// starts a handshake, whose CPU time at both ends makes more requests late.
const maxHandshakes = 32

func (p *http1Pool) hasRoom() bool {
	if len(p.opening) >= maxHandshakes {
		p.opening = slices.DeleteFunc(p.opening, func(c *http1Conn) bool { return c.call == nil || c.conn.Established() })
	}
	someIdle := len(p.all) > p.busy
	return p.busy < p.limit && (someIdle || len(p.opening) < maxHandshakes)
}

func (p *http1Pool) start(to *server, k *call) {
	m, c := k.message, p.take(to)
	// Without keep-alive, the handshakes are the load that was asked for.
	if to.tls != nil && !m.last && !c.conn.Established() {
		p.opening = append(p.opening, c)
	}
	p.busy++
	k.sent = true
	c.call, c.reply = k, reply{bodiless: m.bodiless, follows: p.client.options.FollowRedirects}
	c.conn.Write(m.head)
	if len(m.body) > smallBody {
		c.conn.Write(m.body)
	}
}

func (p *http1Pool) take(to *server) *http1Conn {
	if n := len(to.idle); n > 0 {
		c := to.idle[n-1]
		to.idle = to.idle[:n-1]
		return c
	}
	for _, other := range p.client.servers {
		if len(p.all) >= p.limit && len(other.idle) > 0 {
			other.idle[0].discard()
		}
	}
	c := &http1Conn{pool: p, server: to}
	c.conn = p.client.dial(to, c)
	p.all[c] = struct{}{}
	return c
}

func (p *http1Pool) expire(sentBefore time.Duration) {
	for c := range p.all {
		switch {
		case c.call == nil || c.call.request.Sent >= sentBefore:
		case c.reply.started:
			c.fail(loadresult.BodyTimeout)
		case c.conn.Established():
			c.fail(loadresult.Timeout)
		default:
			c.fail(loadresult.ConnectTimeout)
		}
	}
}

type http1Conn struct {
	pool   *http1Pool
	server *server
	conn   socket.Conn
	call   *call // nil while it is idle
	reply  reply
}

func (c *http1Conn) Received(data []byte) {
	if c.call == nil { // such as the 408 with which some servers close an idle connection
		c.discard()
		return
	}
	rest, err := c.reply.feed(data)
	if err != nil {
		c.fail(loadresult.Malformed)
	} else if c.reply.state == complete {
		c.succeed(c.reply.keepAlive && len(rest) == 0 && !c.call.message.last && c.conn.Queued() == 0)
	}
}

func (c *http1Conn) Closed(err error) {
	switch {
	case c.call == nil:
		c.discard()
	case errors.Is(err, io.EOF) && c.reply.state == inBodyUntilClose:
		c.succeed(false)
	case errors.Is(err, io.EOF) && c.reply.started:
		c.fail(loadresult.CutShort)
	default:
		c.fail(exchange.CauseOf(err))
	}
}

func (c *http1Conn) succeed(reuse bool) {
	if reuse {
		c.server.idle = append(c.server.idle, c)
	} else {
		c.discard()
	}
	c.pool.client.answered(c.release(), c.reply.status, c.reply.location, c.reply.bodyBytes)
}

func (c *http1Conn) fail(cause loadresult.Cause) {
	c.discard()
	c.pool.client.finish(c.release(), loadresult.Outcome{Failure: cause, Bytes: c.reply.bodyBytes})
}

func (c *http1Conn) release() (k *call) {
	k, c.call = c.call, nil
	c.pool.busy--
	return k
}

func (c *http1Conn) discard() {
	c.conn.Close()
	delete(c.pool.all, c)
	if c.call == nil {
		c.server.idle = slices.DeleteFunc(c.server.idle, func(other *http1Conn) bool { return other == c })
	}
}
