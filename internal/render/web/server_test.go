package web

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/report"
)

func TestGuardRefusesForeignHosts(t *testing.T) {
	local := &Server{bound: netip.MustParseAddrPort("127.0.0.1:7070"), name: "127.0.0.1"}
	public := &Server{bound: netip.MustParseAddrPort("192.0.2.7:7070"), name: "box.example"}
	for _, c := range []struct {
		server *Server
		host   string
		want   int
	}{
		{local, "127.0.0.1:7070", http.StatusOK},
		{local, "LOCALHOST:9000", http.StatusOK},
		{local, "[::1]:7070", http.StatusOK},
		{local, "[::1]", http.StatusOK},
		{local, "other.example:7070", http.StatusForbidden},
		{local, "localhost.other.example", http.StatusForbidden},
		{local, "127.0.0.1.other.example", http.StatusForbidden},
		{local, "192.0.2.7:7070", http.StatusForbidden},
		{local, "", http.StatusForbidden},
		{public, "192.0.2.7:7070", http.StatusOK},
		{public, "box.example:7070", http.StatusOK},
		{public, "other.example:7070", http.StatusForbidden},
	} {
		request, response := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Host = c.host
		c.server.guard(Page{Title: "shop", Script: "view.js"}.Mux()).ServeHTTP(response, request)
		if response.Code != c.want || strings.Contains(response.Body.String(), "shop") != (c.want == http.StatusOK) {
			t.Errorf("Host %q on %v: status %d, want %d\n%s", c.host, c.server.bound, response.Code, c.want, response.Body)
		}
		if policy := response.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("Host %q: policy %q", c.host, policy)
		}
	}
}

func TestListenStaysOnLoopbackWithoutAHost(t *testing.T) {
	for _, address := range []string{"", "0", ":0", "localhost:0"} {
		server, err := Listen(address)
		if err != nil {
			t.Fatalf("%q: %v", address, err)
		}
		if server.Close(); server.Public() {
			t.Errorf("%q is served at %s", address, server.URL())
		}
	}
	for _, address := range []string{"localhost", "http://localhost:7070", ":70000"} {
		if _, err := Listen(address); err == nil || !strings.Contains(err.Error(), "localhost:7070") {
			t.Errorf("%q: got %v, want an example", address, err)
		}
	}
}

// The page labels a request's times by their position.
func TestActivitiesAreInTheReportsOrder(t *testing.T) {
	for a := range critpath.Activities {
		if key := report.Activities[a].Key; key != a.String() {
			t.Errorf("activity %d is %s in a story and %s in the report", a, a, key)
		}
	}
}
