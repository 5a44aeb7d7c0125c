//go:build unix

package relay_test

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/relay"
)

// connect returns both ends of a relayed connection.
func connect(t *testing.T, limit time.Duration) (client, server net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if client, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if server, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	client = relay.Through(client, limit)
	t.Cleanup(func() { client.Close(); server.Close() })
	_ = server.SetDeadline(time.Now().Add(time.Minute))
	return client, server
}

func TestBytesPassBothWaysToTheEnd(t *testing.T) {
	const size = 4 << 20
	client, server := connect(t, time.Minute)
	go func() {
		defer server.Close()
		if _, err := io.ReadFull(server, make([]byte, len("request"))); err == nil {
			_, _ = server.Write(make([]byte, size))
		}
	}()
	_, _ = io.WriteString(client, "request")
	if n, err := io.Copy(io.Discard, client); n != size || err != nil {
		t.Errorf("got %d bytes, and %v", n, err)
	}
}

func TestTheServerSeesTheClientLeave(t *testing.T) {
	client, server := connect(t, time.Minute)
	client.Close()
	if _, err := server.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestAConnectionThatIsNotReadIsCut(t *testing.T) {
	client, server := connect(t, 100*time.Millisecond)
	var err error
	for err == nil {
		_, err = server.Write(make([]byte, 64<<10))
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		t.Fatal("the server was left waiting")
	}
	if _, err := io.Copy(io.Discard, client); !errors.Is(err, relay.ErrUnread) {
		t.Errorf("the client got %v", err)
	}
}
