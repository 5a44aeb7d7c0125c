package socket

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
)

// portable is a Network with a reading and a writing goroutine for each connection.
type portable struct {
	ctx    context.Context
	cancel context.CancelFunc
	news   *exchange.Mailbox[news]
}

type news struct {
	conn *portableConn
	data []byte
	err  error
}

func newPortable() Network {
	ctx, cancel := context.WithCancel(context.Background())
	return &portable{ctx: ctx, cancel: cancel, news: exchange.NewMailbox[news]()}
}

func (p *portable) Close() { p.cancel() }

func (p *portable) Dial(to Address, handler Handler) Conn {
	c := &portableConn{network: p, handler: handler, wake: make(chan struct{}, 1), handled: make(chan struct{}, 1)}
	c.ctx, c.cancel = context.WithCancel(p.ctx)
	go func() { p.news.Put(c.ctx, news{conn: c, err: c.read(to)}) }()
	return c
}

func (p *portable) Wait(until time.Duration) {
	p.news.Take(until, func(n news) {
		switch c := n.conn; {
		case c.ctx.Err() != nil:
		case n.err != nil:
			c.Close()
			c.handler.Closed(n.err)
		default:
			c.handler.Received(n.data)
			c.handled <- struct{}{}
		}
	})
}

type portableConn struct {
	network     *portable
	handler     Handler
	ctx         context.Context
	cancel      context.CancelFunc
	established atomic.Bool
	wake        chan struct{} // the queue has something
	handled     chan struct{} // the read buffer is free again

	mu     sync.Mutex
	queue  net.Buffers
	queued int
}

// read connects, and passes on what arrives until there is an error.
func (c *portableConn) read(to Address) error {
	protocol := "tcp"
	if to.UDP {
		protocol = "udp"
	}
	conn, err := new(net.Dialer).DialContext(c.ctx, protocol, to.String())
	if err != nil {
		return err
	}
	if udp, ok := conn.(*net.UDPConn); ok {
		_ = udp.SetReadBuffer(receiveBuffer)
	}
	context.AfterFunc(c.ctx, func() { _ = conn.Close() })
	c.established.Store(true)
	go c.write(conn)

	buffer := make([]byte, 16<<10)
	for {
		n, err := conn.Read(buffer)
		if err != nil {
			return err
		}
		c.network.news.Put(c.ctx, news{conn: c, data: buffer[:n]})
		select {
		case <-c.handled:
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
}

func (c *portableConn) write(conn net.Conn) {
	for {
		select {
		case <-c.wake:
		case <-c.ctx.Done():
			return
		}
		c.mu.Lock()
		queue := c.queue
		c.queue, c.queued = nil, 0
		c.mu.Unlock()
		for _, data := range queue {
			if _, err := conn.Write(data); err != nil {
				if _, udp := conn.(*net.UDPConn); udp { // a stream's reader finds out, after what is left to read
					c.network.news.Put(c.ctx, news{conn: c, err: err})
				}
				return
			}
		}
	}
}

func (c *portableConn) Write(data []byte) {
	c.mu.Lock()
	c.queue = append(c.queue, append([]byte(nil), data...))
	c.queued += len(data)
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *portableConn) Queued() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queued
}

func (c *portableConn) Dropped() int      { return 0 }
func (c *portableConn) Established() bool { return c.established.Load() }
func (c *portableConn) Close()            { c.cancel() }
