package load_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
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
