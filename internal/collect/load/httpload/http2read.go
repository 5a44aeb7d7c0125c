package httpload

import (
	"bytes"
	"math"
	"strconv"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const (
	frameHeader = 9
	// maxRefusals is how often a request is sent again to a server that would not begin it.
	maxRefusals = 3
)

// An http2Reader is what a connection remembers between the pieces that arrive.
type http2Reader struct {
	partial  []byte       // of a frame
	frame    bytes.Reader // the framer expects to block, so it is given whole frames
	decoder  *hpack.Decoder
	received int // since the connection's window was last opened

	// Of the header block in progress.
	call       *call // nil if it has been given up
	status     int
	endsStream bool
	blockBytes int
}

func (c *http2Conn) Received(data []byte) {
	r := &c.reader
	if len(r.partial) > 0 {
		r.partial = append(r.partial, data...)
		data = r.partial
	}
	for len(data) >= frameHeader {
		size := frameHeader + (int(data[0])<<16 | int(data[1])<<8 | int(data[2]))
		if size <= frameHeader+maxFrame && size > len(data) {
			break
		}
		if size > frameHeader+maxFrame || !c.readFrame(data[:size]) {
			c.abort(loadresult.Malformed)
			return
		}
		data = data[size:]
	}
	r.partial = append(r.partial[:0], data...)
	if c.closing && c.calls() == 0 {
		c.close()
	} else if c.conn.Queued() > 2*maxQueued { // it asks for acknowledgements, and reads none
		c.abort(loadresult.Malformed)
	}
}

// readFrame acts on a whole frame, and reports whether the connection is still sound.
func (c *http2Conn) readFrame(data []byte) bool {
	c.reader.frame.Reset(data)
	frame, err := c.framer.ReadFrame()
	if err != nil || !c.greeted && frame.Header().Type != http2.FrameSettings {
		return false
	}
	switch f := frame.(type) {
	case *http2.HeadersFrame:
		r := &c.reader
		r.call, r.status, r.endsStream, r.blockBytes = c.streams[f.StreamID], 0, f.StreamEnded(), 0
		return c.onHeaders(f.HeaderBlockFragment(), f.HeadersEnded())
	case *http2.ContinuationFrame:
		return c.onHeaders(f.HeaderBlockFragment(), f.HeadersEnded())
	case *http2.DataFrame:
		c.onData(f)
	case *http2.SettingsFrame:
		return f.IsAck() || c.onSettings(f)
	case *http2.WindowUpdateFrame:
		return c.onWindowUpdate(f)
	case *http2.PingFrame:
		if !f.IsAck() {
			_ = c.write().WritePing(true, f.Data)
		}
	case *http2.RSTStreamFrame:
		if k := c.streams[f.StreamID]; k != nil && f.ErrCode == http2.ErrCodeRefusedStream {
			k.refusals++
			c.retry(k)
		} else if k != nil {
			c.fail(k, loadresult.StreamReset, false)
		}
	case *http2.GoAwayFrame:
		c.onGoAway(f)
	case *http2.PushPromiseFrame: // our settings forbid it
		return false
	}
	return true
}

// onHeaders decodes even the block of a stream that was given up, because the table is the connection's.
func (c *http2Conn) onHeaders(fragment []byte, last bool) bool {
	r := &c.reader
	r.blockBytes += frameHeader + len(fragment)
	if _, err := r.decoder.Write(fragment); err != nil || r.blockBytes > maxHead || last && r.decoder.Close() != nil {
		return false
	}
	k := r.call
	if !last || k == nil {
		return true
	}
	switch s := &k.stream; {
	case s.status != 0 && r.endsStream: // trailers
		c.onEnd(k)
	case s.status != 0 || r.status < 100 || r.status > 999 || r.status < 200 && r.endsStream:
		c.fail(k, loadresult.Malformed, true)
	case r.status >= 200:
		if s.status = r.status; r.endsStream {
			c.onEnd(k)
		}
	}
	return true
}

func (c *http2Conn) onField(field hpack.HeaderField) {
	k := c.reader.call
	if k == nil {
		return
	}
	switch field.Name {
	case ":status":
		c.reader.status, _ = strconv.Atoi(field.Value)
	case "content-length":
		if length, err := strconv.ParseInt(field.Value, 10, 64); err == nil {
			k.stream.length = length
		}
	case "grpc-status":
		k.stream.grpc.setCode(field.Value)
	case "location":
		if c.pool.client.options.FollowRedirects {
			k.stream.location = field.Value
		}
	}
}

func (c *http2Conn) onData(f *http2.DataFrame) {
	c.reopen(0, &c.reader.received, f.Length)
	k := c.streams[f.StreamID]
	if k == nil {
		return
	}
	s := &k.stream
	if s.bodyBytes += int64(len(f.Data())); k.message.grpc {
		s.grpc.feed(f.Data(), k.message.streams)
	}
	switch {
	case s.status == 0:
		c.fail(k, loadresult.Malformed, true)
	case f.StreamEnded():
		c.onEnd(k)
	default:
		c.reopen(s.id, &s.received, f.Length)
	}
}

// reopen gives the server back its window, once half has been used.
func (c *http2Conn) reopen(id uint32, received *int, more uint32) {
	if *received += int(more); *received >= receiveWindow/2 {
		_ = c.write().WriteWindowUpdate(id, uint32(*received))
		*received = 0
	}
}

// onEnd takes the end of a reply, which may come before that of the request.
func (c *http2Conn) onEnd(k *call) {
	s := &k.stream
	c.remove(k, len(s.body) > 0)
	switch {
	case s.bodyBytes < s.length && !k.message.bodiless && s.status != 204 && s.status != 304:
		c.finish(k, loadresult.Outcome{Failure: loadresult.CutShort, Bytes: s.bodyBytes})
	case k.message.grpc:
		c.finish(k, grpcOutcome(k))
	default:
		c.pool.client.answered(k, s.status, s.location, s.bodyBytes)
	}
}

func (c *http2Conn) onSettings(f *http2.SettingsFrame) bool {
	if !c.greeted {
		c.greeted, c.streamLimit = true, unlimited
	}
	err := f.ForeachSetting(func(s http2.Setting) error {
		switch s.ID {
		case http2.SettingMaxConcurrentStreams:
			c.streamLimit = int(min(s.Val, unlimited))
		case http2.SettingHeaderTableSize:
			c.encoder.SetMaxDynamicTableSizeLimit(s.Val)
			c.encoded = nil
		case http2.SettingInitialWindowSize:
			for _, k := range c.streams {
				k.stream.window += int64(s.Val) - c.streamWindow
			}
			c.streamWindow = int64(s.Val)
		}
		return s.Valid()
	})
	if err != nil {
		return false
	}
	_ = c.write().WriteSettingsAck()
	early := c.early
	c.early, c.server.streamLimit = nil, c.streamLimit
	for _, k := range early {
		switch {
		case c.calls() < c.streamLimit:
			c.add(k)
		case c.closing: // a connection for this call alone, and the next would be no better
			c.pool.client.fail(k, loadresult.StreamRefused)
		default:
			c.pool.client.again(k)
		}
	}
	return true
}

func (c *http2Conn) onWindowUpdate(f *http2.WindowUpdateFrame) bool {
	if f.StreamID == 0 {
		c.window += int64(f.Increment)
	} else if k := c.streams[f.StreamID]; k != nil {
		k.stream.window += int64(f.Increment)
	}
	if len(c.uploads) > 0 {
		c.write()
	}
	return c.window <= math.MaxInt32
}

func (c *http2Conn) onGoAway(f *http2.GoAwayFrame) {
	c.retire()
	for _, k := range c.inOrder() {
		if k.stream.id > f.LastStreamID {
			if f.LastStreamID == 0 { // otherwise the server is working, and the call's turn will come
				k.refusals++
			}
			c.retry(k)
		}
	}
}

// retry sends a call again that the server has not begun, which is safe for any method (RFC 9113, 8.7).
func (c *http2Conn) retry(k *call) {
	if k.refusals > maxRefusals {
		c.fail(k, loadresult.StreamRefused, false)
		return
	}
	c.remove(k, false)
	c.pool.client.again(k)
}
