//go:build live

package load_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load"
)

func TestSlowHandshakesDoNotBreedMore(t *testing.T) {
	t.Parallel()
	var shaking, most atomic.Int64
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		defer shaking.Add(-1)
		for n := shaking.Add(1); n > most.Load(); {
			most.Store(n)
		}
		time.Sleep(500 * time.Millisecond)
		return nil, nil
	}}
	server.StartTLS()
	defer server.Close()
	// 200 requests come due during the first handshake.
	result := run(t, get(t, server.URL, load.Plan{Rate: 400, Duration: time.Second, Threads: 1}))
	if result.Requests != 400 || most.Load() > 40 {
		t.Errorf("%d handshakes at once for %d requests", most.Load(), result.Requests)
	}
}

// This runs alone: its four connections must catch up with the backlog.
func TestAStallShowsInFull(t *testing.T) {
	var gate sync.Mutex
	var stall atomic.Int64
	url, served := serve(t, func(n int64, _ http.ResponseWriter, _ *http.Request) {
		gate.Lock()
		defer gate.Unlock()
		if start := time.Now(); n == 500 {
			time.Sleep(time.Second)
			stall.Store(int64(time.Since(start)))
		}
	})
	result := run(t, get(t, url, load.Plan{Rate: 500, Connections: 4, Duration: 4 * time.Second}))
	expect(t, result, 2000, "200")
	// The slowest 1% were due in the stall's first 40 ms. A busy machine can only add to that.
	p99, want := result.Latency.Percentile(99), time.Duration(stall.Load())-40*time.Millisecond
	if p99 < want-50*time.Millisecond || p99 > 3*want || served.Load() != 2000 || result.Connections > 4 {
		t.Errorf("p99 %v, want %v; the server saw %d requests on %d connections", p99, want, served.Load(), result.Connections)
	}
	if fromSend := result.FromSend.Percentile(99); fromSend > p99/2 {
		t.Errorf("timed from the send, p99 is %v: the queue should be missing from it", fromSend)
	}
}
