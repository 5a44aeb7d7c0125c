package load_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const patient = time.Minute // a timeout that a starved machine does not reach

func get(t *testing.T, url string, plan load.Plan) load.Plan {
	t.Helper()
	target, err := load.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	if plan.HTTP = target.HTTP; plan.Timeout == 0 {
		plan.Timeout = patient
	}
	plan.HTTP.TLS = &tls.Config{InsecureSkipVerify: true}
	return plan
}

func run(t *testing.T, plan load.Plan) *loadresult.Result {
	t.Helper()
	result, err := load.Run(t.Context(), plan, load.Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// expect checks that exactly n requests were made, and that all ended in the named way.
func expect(t *testing.T, result *loadresult.Result, n int64, name string) {
	t.Helper()
	counts := append(result.Statuses, result.Failures...)
	if result.Requests != n || len(counts) != 1 || counts[0].Name != name || counts[0].Count != n {
		t.Errorf("%d requests ended as %v, want %d as %s", result.Requests, counts, n, name)
	}
}

func serve(t *testing.T, handler func(n int64, w http.ResponseWriter, r *http.Request)) (url string, served *atomic.Int64) {
	served = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := served.Add(1); handler != nil {
			handler(n, w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, served
}

func hang(_ int64, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestACountIsExact(t *testing.T) {
	t.Parallel()
	for _, plan := range []load.Plan{{Concurrency: 7}, {Concurrency: 7, Threads: 3}, {Concurrency: 7, Connections: 2}, {Rate: 5000, Threads: 2}} {
		url, served := serve(t, nil)
		plan.Requests = 500
		result := run(t, get(t, url, plan))
		expect(t, result, 500, "200")
		if served.Load() != 500 || result.Unmeasured != 0 || result.Duration <= 0 || plan.Connections > 0 && result.Connections != 2 {
			t.Errorf("%+v: the server saw %d in %v on %d connections", plan, served.Load(), result.Duration, result.Connections)
		}
	}
}

func TestHooksRunUnderUnmeasuredLoad(t *testing.T) {
	t.Parallel()
	for _, plan := range []load.Plan{{Rate: 200, Duration: time.Second}, {Concurrency: 2, Requests: 200}} {
		url, served := serve(t, nil)
		var returned []time.Time
		hook := func() {
			for until, deadline := served.Load()+10, time.Now().Add(patient); served.Load() < until; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("the load stopped during a hook")
				}
			}
			returned = append(returned, time.Now())
		}
		plan.Warmup = 50 * time.Millisecond
		result, err := load.Run(t.Context(), get(t, url, plan), load.Hooks{BeforeWindow: hook, AfterWindow: hook})
		if err != nil {
			t.Fatal(err)
		}
		if len(returned) != 2 || result.Start.Before(returned[0].Add(-100*time.Millisecond)) {
			t.Fatalf("the window opened at %v, and the hooks returned at %v", result.Start, returned)
		}
		if result.Requests < 190 || result.Requests > 200 || result.Unmeasured < 10 || result.Requests+result.Unmeasured != served.Load() {
			t.Errorf("%d measured and %d not, and the server saw %d", result.Requests, result.Unmeasured, served.Load())
		}
	}
}

func TestOverloadStaysBoundedAndCountsEverything(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, hang)
	result := run(t, get(t, url, load.Plan{Rate: 20_000, Connections: 8, Duration: time.Second, Timeout: 400 * time.Millisecond}))
	if result.Requests != 20_000 || result.Errors != 20_000 || result.Connections > 100 || result.Rate() != 0 {
		t.Errorf("%d requests on %d connections: %v", result.Requests, result.Connections, result.Failures)
	}
	if unsent, p50 := result.Failed(loadresult.Cause.Unsent), result.Latency.Percentile(50); unsent < 19_900 || p50 < 400*time.Millisecond {
		t.Errorf("%d were never sent, and p50 is %v", unsent, p50)
	}
}

func TestCancellingKeepsTheResultsSoFar(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	url, _ := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		if n > 20 {
			cancel()
			hang(n, w, r)
		}
	})
	result, err := load.Run(ctx, get(t, url, load.Plan{Concurrency: 1, Duration: time.Hour}), load.Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, result, 20, "200")
	if !result.Interrupted || result.Abandoned != 1 || result.Duration > patient || !strings.Contains(strings.Join(result.Warnings, ""), "1 unanswered request") {
		t.Errorf("%s", result.Encode())
	}
}

// serveRaw calls answer for each connection, once its first request is in.
func serveRaw(t *testing.T, answer func(*net.TCPConn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
					answer(conn.(*net.TCPConn))
				}
			}()
		}
	}()
	return "http://" + listener.Addr().String()
}

