package collect_test

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

var silent = log.New(io.Discard, "", 0)

func forward(address string) *httputil.ReverseProxy {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	forward.ErrorLog = silent
	return forward
}

// proxy stands in front of the service. intercept reports whether it has answered.
func proxy(t *testing.T, address string, intercept func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	next := forward(address)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept == nil || !intercept(w, r) {
			next.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

// onceTraced returns the address of a proxy that calls do once whole generations of trace have passed through it.
func onceTraced(t *testing.T, address string, do func()) string {
	return proxy(t, address, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/trace") {
			return false
		}
		forward(address).ServeHTTP(&traceWatcher{ResponseWriter: w, do: do}, r)
		return true
	}).URL
}

type traceWatcher struct {
	http.ResponseWriter
	generations int
	do          func()
}

// Write counts generations by a name that the strings of each one hold.
func (w *traceWatcher) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	if w.generations += bytes.Count(p, []byte("GC (dedicated)")); w.generations >= 3 {
		w.do()
	}
	return n, err
}

func TestTargetThatServesNoProfiles(t *testing.T) {
	serve := func(handler http.HandlerFunc) string {
		return proxy(t, "", func(w http.ResponseWriter, r *http.Request) bool { handler(w, r); return true }).URL
	}
	for name, test := range map[string]struct {
		address string
		want    []string
	}{
		"refused": {collecttest.FreeAddress(t), []string{"refused the connection", "check that the service is running"}},
		"socket":  {"unix:" + filepath.Join(t.TempDir(), "s"), []string{"refused the connection"}},
		"404":     {serve(http.NotFound), []string{"404 Not Found for /debug/pprof/heap", "net/http/pprof"}},
		"401": {serve(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "bad token "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		}), []string{"401 Unauthorized", "--target-header"}},
		"web page": {serve(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "<!DOCTYPE html><title>Shop</title>")
		}), []string{"a web page in place of a profile", "login page"}},
		"redirect": {serve(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/login?state=hunter2", http.StatusFound)
		}), []string{"302", "/login"}},
		"hang-up": {serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }) + "?token=hunter2", []string{"closed the connection"}},
		"not TLS": {strings.Replace(serve(http.NotFound), "http://", "https://user:hunter2@", 1), []string{"does not speak TLS"}},
	} {
		t.Run(name, func(t *testing.T) {
			access := collect.Access{Headers: []string{"Authorization: Bearer hunter2"}}
			c, err := collect.Window(t.Context(), collect.Options{Subject: collect.Subject{Target: target(t, test.address, access)}})
			collecttest.WantText(t, err, test.want...)
			if text := fmt.Sprint(err); c != nil || strings.Contains(text, "hunter2") || strings.Contains(text, "\n") {
				t.Errorf("want one line with no credential and no capture, got %q and %v", text, c)
			}
		})
	}
}

func testProfilerInUse(t *testing.T, service string) {
	for busy, left := range map[string]string{"cpu": "trace", "trace": "cpu"} {
		address, _ := collecttest.Start(t, service, "-busy", busy)
		c := window(t.Context(), t, observing(t, address, 1))
		collecttest.WantText(t, c.Missing, "already in use", "wait for it to end")
		if len(c.Missing) != 1 || snapshots(c, "") != left {
			t.Errorf("with %s busy, want one message and the %s, got %+v", busy, left, c.Manifest)
		}
	}
}

func testOneEndpointFails(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	server := proxy(t, address, func(w http.ResponseWriter, r *http.Request) bool {
		switch strings.TrimPrefix(r.URL.Path, "/debug/pprof/") {
		case "", "heap":
			http.NotFound(w, r)
		case "trace", "cmdline":
			fmt.Fprint(w, "<html><body>Sign in first</body></html>")
		default:
			return false
		}
		return true
	})
	c := window(t.Context(), t, observing(t, server.URL, 1))
	collecttest.WantText(t, c.Missing, "the heap profile", "404", "a web page in place of a trace")
	if len(c.Missing) != 2 || c.Name != "" || snapshots(c, "") != "cpu" || snapshots(c, capture.End) != "block goroutine mutex threadcreate" {
		t.Errorf("want two messages, no name, and all the rest, got %+v", c.Manifest)
	}
}

func testTraceWithASpace(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	server := proxy(t, address, func(_ http.ResponseWriter, r *http.Request) bool {
		// The service's index answers for the name that it does not know, as etcd's does.
		r.URL.Path = cmp.Or(map[string]string{"/debug/pprof/trace": "/debug/pprof/absent", "/debug/pprof/trace ": "/debug/pprof/trace"}[r.URL.Path], r.URL.Path)
		return false
	})
	if c := window(t.Context(), t, observing(t, server.URL, 1)); len(c.Missing) > 0 || traceEvents(c) == 0 {
		t.Errorf("got %+v", c.Manifest)
	}
}

func testPrefixAndCredentials(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service, "-password", "hunter2")
	server := proxy(t, address, func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		path, prefixed := strings.CutPrefix(r.URL.Path, "/admin")
		if !prefixed || password != "hunter2" || r.Header.Get("X-Key") != "hunter2" || r.FormValue("key") != "hunter2" || r.Form.Has("debug") {
			w.WriteHeader(http.StatusUnauthorized)
			return true
		}
		r.URL.Path = path
		return false
	})
	options := observing(t, address, 1)
	pasted := strings.Replace(server.URL, "://", "://me:hunter2@", 1) + "/admin/debug/pprof/heap?debug=1&key=hunter2"
	options.Target = target(t, pasted, collect.Access{Headers: []string{"X-Key: hunter2"}})
	c := window(t.Context(), t, options)
	if len(c.Missing) > 0 || c.Target != server.URL+"/admin" {
		t.Errorf("got %+v", c.Manifest)
	}
	saved, _ := json.Marshal(c.Manifest)
	for _, part := range c.Parts {
		data, _ := io.ReadAll(part.Open())
		saved = append(saved, data...)
	}
	if bytes.Contains(saved, []byte("hunter2")) {
		t.Error("the capture holds a credential")
	}
}

func testTLS(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	start := func(auth tls.ClientAuthType) *httptest.Server {
		server := httptest.NewUnstartedServer(forward(address))
		server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: auth}, silent
		server.StartTLS()
		t.Cleanup(server.Close)
		return server
	}
	open, mutual := start(tls.NoClientCert), start(tls.RequireAnyClientCert)
	key, _ := x509.MarshalPKCS8PrivateKey(open.TLS.Certificates[0].PrivateKey)
	pair := filepath.Join(t.TempDir(), "pair.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: open.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(pair, text, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		address string
		access  collect.Access
		want    string
	}{
		{open.URL, collect.Access{}, "--target-cacert"},
		{open.URL, collect.Access{CAFile: pair}, "<nil>"},
		{open.URL, collect.Access{Insecure: true}, "<nil>"},
		{strings.Replace(open.URL, "127.0.0.1", "localhost", 1), collect.Access{CAFile: pair}, "the name that it was issued for"},
		{open.Listener.Addr().String(), collect.Access{}, "https://"},
		{mutual.URL, collect.Access{CAFile: pair}, "--target-cert"},
	} {
		collecttest.WantText(t, target(t, test.address, test.access).Check(t.Context()), test.want)
	}
	options := observing(t, address, 1)
	options.Target = target(t, mutual.URL, collect.Access{CAFile: pair, CertFile: pair})
	if c := window(t.Context(), t, options); len(c.Missing) > 0 {
		t.Errorf("with a client certificate: %v", c.Missing)
	}
}
