//go:build live

package cli_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/report"
)

// interruptAt starts lagwhy, and sends it Ctrl-C on each line that holds cue.
func (c *collector) interruptAt(t *testing.T, cue string) {
	c.onLine(t, cue, func() { _ = c.Process.Signal(os.Interrupt) })
}

// onLine starts lagwhy, and calls act on each line of its standard error that holds cue.
func (c *collector) onLine(t *testing.T, cue string, act func()) {
	c.Stderr = nil
	stderr, err := c.StderrPipe()
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if c.stderr.WriteString(lines.Text() + "\n"); strings.Contains(lines.Text(), cue) {
			act()
		}
	}
}

func (w workspace) decode(status int, args string, into any) {
	w.Helper()
	stdout, _ := w.lagwhy(status, args)
	if err := json.Unmarshal([]byte(stdout), into); err != nil {
		w.Fatalf("%v\n%s", err, stdout)
	}
}

func (c *collector) fleetReport(t *testing.T) *report.Report {
	t.Helper()
	r := new(report.Report)
	if err := json.Unmarshal([]byte(c.stdout.String()), r); err != nil || r.Fleet == nil {
		t.Fatalf("not a fleet's report: %v\n%s", err, &c.stdout)
	}
	return r
}

// inFront starts a proxy that passes on the requests that admit accepts, and returns its address.
func inFront(t *testing.T, address string, admit func(*http.Request) bool) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(r) {
			proxy.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// wantNoSecret looks in what lagwhy printed and in the folder's index. The captures are made as for one target.
func wantNoSecret(t *testing.T, c *collector, folder string) {
	t.Helper()
	index, err := os.ReadFile(filepath.Join(folder, "fleet.json"))
	if all := c.stdout.String() + c.stderr.String() + string(index); err != nil || strings.Contains(all, "secret") {
		t.Errorf("%v; want no credential in:\n%s", err, all)
	}
}
