package httpload

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// A void is a network that takes everything, and a sink that counts how each request ends.
type void struct {
	socket.Network
	ended map[exchange.Request]int
}

type voidConn struct{ socket.Conn }

func (void) Dial(socket.Address, socket.Handler) socket.Conn       { return voidConn{} }
func (void) Note(exchange.Event)                                   {}
func (v void) Done(request exchange.Request, _ loadresult.Outcome) { v.ended[request]++ }
func (voidConn) Write([]byte)                                      {}
func (voidConn) Queued() int                                       { return 0 }
func (voidConn) Close()                                            {}

func writeAnyFrame(t *rapid.T, f *http2.Framer) {
	id, end := rapid.SampledFrom([]uint32{1, 3, 5, 7}).Draw(t, "stream"), rapid.Bool().Draw(t, "end")
	number := rapid.SampledFrom([]uint32{0, 1, 2, 7, 70_000, math.MaxInt32}).Draw(t, "number")
	switch rapid.IntRange(0, 9).Draw(t, "kind") {
	case 0, 1, 2:
		const status200 = 0x88
		_ = f.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: []byte{status200}, EndHeaders: true, EndStream: end})
	case 3:
		_ = f.WriteData(id, end, make([]byte, number%20))
	case 4:
		_ = f.WriteRSTStream(id, http2.ErrCode(number))
	case 5:
		_ = f.WriteGoAway(number, http2.ErrCodeNo, nil)
	case 6:
		_ = f.WriteWindowUpdate(id&^rapid.SampledFrom([]uint32{0, 7}).Draw(t, "connection"), number)
	case 7, 8:
		_ = f.WriteSettings(http2.Setting{ID: http2.SettingID(rapid.IntRange(1, 6).Draw(t, "setting")), Val: number})
	case 9:
		_ = f.WriteRawFrame(http2.FrameType(rapid.IntRange(0, 10).Draw(t, "type")), http2.Flags(rapid.Byte().Draw(t, "flags")), id, rapid.SliceOfN(rapid.Byte(), 0, 9).Draw(t, "payload"))
	}
}

func TestEachCallEndsOnceWhateverTheServerSays(t *testing.T) {
	target, _ := NewTarget("POST", "http://localhost/")
	rapid.Check(t, func(t *rapid.T) {
		target.Body = make([]byte, rapid.SampledFrom([]int{0, 10, 100_000}).Draw(t, "body"))
		s := &service{origins: []origin{{http2: true}}, messages: []message{target.message(rapid.Bool().Draw(t, "keep-alive"))}, inFlight: 3}
		v := void{ended: map[exchange.Request]int{}}
		made, err := s.newClient(exchange.Limits{Connections: 1}, v)
		if err != nil {
			t.Fatal(err)
		}
		c, sent := made.(*client), 0
		defer c.network.Close()
		c.network = v
		for range 10 {
			for ; c.Ready(0); sent++ {
				c.Send(exchange.Request{Due: time.Duration(sent)})
			}
			c.http2.flush()
			conns := slices.SortedFunc(maps.Keys(c.http2.all), func(a, b *http2Conn) int { return cmp.Compare(a.nextID, b.nextID) })
			if len(conns) > 0 {
				var wire bytes.Buffer
				framer := http2.NewFramer(&wire, nil)
				_ = framer.WriteSettings()
				for range rapid.IntRange(0, 4).Draw(t, "frames") {
					writeAnyFrame(t, framer)
				}
				for piece := range slices.Chunk(wire.Bytes(), rapid.IntRange(1, 100).Draw(t, "piece")) {
					if !conns[0].closed {
						conns[0].Received(piece)
					}
				}
			}
			if c.resume(); len(c.http2.all)-c.http2.retired > 1 {
				t.Fatalf("%d connections are open", len(c.http2.all))
			}
		}
		c.Expire(1)
		if len(v.ended) != sent || c.calls != 0 || slices.ContainsFunc(slices.Collect(maps.Values(v.ended)), func(n int) bool { return n != 1 }) {
			t.Fatalf("of %d calls, %d are left and these ended: %v", sent, c.calls, v.ended)
		}
	})
}

func TestGRPCMessagesAreCountedInAnyPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOf(rapid.IntRange(0, 300)).Draw(t, "sizes")
		var wire []byte
		for _, size := range sizes {
			wire = append(binary.BigEndian.AppendUint32(append(wire, byte(size%2)), uint32(size)), make([]byte, size)...)
		}
		var r grpcReply
		for piece := range slices.Chunk(wire, rapid.IntRange(1, 400).Draw(t, "piece")) {
			r.feed(piece, true)
		}
		if r.messages != int64(len(sizes)) || r.prefix != 0 {
			t.Fatalf("%+v", r)
		}
	})
}
