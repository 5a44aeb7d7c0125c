package kubetest

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/moby/spdystream"
)

// A kubelet serves the one request that the API server passes on for a port
// forward. It follows the kubelet's streaming/portforward/httpstream.go for the
// protocol, and containerd's sandbox_portforward_linux.go for how a connection ends.
type kubelet struct {
	server   *httptest.Server
	routes   sync.Map // from a pod's name to its ports' addresses
	sessions atomic.Int32
}

func startKubelet(t *testing.T) *kubelet {
	k, mux := new(kubelet), http.NewServeMux()
	mux.HandleFunc("/portForward/{namespace}/{pod}", k.servePortForward)
	k.server = httptest.NewTLSServer(mux)
	t.Cleanup(k.server.Close)
	return k
}

func (k *kubelet) port() int { return k.server.Listener.Addr().(*net.TCPAddr).Port }

func (k *kubelet) route(pod string, ports map[int]string) { k.routes.Store(pod, ports) }

// servePortForward speaks SPDY, in which each connection is two streams with one request ID: errors, then data.
func (k *kubelet) servePortForward(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	k.sessions.Add(1)
	defer k.sessions.Add(-1)
	fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\nX-Stream-Protocol-Version: portforward.k8s.io\r\n\r\n")
	session, err := spdystream.NewConnection(conn, true)
	if err != nil {
		return
	}
	var errorStreams sync.Map
	go session.Serve(func(stream *spdystream.Stream) {
		header := stream.Headers()
		if header.Get("streamType") == "error" {
			errorStreams.Store(header.Get("requestID"), stream)
			_ = stream.SendReply(http.Header{}, false)
			return
		}
		_ = stream.SendReply(http.Header{}, false)
		paired, _ := errorStreams.LoadAndDelete(header.Get("requestID"))
		go func() {
			errors := paired.(*spdystream.Stream)
			defer stream.Close()
			defer errors.Close()
			port, _ := strconv.Atoi(header.Get("port"))
			if err := k.forward(r.PathValue("pod"), port, stream); err != nil {
				fmt.Fprintf(errors, "error forwarding port %d to pod %s, uid : %v", port, r.PathValue("pod"), err)
			}
		}()
	})
	<-session.CloseChan()
}

func (k *kubelet) forward(pod string, port int, stream io.ReadWriteCloser) error {
	routes, _ := k.routes.Load(pod)
	ports, _ := routes.(map[int]string)
	if ports[port] == "" {
		return fmt.Errorf("dial tcp4 127.0.0.1:%d: connect: %w", port, syscall.ECONNREFUSED)
	}
	conn, err := net.Dial("tcp", ports[port])
	if err != nil {
		return err
	}
	defer stream.Close()
	defer conn.Close()
	ended := make(chan error, 2)
	pass := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(to, from)
		ended <- err
	}
	go pass(stream, conn)
	go pass(conn, stream)
	// Neither side is told that the other has finished writing, until a second has passed.
	err = <-ended
	select {
	case other := <-ended:
		return cmp.Or(err, other)
	case <-time.After(time.Second):
		return err
	}
}
