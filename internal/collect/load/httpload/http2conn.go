package httpload

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const (
	// The protocol's initial values. Frames never grow beyond theirs.
	maxFrame      = 16 << 10
	initialWindow = 65535
	headerTable   = 4096

	// receiveWindow never holds a server back: replies are dropped as they arrive.
	receiveWindow = 1 << 30
	// maxUnsent bounds the bodies that wait in memory for one socket.
	maxUnsent = 256 << 10
	// maxQueued bounds all that does, when the server has stopped reading.
	maxQueued = 4 << 20
)

// An http2Conn is one connection. Writes to its framer go to memory, and cannot fail.
type http2Conn struct {
	pool   *http2Pool
	server *server
	conn   socket.Conn
	framer *http2.Framer

	greeted bool    // the server's settings have come
	early   []*call // wait for that, so that its limit on streams is never passed
	streams map[uint32]*call
	nextID  uint32
	closing bool // it takes no more calls, and closes after its last
	retired bool // the pool no longer counts it
	closed  bool

	streamLimit  int
	streamWindow int64   // with which a stream starts
	window       int64   // what the connection may still send
	uploads      []*call // whose bodies are not all written, oldest first
	out          bytes.Buffer
	listed       bool // in the pool's unsent
	encoder      *hpack.Encoder
	block        bytes.Buffer
	encoded      []hpack.HeaderField // what block holds, if it can serve again

	reader http2Reader
}

// A stream is a call's state on an HTTP/2 connection.
type stream struct {
	id       uint32
	window   int64
	body     []byte // what is left to send
	received int    // since its window was last opened

	status    int // 0 until the final headers
	location  string
	length    int64 // of Content-Length, or -1
	bodyBytes int64
	grpc      grpcReply
}

func newHTTP2Conn(pool *http2Pool, to *server) *http2Conn {
	c := &http2Conn{
		pool: pool, server: to, streams: map[uint32]*call{}, nextID: 1,
		streamLimit: max(to.streamLimit, 1), streamWindow: initialWindow, window: initialWindow,
	}
	c.framer, c.encoder = http2.NewFramer(&c.out, &c.reader.frame), hpack.NewEncoder(&c.block)
	c.framer.SetReuseFrames()
	c.reader.decoder = hpack.NewDecoder(headerTable, c.onField)
	c.reader.decoder.SetMaxStringLength(maxHead)
	c.conn = pool.client.dial(to, c)
	c.out.WriteString(http2.ClientPreface)
	_ = c.write().WriteSettings(http2.Setting{ID: http2.SettingEnablePush}, http2.Setting{ID: http2.SettingInitialWindowSize, Val: receiveWindow})
	_ = c.write().WriteWindowUpdate(0, receiveWindow-initialWindow)
	return c
}

func (c *http2Conn) calls() int    { return len(c.streams) + len(c.early) }
func (c *http2Conn) clogged() bool { return c.conn.Queued() > maxQueued }

// write returns the framer, and has the connection flushed before the next wait.
func (c *http2Conn) write() *http2.Framer {
	if !c.listed {
		c.listed, c.pool.unsent = true, append(c.pool.unsent, c)
	}
	return c.framer
}

// add starts a call, for which there must be room.
func (c *http2Conn) add(k *call) {
	if !c.greeted {
		c.early = append(c.early, k)
		return
	}
	k.sent, k.stream = true, stream{id: c.nextID, window: c.streamWindow, body: k.message.body, length: -1}
	c.streams[c.nextID] = k
	c.writeHeaders(k)
	if len(k.stream.body) > 0 && (len(c.uploads) > 0 || !c.upload(&k.stream)) {
		c.uploads = append(c.uploads, k)
	}
	if c.nextID += 2; c.nextID > math.MaxInt32 {
		c.retire()
	}
}

// encode returns a header block. One that only refers to the table, with a byte
// for each field, has not changed the table, and so serves again for the same fields.
func (c *http2Conn) encode(fields []hpack.HeaderField) []byte {
	if !slices.Equal(fields, c.encoded) {
		c.block.Reset()
		for _, field := range fields {
			_ = c.encoder.WriteField(field)
		}
		if c.encoded = c.encoded[:0]; c.block.Len() == len(fields) {
			c.encoded = append(c.encoded, fields...)
		}
	}
	return c.block.Bytes()
}

func (c *http2Conn) writeHeaders(k *call) {
	block := c.encode(k.message.fields)
	n := min(len(block), maxFrame)
	_ = c.write().WriteHeaders(http2.HeadersFrameParam{
		StreamID: k.stream.id, BlockFragment: block[:n], EndHeaders: n == len(block), EndStream: len(k.stream.body) == 0,
	})
	for block = block[n:]; len(block) > 0; block = block[n:] {
		n = min(len(block), maxFrame)
		_ = c.write().WriteContinuation(k.stream.id, n == len(block), block[:n])
	}
}

