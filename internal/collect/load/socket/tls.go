package socket

import (
	"crypto/tls"
	"io"
	"iter"
	"net"
)

// DialTLS is Network.Dial with TLS on top. The connection must be closed by
// itself: closing the network does not release it.
func DialTLS(network Network, to Address, config *tls.Config, handler Handler) Conn {
	c := &tlsConn{handler: handler}
	c.raw = network.Dial(to, c)
	c.wire = &wire{raw: c.raw}
	c.tls = tls.Client(c.wire, config)
	c.next, c.stop = iter.Pull2(c.decrypt)
	_, _, _ = c.next() // writes the hello, and then waits for input
	return c
}

// A tlsConn runs crypto/tls, which expects to block, as a coroutine of the
// network's goroutine.
type tlsConn struct {
	raw         Conn
	wire        *wire
	tls         *tls.Conn
	handler     Handler
	next        func() ([]byte, error, bool)
	stop        func()
	early       []byte // written before the handshake ended
	established bool
	closed      bool
}

// decrypt yields plain text, nothing when it needs more input, or a final error.
func (c *tlsConn) decrypt(yield func([]byte, error) bool) {
	c.wire.starved = func() bool { return yield(nil, nil) }
	err := c.tls.Handshake()
	if err == nil {
		c.established = true
		c.Write(c.early)
		c.early = nil
	}
	buffer := make([]byte, 4<<10)
	for err == nil {
		var n int
		if n, err = c.tls.Read(buffer); n > 0 && !yield(buffer[:n], nil) {
			return
		}
	}
	if !c.closed {
		yield(nil, err)
	}
}

func (c *tlsConn) Received(data []byte) {
	c.wire.input = data
	for !c.closed {
		plain, err, _ := c.next()
		switch {
		case err != nil:
			c.Closed(err)
		case plain == nil:
			return
		default:
			c.handler.Received(plain)
		}
	}
}

func (c *tlsConn) Closed(err error) {
	c.Close()
	c.handler.Closed(err)
}

func (c *tlsConn) Write(data []byte) {
	if !c.established {
		c.early = append(c.early, data...)
		return
	}
	_, _ = c.tls.Write(data) // the raw connection reports failure
}

func (c *tlsConn) Queued() int       { return len(c.early) + c.raw.Queued() }
func (c *tlsConn) Dropped() int      { return 0 }
func (c *tlsConn) Established() bool { return c.established }

func (c *tlsConn) Close() {
	c.closed = true
	c.stop()
	c.raw.Close()
}

// A wire is what crypto/tls takes for the network. It is only read and written.
type wire struct {
	net.Conn
	raw     Conn
	input   []byte
	starved func() (resumed bool)
}

func (w *wire) Read(buffer []byte) (int, error) {
	for len(w.input) == 0 {
		if !w.starved() {
			return 0, io.ErrClosedPipe
		}
	}
	n := copy(buffer, w.input)
	w.input = w.input[n:]
	return n, nil
}

func (w *wire) Write(data []byte) (int, error) {
	w.raw.Write(data)
	return len(data), nil
}
