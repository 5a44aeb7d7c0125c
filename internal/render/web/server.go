// Package web is lagwhy in a browser: a guarded local server, the embedded
// pages, and the answers that they ask for.
package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// A Server is a bound address that pages are served from.
type Server struct {
	listener net.Listener
	bound    netip.AddrPort
	name     string // the host as the user gave it
	token    string // that every request needs; "" for none
}

// TokenVariable names the environment variable that sets the token, so that it outlasts a restart.
const TokenVariable = "LAGWHY_LISTEN_TOKEN"

// goodToken is long enough not to be guessed, and the same in a URL, a cookie and a header.
var goodToken = regexp.MustCompile(`^[A-Za-z0-9._~-]{16,}$`)

// Listen binds address, which is HOST:PORT, or :PORT or PORT on loopback. If it is empty, any free port does.
// A server that other machines can reach has a token, as has any if TokenVariable is set.
func Listen(address string) (*Server, error) {
	if address == "" {
		address = "0"
	}
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	name, port, err := net.SplitHostPort(address)
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return nil, errors.New("give a port, or a host and a port, such as localhost:7070")
	}
	if name == "" {
		name = "127.0.0.1"
	}
	token := os.Getenv(TokenVariable)
	if token != "" && !goodToken.MatchString(token) {
		return nil, errors.New(TokenVariable + " must be 16 or more letters, digits and - . _ ~: make one with openssl rand -hex 16, or unset it")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(name, port))
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address", err)
	}
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	s := &Server{listener, netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port()), name, token}
	if s.Public() && token == "" {
		s.token = rand.Text()
	}
	return s, nil
}

// Close releases the address of a server that will not serve.
func (s *Server) Close() error { return s.listener.Close() }

// Public reports whether other machines can reach the server.
func (s *Server) Public() bool { return !s.bound.Addr().IsLoopback() }

// URL returns the address to open on this machine, with the token if there is one.
func (s *Server) URL() string {
	u := url.URL{Scheme: "http", Host: s.bound.String(), Path: "/"}
	if s.bound.Addr().IsUnspecified() {
		u.Host = fmt.Sprintf("localhost:%d", s.bound.Port())
	}
	if s.token != "" {
		u.RawQuery = "token=" + s.token
	}
	return u.String()
}

// Serve answers with handler, behind the guard, until ctx ends. So does every request's context.
func (s *Server) Serve(ctx context.Context, handler http.Handler) error {
	server := &http.Server{
		Handler:           s.guard(handler),
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Trusted types make the browser itself refuse any text that a script treats as markup.
const (
	basePolicy   = "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
	servedPolicy = basePolicy + "; script-src 'self'; style-src 'self'; connect-src 'self'; frame-ancestors 'none'"
)

func (s *Server) guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", servedPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		if !s.answersTo(r.Host) {
			http.Error(w, "lagwhy does not answer to this host name: use its address, or give the name to --listen", http.StatusForbidden)
			return
		}
		if !s.admits(w, r) {
			header.Set("WWW-Authenticate", "Bearer")
			http.Error(w, "lagwhy needs its token: open the whole URL that it printed, or send the token as Authorization: Bearer TOKEN", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// admits reports whether r has the token. One in the URL becomes a cookie, for the page's own requests.
func (s *Server) admits(w http.ResponseWriter, r *http.Request) bool {
	if s.token == "" {
		return true
	}
	is := func(token string) bool { return subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) == 1 }
	name := fmt.Sprint("lagwhy-", s.bound.Port()) // a browser shares cookies among a host's ports
	if is(r.URL.Query().Get("token")) {
		http.SetCookie(w, &http.Cookie{Name: name, Value: s.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
		return true
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && is(token) {
		return true
	}
	cookie, err := r.Cookie(name)
	return err == nil && is(cookie.Value)
}

// answersTo keeps out a site that points its own name at this machine. Any port passes, for the sake of tunnels.
func (s *Server) answersTo(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return ip.IsLoopback() || s.Public()
	}
	if machine, err := os.Hostname(); err == nil && s.Public() && strings.EqualFold(host, machine) {
		return true
	}
	return strings.EqualFold(host, "localhost") || strings.EqualFold(host, s.name)
}

// OpenBrowser shows the server's page in the user's browser: $BROWSER, or else the system's.
func (s *Server) OpenBrowser() error {
	var cmd *exec.Cmd
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		cmd = exec.Command(browser, s.URL())
	case runtime.GOOS == "darwin":
		cmd = exec.Command("open", s.URL())
	case runtime.GOOS == "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", s.URL())
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		return errors.New("there is no display")
	default:
		cmd = exec.Command("xdg-open", s.URL())
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}
