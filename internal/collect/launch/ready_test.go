package launch

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestProbes(t *testing.T) {
	var status atomic.Int32
	status.Store(http.StatusServiceUnavailable)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer web.Close()
	echo, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer echo.Close()
	go func() {
		for query := make([]byte, 512); ; {
			n, from, err := echo.ReadFrom(query)
			if err != nil {
				return
			}
			_, _ = echo.WriteTo(query[:n], from)
		}
	}()
	want := func(address string, up bool) {
		t.Helper()
		probe, err := WaitFor(address)
		if err != nil {
			t.Fatal(err)
		}
		got := probe.answers(t.Context())
		for deadline := time.Now().Add(20 * time.Second); up && !got && time.Now().Before(deadline); {
			got = probe.answers(t.Context())
		}
		if got != up {
			t.Errorf("%s: answers is %t", address, got)
		}
	}
	want(web.Listener.Addr().String(), true)
	want(web.URL+"/healthz", false)
	status.Store(http.StatusOK)
	want(web.URL+"/healthz", true)
	want("dns://"+echo.LocalAddr().String(), true)

	if _, err := WaitFor("localhost"); err == nil {
		t.Error("an address with no port was accepted")
	}
}
