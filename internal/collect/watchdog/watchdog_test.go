//go:build unix

package watchdog_test

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/watchdog"
)

// connect returns both ends of a guarded connection.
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
	client = watchdog.Guard(client, limit)
	t.Cleanup(func() { client.Close(); server.Close() })
	_ = server.SetDeadline(time.Now().Add(time.Minute))
	return client, server
}

func TestClosingEndsAReadAndReachesTheServer(t *testing.T) {
	client, server := connect(t, time.Hour)
	time.AfterFunc(10*time.Millisecond, func() { client.Close() })
	if _, err := client.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the client got %v", err)
	}
	if _, err := server.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the server got %v", err)
	}
}

func TestAReaderMayWaitForLongerThanTheLimit(t *testing.T) {
	t.Parallel()
	client, server := connect(t, 2*time.Second)
	time.AfterFunc(2200*time.Millisecond, func() { _, _ = io.WriteString(server, "late"); server.Close() })
	if got, err := io.ReadAll(client); string(got) != "late" || err != nil {
		t.Errorf("got %q, and %v", got, err)
	}
}

func TestAServerThatIsNotReadIsLetFinish(t *testing.T) {
	t.Parallel()
	client, server := connect(t, 100*time.Millisecond)
	if _, err := server.Write(make([]byte, 64<<20)); err != nil {
		t.Fatal(err)
	}
	if _, err := server.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the server got %v", err)
	}
	if n, err := io.Copy(io.Discard, client); n > 0 || !errors.Is(err, watchdog.ErrUnread) {
		t.Errorf("the client got %d bytes, and %v", n, err)
	}
}
