package traced

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime/trace"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

const (
	requestCount = 50
	nap          = 2 * time.Millisecond
)

// expectRequests traces this process while it makes requests of its own server, which naps in each.
func expectRequests(t *testing.T, protocol, handler string, makeRequests func()) {
	t.Helper()
	var recorded bytes.Buffer
	if err := trace.Start(&recorded); err != nil {
		t.Fatal(err)
	}
	makeRequests()
	time.Sleep(100 * time.Millisecond) // a request's goroutine ends after its client has the reply
	trace.Stop()
	reader, err := exectrace.NewReader(tracetest.File(recorded.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	summary, err := Analyze(t.Context(), reader)
	if err != nil {
		t.Fatal(err)
	}
	if got := len(summary.Requests); got != requestCount {
		t.Fatalf("found %d requests of %d", got, requestCount)
	}
	// A busy host can take the thread away for a whole nap, before the goroutine has parked.
	if slept := summary.Requests.Breakdown()[critpath.Timer]; slept < nap/2 {
		t.Errorf("a request sleeps for %v, want %v", slept, nap)
	}
	for _, r := range summary.Requests {
		if r.Protocol != protocol || !strings.Contains(r.Handler, handler) || r.Latency < nap {
			t.Fatalf("%v request to %q took %v: %v", r.Protocol, r.Handler, r.Latency, r.Path.Breakdown())
		}
		expectWhole(t, r)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func napAndReply(w http.ResponseWriter, r *http.Request) {
	must(io.Copy(io.Discard, r.Body))
	time.Sleep(nap)
	size, _ := strconv.Atoi(r.FormValue("size"))
	if r.FormValue("sized") != "" {
		w.Header().Set("Content-Length", strconv.Itoa(size))
	}
	must(w.Write(make([]byte, size)))
	if r.FormValue("flush") != "" {
		w.(http.Flusher).Flush()
	}
}

func TestRealHTTPServers(t *testing.T) {
	for name, c := range map[string]struct {
		tls, http2, closes bool
		query              string
		body               int
	}{
		"keep-alive":            {},
		"a connection each":     {closes: true},
		"large bodies":          {body: 300_000},
		"chunked replies":       {query: "size=300000"},
		"replies sent at once":  {query: "size=300000&sized=1&flush=1"},
		"TLS":                   {tls: true, body: 100},
		"a TLS connection each": {tls: true, closes: true},
		"HTTP/2":                {tls: true, http2: true, body: 100},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.HandlerFunc(napAndReply))
			defer server.Close()
			protocol := "http/1"
			if server.EnableHTTP2 = c.http2; c.http2 {
				protocol = "http/2"
			}
			if c.tls {
				server.StartTLS()
			} else {
				server.Start()
			}
			expectRequests(t, protocol, "napAndReply", func() {
				for range requestCount {
					request := must(http.NewRequest("PUT", server.URL+"?"+c.query, bytes.NewReader(make([]byte, c.body))))
					request.Close = c.closes
					response, err := server.Client().Do(request)
					if err != nil {
						panic(err)
					}
					must(io.Copy(io.Discard, response.Body))
					response.Body.Close()
				}
			})
		})
	}
}

func TestRealPipelining(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(napAndReply))
	defer server.Close()
	expectRequests(t, "http/1", "napAndReply", func() {
		conn := must(net.Dial("tcp", server.Listener.Addr().String()))
		defer conn.Close()
		must(io.WriteString(conn, strings.Repeat("GET / HTTP/1.1\r\nHost: x\r\n\r\n", requestCount)))
		replies := bufio.NewReader(conn)
		for range requestCount {
			response, err := http.ReadResponse(replies, nil)
			if err != nil {
				panic(err)
			}
			response.Body.Close()
		}
	})
}

func napAndAnswer(w dns.ResponseWriter, query *dns.Msg) {
	time.Sleep(nap)
	_ = w.WriteMsg(new(dns.Msg).SetReply(query))
}

func TestRealDNSServers(t *testing.T) {
	for _, network := range []string{"udp", "tcp"} {
		t.Run(network, func(t *testing.T) {
			started := make(chan struct{})
			server := &dns.Server{Addr: "127.0.0.1:0", Net: network, Handler: dns.HandlerFunc(napAndAnswer), NotifyStartedFunc: func() { close(started) }}
			go func() { _ = server.ListenAndServe() }()
			<-started
			defer func() { _ = server.Shutdown() }()
			address := func() net.Addr {
				if network == "udp" {
					return server.PacketConn.LocalAddr()
				}
				return server.Listener.Addr()
			}()
			expectRequests(t, "dns", "napAndAnswer", func() {
				client := &dns.Client{Net: network, Timeout: time.Minute}
				conn := must(client.Dial(address.String()))
				defer conn.Close()
				for range requestCount {
					if _, _, err := client.ExchangeWithConn(new(dns.Msg).SetQuestion("example.com.", dns.TypeA), conn); err != nil {
						t.Error(err)
					}
				}
			})
		})
	}
}

func TestRealTasksAndRegions(t *testing.T) {
	t.Run("tasks", func(t *testing.T) {
		expectRequests(t, critpath.Task, "job", func() {
			for range requestCount {
				ctx, task := trace.NewTask(t.Context(), "job")
				_, step := trace.NewTask(ctx, "step")
				trace.WithRegion(ctx, "nap", func() { time.Sleep(nap) })
				step.End()
				task.End()
			}
		})
	})
	t.Run("regions", func(t *testing.T) {
		expectRequests(t, critpath.Task, "outer", func() {
			for range requestCount {
				trace.WithRegion(context.Background(), "outer", func() {
					trace.WithRegion(context.Background(), "inner", func() { time.Sleep(nap) })
				})
			}
		})
	})
}

// napAndEcho serves a protocol that no table knows, a line at a time.
func napAndEcho(conn net.Conn) {
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		time.Sleep(nap)
		must(fmt.Fprintln(conn, lines.Text()))
	}
}

func TestARealServerOfAnUnknownProtocol(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go napAndEcho(conn)
		}
	}()
	expectRequests(t, critpath.Loop, "napAndEcho", func() {
		conn := must(net.Dial("tcp", listener.Addr().String()))
		defer conn.Close()
		for range requestCount {
			must(fmt.Fprintln(conn, "hello"))
			// Each answer is read by a new goroutine, so that the client is no loop itself.
			var answer sync.WaitGroup
			answer.Go(func() { must(io.ReadFull(conn, make([]byte, len("hello\n")))) })
			answer.Wait()
		}
	})
}
