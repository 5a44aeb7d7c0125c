package socket

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

type inbox struct {
	data   []byte
	pieces int
	err    error
}

func (in *inbox) Received(data []byte) { in.data, in.pieces = append(in.data, data...), in.pieces+1 }
func (in *inbox) Closed(err error)     { in.err = err }

// eachNetwork runs a test on this system's network and on the portable one.
func eachNetwork(t *testing.T, test func(t *testing.T, network Network, waitFor func(func() bool))) {
	native, err := New()
	if err != nil {
		t.Fatal(err)
	}
	for name, network := range map[string]Network{"native": native, "portable": newPortable()} {
		t.Run(name, func(t *testing.T) {
			defer network.Close()
			test(t, network, func(done func() bool) {
				for deadline := exchange.Now() + time.Minute; !done(); network.Wait(deadline) {
					if exchange.Now() >= deadline {
						t.Fatal("nothing more arrived")
					}
				}
			})
		})
	}
}

func address(a net.Addr) Address {
	return Address{netip.MustParseAddrPort(a.String()), a.Network() == "udp"}
}

func TestAStreamArrivesWholeAndThenEnds(t *testing.T) {
	sent := bytes.Repeat([]byte("0123456789a"), 1<<20)
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	eachNetwork(t, func(t *testing.T, network Network, waitFor func(func() bool)) {
		for _, secure := range []bool{false, true} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			go func() {
				defer listener.Close()
				if conn, err := listener.Accept(); err == nil {
					if secure {
						conn = tls.Server(conn, certified.TLS)
					}
					_, _ = io.CopyN(conn, conn, int64(len(sent)))
					conn.Close()
				}
			}()
			var in inbox
			var conn Conn
			if secure {
				conn = DialTLS(network, address(listener.Addr()), &tls.Config{InsecureSkipVerify: true}, &in)
			} else {
				conn = network.Dial(address(listener.Addr()), &in)
			}
			conn.Write(sent[:5])
			conn.Write(sent[5:])
			waitFor(func() bool { return in.err != nil })
			if !errors.Is(in.err, io.EOF) || !bytes.Equal(in.data, sent) || !conn.Established() || conn.Queued() != 0 {
				t.Errorf("TLS %v: %d of %d bytes, then %v", secure, len(in.data), len(sent), in.err)
			}
		}
	})
}

func TestDatagramsKeepTheirBounds(t *testing.T) {
	eachNetwork(t, func(t *testing.T, network Network, waitFor func(func() bool)) {
		server, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close()
		var in inbox
		conn, buffer := network.Dial(address(server.LocalAddr()), &in), make([]byte, 100)
		for _, word := range []string{"one", "two", "three"} {
			conn.Write([]byte(word))
			n, from, err := server.ReadFrom(buffer)
			if err != nil {
				t.Fatal(err)
			}
			_, _ = server.WriteTo(buffer[:n], from)
		}
		waitFor(func() bool { return in.pieces == 3 })
		if string(in.data) != "onetwothree" || conn.Dropped() != 0 {
			t.Errorf("got %q, and %d were dropped", in.data, conn.Dropped())
		}
	})
}

func TestARefusalReachesOnlyAnOpenConnection(t *testing.T) {
	eachNetwork(t, func(t *testing.T, network Network, waitFor func(func() bool)) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
		var closed, open inbox
		network.Dial(address(listener.Addr()), &closed).Close()
		network.Dial(address(listener.Addr()), &open)
		waitFor(func() bool { return open.err != nil })
		if exchange.CauseOf(open.err) != loadresult.Refused || closed.err != nil {
			t.Errorf("the open one heard %v, and the closed one %v", open.err, closed.err)
		}
	})
}