// upload writes as much of a body as flow control and memory allow, and reports whether that was all.
func (c *http2Conn) upload(s *stream) bool {
	for len(s.body) > 0 {
		n := min(int64(len(s.body)), maxFrame, s.window, c.window)
		if n <= 0 || c.out.Len()+c.conn.Queued() >= maxUnsent {
			return false
		}
		_ = c.write().WriteData(s.id, n == int64(len(s.body)), s.body[:n])
		s.body, s.window, c.window = s.body[n:], s.window-n, c.window-n
	}
	return true
}

// flush hands the socket all that may go. It returns false if bodies wait for
// the socket to drain, which no frame will announce.
func (c *http2Conn) flush() bool {
	for !c.closed {
		c.uploads = slices.DeleteFunc(c.uploads, func(k *call) bool { return c.upload(&k.stream) })
		filled := len(c.uploads) > 0 && c.out.Len()+c.conn.Queued() >= maxUnsent
		if c.out.Len() > 0 {
			c.conn.Write(c.out.Bytes())
			c.out.Reset()
		}
		if !filled {
			break
		} else if c.conn.Queued() > 0 {
			return false
		}
	}
	c.listed = false
	return true
}

// remove takes a call off the connection. With cancel, the server is told to drop it.
func (c *http2Conn) remove(k *call, cancel bool) {
	delete(c.streams, k.stream.id)
	if len(k.stream.body) > 0 {
		c.uploads = slices.DeleteFunc(c.uploads, func(other *call) bool { return other == k })
	}
	if cancel {
		_ = c.write().WriteRSTStream(k.stream.id, http2.ErrCodeCancel)
	}
	if c.reader.call == k {
		c.reader.call = nil
	}
}

func (c *http2Conn) fail(k *call, cause loadresult.Cause, cancel bool) {
	c.remove(k, cancel)
	c.finish(k, loadresult.Outcome{Failure: cause, Bytes: k.stream.bodyBytes})
}

// finish counts the messages of a streaming call however it ends: many streams never do.
func (c *http2Conn) finish(k *call, outcome loadresult.Outcome) {
	if r := &k.stream.grpc; k.message.streams && r.messages > 0 {
		outcome.Messages, outcome.FirstMessage = r.messages, r.first-k.request.Due
	}
	c.pool.client.finish(k, outcome)
}

// inOrder returns the calls that have streams, oldest first.
func (c *http2Conn) inOrder() []*call {
	return slices.SortedFunc(maps.Values(c.streams), func(a, b *call) int { return int(a.stream.id) - int(b.stream.id) })
}

func (c *http2Conn) expire(sentBefore time.Duration) {
	c.early = c.pool.client.expire(c.early, sentBefore, loadresult.ConnectTimeout)
	for _, k := range c.streams {
		if k.request.Sent >= sentBefore {
			continue
		}
		if k.stream.status != 0 {
			c.fail(k, loadresult.BodyTimeout, true)
		} else {
			c.fail(k, loadresult.Timeout, true)
		}
	}
	if c.calls() == 0 && (c.closing || !c.greeted || c.streamLimit == 0 || c.clogged()) {
		c.close()
	}
}

// retire sends no more calls this way, and lets another connection take its place.
func (c *http2Conn) retire() {
	if !c.closing {
		c.closing, c.retired = true, true
		c.pool.retired++
		c.server.open = slices.DeleteFunc(c.server.open, func(other *http2Conn) bool { return other == c })
	}
}

func (c *http2Conn) Closed(err error) {
	for _, k := range c.streams {
		if errors.Is(err, io.EOF) && k.stream.status != 0 {
			c.fail(k, loadresult.CutShort, false)
		}
	}
	c.abort(exchange.CauseOf(err))
}

// abort ends the connection, and every call on it.
func (c *http2Conn) abort(cause loadresult.Cause) {
	c.close()
	for _, k := range c.streams {
		c.fail(k, cause, false)
	}
	for _, k := range c.early {
		c.pool.client.fail(k, cause)
	}
	c.early = nil
}

func (c *http2Conn) close() {
	if c.closed {
		return
	}
	c.retire()
	if c.closed = true; c.retired {
		c.pool.retired--
	}
	delete(c.pool.all, c)
	_ = c.framer.WriteGoAway(0, http2.ErrCodeNo, nil)
	c.conn.Write(c.out.Bytes())
	c.conn.Close()
}
