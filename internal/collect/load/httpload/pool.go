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

// A pool is the HTTP/1.1 client. It never sends a request twice.
type pool struct {
	network  socket.Network
	origins  []origin
	messages []message
	sink     exchange.Sink
	limit    int
	all      map[*connection]struct{}
	idle     [][]*connection // for each origin a stack, so that a fast server sees few connections in use
	busy     int
	opening  []*connection // those that were last seen in their TLS handshake
}

// maxHandshakes keeps a stall from feeding on itself. Without it every late request
// starts a handshake, whose CPU time at both ends makes more requests late.
const maxHandshakes = 32

func newPool(origins []origin, messages []message, limit int, sink exchange.Sink) (exchange.Client, error) {
	network, err := socket.New()
	if err != nil {
		return nil, err
	}
	return &pool{
		network: network, origins: origins, messages: messages, sink: sink, limit: limit,
		all: map[*connection]struct{}{}, idle: make([][]*connection, len(origins)),
	}, nil
}

func (p *pool) Ready() bool {
	if len(p.opening) >= maxHandshakes {
		p.opening = slices.DeleteFunc(p.opening, func(c *connection) bool { return !c.busy || c.conn.Established() })
	}
	someIdle := len(p.all) > p.busy
	return p.busy < p.limit && (someIdle || len(p.opening) < maxHandshakes)
}

func (p *pool) Wait(until time.Duration) { p.network.Wait(until) }

func (p *pool) Send(request exchange.Request) {
	m := &p.messages[request.Target]
	c := p.take(m.origin)
	// Without keep-alive, the handshakes are the load that was asked for.
	if p.origins[m.origin].tls != nil && !m.last && !c.conn.Established() {
		p.opening = append(p.opening, c)
	}
	p.busy++
	c.busy, c.request, c.reply = true, request, reply{bodiless: m.bodiless}
	c.conn.Write(m.head)
	if len(m.body) > 0 {
		c.conn.Write(m.body)
	}
}

func (p *pool) take(origin int) *connection {
	if idle := p.idle[origin]; len(idle) > 0 {
		p.idle[origin] = idle[:len(idle)-1]
		return idle[len(idle)-1]
	}
	for _, idle := range p.idle {
		if len(p.all) >= p.limit && len(idle) > 0 {
			idle[0].discard()
		}
	}
	c := &connection{pool: p, origin: origin}
	if to := p.origins[origin]; to.tls != nil {
		c.conn = socket.DialTLS(p.network, to.address, to.tls, c)
	} else {
		c.conn = p.network.Dial(to.address, c)
	}
	p.all[c] = struct{}{}
	p.sink.Note(exchange.Dialled)
	return c
}

func (p *pool) Expire(sentBefore time.Duration) {
	for c := range p.all {
		switch {
		case !c.busy || c.request.Sent >= sentBefore:
		case c.reply.started:
			c.fail(loadresult.BodyTimeout)
		case c.conn.Established():
			c.fail(loadresult.Timeout)
		default:
			c.fail(loadresult.ConnectTimeout)
		}
	}
}

func (p *pool) Close() {
	for c := range p.all {
		c.conn.Close()
	}
	p.network.Close()
}

type connection struct {
	pool    *pool
	conn    socket.Conn
	origin  int
	busy    bool
	request exchange.Request
	reply   reply
}

func (c *connection) Received(data []byte) {
	if !c.busy { // such as the 408 with which some servers close an idle connection
		c.discard()
		return
	}
	rest, err := c.reply.feed(data)
	if err != nil {
		c.fail(loadresult.Malformed)
	} else if c.reply.state == complete {
		c.succeed(c.reply.keepAlive && len(rest) == 0 && !c.pool.messages[c.request.Target].last && c.conn.Queued() == 0)
	}
}

func (c *connection) Closed(err error) {
	switch {
	case !c.busy:
		c.discard()
	case errors.Is(err, io.EOF) && c.reply.state == inBodyUntilClose:
		c.succeed(false)
	case errors.Is(err, io.EOF) && c.reply.started:
		c.fail(loadresult.CutShort)
	default:
		c.fail(exchange.CauseOf(err))
	}
}

func (c *connection) succeed(reuse bool) {
	if reuse {
		c.pool.idle[c.origin] = append(c.pool.idle[c.origin], c)
	} else {
		c.discard()
	}
	c.finish(loadresult.Outcome{Status: loadresult.HTTPStatus(c.reply.status)})
}

func (c *connection) fail(cause loadresult.Cause) {
	c.discard()
	c.finish(loadresult.Outcome{Failure: cause})
}

func (c *connection) finish(outcome loadresult.Outcome) {
	c.busy = false
	c.pool.busy--
	outcome.Bytes = c.reply.bodyBytes
	c.pool.sink.Done(c.request, outcome)
}

func (c *connection) discard() {
	c.conn.Close()
	delete(c.pool.all, c)
	if !c.busy {
		c.pool.idle[c.origin] = slices.DeleteFunc(c.pool.idle[c.origin], func(other *connection) bool { return other == c })
	}
}
