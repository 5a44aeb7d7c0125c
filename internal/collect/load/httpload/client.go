package httpload

import (
	"context"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// A client is one thread's requests. Its two pools carry them, and hand each
// back through answered, fail or again.
type client struct {
	*service
	network socket.Network
	sink    exchange.Sink
	servers []*server // those of the service's origins, and then those that redirects led to
	http1   http1Pool
	http2   http2Pool

	calls, maxCalls int
	waiting         []*call // were taken on, and need room again; they go before any new request
	spare           []*call

	ctx     context.Context // ends the lookups
	cancel  context.CancelFunc
	lookups map[string][]*call // by origin, those that wait for it to be found
	found   chan lookup
}

// A server is an origin, and one client's connections to it.
type server struct {
	origin
	idle []*http1Conn // a stack, so that a fast server sees few connections in use

	open        []*http2Conn // those that take new streams
	turn        int
	streamLimit int // as it last said
}

// A call is a request, from its send to its last reply.
type call struct {
	request   exchange.Request
	message   *message
	filled    *filled // holds the message, if that varies
	redirects int
	refusals  int
	sent      bool   // some of it has been on the wire
	stream    stream // in HTTP/2
}

// poll is the longest wait while there is work of which the network brings no news.
const poll = time.Millisecond

func (s *service) newClient(limits exchange.Limits, sink exchange.Sink) (exchange.Client, error) {
	network, err := socket.New()
	if err != nil {
		return nil, err
	}
	c := &client{
		service: s, network: network, sink: sink, maxCalls: max(s.inFlight, limits.Connections, limits.Clients),
		lookups: map[string][]*call{}, found: make(chan lookup, maxLookups),
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.http1 = http1Pool{client: c, limit: limits.Connections, all: map[*http1Conn]struct{}{}}
	c.http2 = http2Pool{client: c, limit: limits.Connections, all: map[*http2Conn]struct{}{}}
	if limits.Spread {
		c.http2.spread = limits.Connections / len(s.origins)
	}
	for _, o := range s.origins {
		c.addServer(o)
	}
	return c, nil
}

func (c *client) addServer(o origin) {
	c.servers = append(c.servers, &server{origin: o, streamLimit: unlimited})
}

func (c *client) dial(to *server, handler socket.Handler) socket.Conn {
	c.sink.Note(exchange.Dialled)
	if to.tls != nil {
		return socket.DialTLS(c.network, to.address, to.tls, handler)
	}
	return c.network.Dial(to.address, handler)
}

func (c *client) Ready(target int) bool {
	return c.calls < c.maxCalls && len(c.waiting) == 0 && c.hasRoom(&c.messages[target])
}

func (c *client) hasRoom(m *message) bool {
	if to := c.servers[m.server]; to.http2 {
		return c.http2.hasRoom(to, m)
	}
	return c.http1.hasRoom()
}

func (c *client) Send(request exchange.Request) {
	if len(c.spare) == 0 {
		c.spare = append(c.spare, new(call))
	}
	k := c.spare[len(c.spare)-1]
	c.spare = c.spare[:len(c.spare)-1]
	*k = call{request: request, message: &c.messages[request.Target], filled: k.filled}
	c.calls++
	if pattern := k.message; pattern.varying != nil {
		if k.filled == nil {
			k.filled = new(filled)
		}
		if k.filled.fill(pattern, c.options.Values.Next(), c.servers[pattern.server].http2) != nil {
			c.fail(k, loadresult.BadValue)
			return
		}
		k.message = &k.filled.message
	}
	c.start(k)
}

func (c *client) start(k *call) {
	if to := c.servers[k.message.server]; to.http2 {
		c.http2.start(to, k)
	} else {
		c.http1.start(to, k)
	}
}

func (c *client) Wait(until time.Duration) {
	if stalled := c.http2.flush(); stalled || len(c.lookups) > 0 {
		until = min(until, exchange.Now()+poll)
	}
	c.network.Wait(until)
	for len(c.found) > 0 {
		c.arrive(<-c.found)
	}
	c.resume()
}

// resume starts the waiting calls for which there is room.
func (c *client) resume() {
	for len(c.waiting) > 0 && c.hasRoom(c.waiting[0].message) {
		k := c.waiting[0]
		c.waiting = c.waiting[1:]
		c.start(k)
	}
}

// again takes back a call that needs another connection, or another turn on one.
func (c *client) again(k *call) { c.waiting = append(c.waiting, k) }

// answered takes a whole reply. Its location is empty unless redirects are followed.
func (c *client) answered(k *call, status int, location string, bytes int64) {
	if location == "" || !c.follow(k, status, location) {
		c.finish(k, loadresult.Outcome{Status: loadresult.HTTPStatus(status), Bytes: bytes})
	}
}

func (c *client) fail(k *call, cause loadresult.Cause) {
	c.finish(k, loadresult.Outcome{Failure: cause})
}

func (c *client) finish(k *call, outcome loadresult.Outcome) {
	c.calls--
	c.spare = append(c.spare, k)
	c.sink.Done(k.request, outcome)
}

func (c *client) Expire(sentBefore time.Duration) {
	c.http1.expire(sentBefore)
	c.http2.expire(sentBefore)
	c.waiting = c.expire(c.waiting, sentBefore, loadresult.NoRoom)
	for name, calls := range c.lookups {
		c.lookups[name] = c.expire(calls, sentBefore, loadresult.ConnectTimeout)
	}
	c.resume()
}

// expire fails the calls that are too old, and returns the rest.
func (c *client) expire(calls []*call, sentBefore time.Duration, cause loadresult.Cause) []*call {
	return slices.DeleteFunc(calls, func(k *call) bool {
		if k.request.Sent >= sentBefore {
			return false
		}
		if k.sent && cause.Unsent() {
			c.fail(k, loadresult.Timeout)
		} else {
			c.fail(k, cause)
		}
		return true
	})
}

func (c *client) Close() {
	c.cancel()
	for conn := range c.http1.all {
		conn.conn.Close()
	}
	for conn := range c.http2.all {
		conn.close()
	}
	c.network.Close()
}
