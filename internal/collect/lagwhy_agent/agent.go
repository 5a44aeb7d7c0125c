// Code generated from agent/agent.go. DO NOT EDIT.

// Package agent lets lagwhy diagnose a running program. Add one line to main:
//
//	agent.Start(agent.Options{})
//
// and run "lagwhy diagnose localhost:6061". The agent serves what
// net/http/pprof serves, and also build information, the collector's settings
// and runtime/metrics. It does no work until a client connects, uses only the
// standard library, and never touches http.DefaultServeMux.
package agent

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

// DefaultAddr is where the agent listens unless told otherwise.
const DefaultAddr = "127.0.0.1:6061"

// Options configure an agent. The zero value is ready to use.
type Options struct {
	// Addr is "host:port", or "unix:" and the path of a socket. The default is DefaultAddr.
	Addr string

	// Token, if set, must come with every request as "Authorization: Bearer TOKEN".
	// It is required to listen anywhere but on loopback or a Unix socket.
	Token string

	// BlockProfile lets a capture turn block profiling on. Go cannot report the
	// rate in force, so each capture leaves it off: do not set this in a program
	// that calls runtime.SetBlockProfileRate itself.
	BlockProfile bool
}

// An Agent is a running collector.
type Agent struct {
	options  Options
	listener net.Listener
	server   *http.Server
	flight   flight

	mu      sync.Mutex
	capture *capture // nil between captures
}

// Start listens, and serves in the background until Close.
func Start(options Options) (*Agent, error) {
	a := &Agent{options: options}
	if err := a.serve(a.route); err != nil {
		return nil, fmt.Errorf("lagwhy agent: %w", err)
	}
	return a, nil
}

// Addr returns the address that the agent listens on.
func (a *Agent) Addr() net.Addr { return a.listener.Addr() }

// Close stops listening and ends any capture.
func (a *Agent) Close() error {
	err := a.server.Close()
	// The server does not know the listener until its goroutine has run.
	_ = a.listener.Close()
	return err
}

func (a *Agent) serve(route http.HandlerFunc) (err error) {
	if a.listener, err = listen(a.options); err != nil {
		return err
	}
	a.server = &http.Server{Handler: a.guard(route), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go func() { _ = a.server.Serve(a.listener) }() // returns only on Close
	return nil
}

func listen(options Options) (net.Listener, error) {
	if path, ok := strings.CutPrefix(options.Addr, "unix:"); ok {
		return listenUnix(path)
	}
	if options.Addr == "" {
		options.Addr = DefaultAddr
	}
	addr, err := net.ResolveTCPAddr("tcp", options.Addr)
	if err != nil {
		return nil, err
	}
	if !addr.IP.IsLoopback() && options.Token == "" {
		return nil, fmt.Errorf("%s can be reached from other machines: set Options.Token, or listen on 127.0.0.1", options.Addr)
	}
	return net.Listen("tcp", addr.String())
}

func listenUnix(path string) (net.Listener, error) {
	// A process that was killed leaves its socket behind, with nobody listening.
	if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSocket != 0 {
		conn, err := net.Dial("unix", path)
		if err == nil {
			conn.Close()
			return nil, fmt.Errorf("another process listens on %s", path)
		}
		if !errors.Is(err, os.ErrPermission) {
			os.Remove(path)
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// guard lets through only the clients that the options allow.
func (a *Agent) guard(next http.HandlerFunc) http.HandlerFunc {
	want := sha256.Sum256([]byte("Bearer " + a.options.Token))
	onTCP := a.Addr().Network() == "tcp"
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Lagwhy-Agent", "1")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if a.options.Token != "" {
			got := sha256.Sum256([]byte(r.Header.Get("Authorization")))
			if subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
				w.Header().Set("WWW-Authenticate", "Bearer")
				refuse(w, http.StatusUnauthorized, "the agent needs its token")
				return
			}
		} else if onTCP && fromWebPage(r) {
			refuse(w, http.StatusForbidden, "without a token, the agent answers only requests made directly to localhost")
			return
		}
		next(w, r)
	}
}

// fromWebPage reports whether a site open in a local browser could have sent r,
// directly or by pointing its own name at loopback.
func fromWebPage(r *http.Request) bool {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = r.Host
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return (host != "localhost" && !net.ParseIP(host).IsLoopback()) ||
		r.Header.Get("Origin") != "" || site == "cross-site" || site == "same-site"
}

// route does without a ServeMux, whose patterns depend on the program's GODEBUG.
func (a *Agent) route(w http.ResponseWriter, r *http.Request) {
	switch r.Method + " " + r.URL.Path {
	case "GET /debug/pprof/":
		serveIndex(w)
	case "GET /debug/pprof/profile":
		a.serveCPU(w, r)
	case "GET /debug/pprof/trace":
		a.serveTrace(w, r)
	case "GET /debug/lagwhy/info":
		a.serveInfo(w)
	case "GET /debug/lagwhy/metrics":
		a.serveMetrics(w, r)
	case "GET /debug/lagwhy/host":
		a.serveHost(w, r)
	case "POST /debug/lagwhy/capture":
		a.holdCapture(w, r)
	case "POST /debug/lagwhy/capture/finish":
		a.finishCapture()
	case "POST /debug/lagwhy/flight":
		a.flight.hold(w, r)
	case "GET /debug/lagwhy/flight/snapshot":
		a.flight.snapshot(w)
	default:
		if name, ok := strings.CutPrefix(r.URL.Path, "/debug/pprof/"); ok && r.Method == http.MethodGet {
			serveSnapshot(w, r, name)
			return
		}
		refuse(w, http.StatusNotFound, "the agent has no such endpoint")
	}
}

// refuse answers as net/http/pprof does, so that go tool pprof shows the reason.
func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("X-Go-Pprof", "1")
	http.Error(w, reason, status)
}