func TestBrokenServersCostCountedErrors(t *testing.T) {
	t.Parallel()
	say := func(head, forever string) func(*net.TCPConn) {
		return func(conn *net.TCPConn) {
			_, err := io.WriteString(conn, head)
			for ; err == nil && forever != ""; time.Sleep(time.Millisecond) {
				_, err = io.WriteString(conn, strings.Repeat(forever, 5000))
			}
		}
	}
	for name, c := range map[string]struct {
		answer func(*net.TCPConn)
		want   loadresult.Cause
	}{
		"hangs":           {func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) }, loadresult.Timeout},
		"resets":          {func(conn *net.TCPConn) { _ = conn.SetLinger(0) }, loadresult.Reset},
		"hangs up":        {say("", ""), loadresult.Closed},
		"garbage":         {say("\x00\xffSSH-2.0", ""), loadresult.Malformed},
		"endless headers": {say("HTTP/1.1 200 OK\r\n", "More: of the same\r\n"), loadresult.Malformed},
		"short body":      {say("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", ""), loadresult.CutShort},
		"endless body":    {say("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "1\r\nx\r\n"), loadresult.BodyTimeout},
		"HTTP/1.0":        {say("HTTP/1.0 200 OK\r\n\r\nuntil the end", ""), "200"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan := load.Plan{Concurrency: 3, Requests: 3}
			if c.want.GivenUp() {
				plan.Timeout = 2 * time.Second
			}
			expect(t, run(t, get(t, serveRaw(t, c.answer), plan)), 3, string(c.want))
		})
	}
}

func TestRequestsArriveAsGiven(t *testing.T) {
	t.Parallel()
	body := bytes.Repeat([]byte("0123456789"), 1<<20) // more than a socket takes at once
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		if r.Method != "PUT" || r.Host != "shop.test" || r.URL.Query().Get("token") != "hush" || user != "ann" || password != "hush" ||
			r.Header.Get("X-Key") != "hush" || r.Header.Get("Accept-Encoding") != "gzip" || !bytes.Equal(got, body) {
			t.Errorf("%s %s for %s with %v and %d bytes", r.Method, r.URL, r.Host, r.Header, len(got))
		}
		w.Header().Set("Connection", "close")
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()
	plain := httptest.NewUnstartedServer(server.Config.Handler)
	plain.Config.Protocols = new(http.Protocols)
	plain.Config.Protocols.SetHTTP1(true)
	plain.Config.Protocols.SetUnencryptedHTTP2(true)
	plain.Start()
	defer plain.Close()

	for _, url := range []string{server.URL, plain.URL} {
		for version, protocol := range map[int]string{1: "HTTP/1.1", 2: "HTTP/2"} {
			plan := get(t, strings.Replace(url, "://", "://ann:hush@", 1)+"/orders?token=hush", load.Plan{Concurrency: 1, Requests: 1})
			target := &plan.HTTP.Targets[0]
			target.Method, target.Body, target.Header = "PUT", body, http.Header{"Host": {"shop.test"}, "X-Key": {"hush"}}
			plan.HTTP.Version = version
			result := run(t, plan)
			expect(t, result, 1, "200")
			if result.Protocol != protocol || result.Target != "PUT "+url+"/orders" || bytes.Contains(result.Encode(), []byte("hush")) {
				t.Errorf("%s", result.Encode())
			}
		}
	}
}

func TestEachTargetHasItsFigures(t *testing.T) {
	t.Parallel()
	good, _ := serve(t, nil)
	bad, _ := serve(t, func(_ int64, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	plan := get(t, good+"/?q=1", load.Plan{Concurrency: 1, Connections: 1, Requests: 40})
	for _, url := range []string{bad, good + "/?q=1", good + "/?q=2"} {
		plan.HTTP.Targets = append(plan.HTTP.Targets, get(t, url, plan).HTTP.Targets...)
	}
	got := map[string][2]int64{}
	for _, target := range run(t, plan).Targets {
		got[target.Name] = [2]int64{target.Requests, target.Errors}
	}
	if len(got) != 2 || got["GET "+good+"/"] != [2]int64{30, 0} || got["GET "+bad+"/"] != [2]int64{10, 10} {
		t.Errorf("requests and errors: %v", got)
	}
}

func TestAServerThatIsNotThere(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	plan := get(t, server.URL, load.Plan{Concurrency: 1, Requests: 5})
	result, err := load.Run(t.Context(), plan, load.Hooks{BeforeWindow: server.Close})
	if err != nil || result.Errors != 5 || result.Failed(func(c loadresult.Cause) bool { return c == loadresult.Refused }) < 3 {
		t.Fatalf("a server that goes away: %v, %+v", err, result)
	}
	if _, err := load.Run(t.Context(), plan, load.Hooks{}); !errors.Is(err, socket.ErrRefused) {
		t.Errorf("a server that is gone from the start: %v", err)
	}
}

func TestTimeoutsCountFromTheSend(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, hang)
	result := run(t, get(t, url, load.Plan{Rate: 100, Requests: 5, Timeout: 300 * time.Millisecond}))
	if sent := result.Requests - result.Failed(loadresult.Cause.Unsent); result.FromSend.Count() != sent || result.FromSend.Min() < 300*time.Millisecond {
		t.Errorf("%s", result.Encode())
	}
}
