package collect

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/lagwhy/lagwhy/internal/base/version"
	"github.com/lagwhy/lagwhy/internal/collect/watchdog"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

const connectLimit = 10 * time.Second

// Access is what it takes to be let in to a target.
type Access struct {
	Headers           []string // "Name: value"
	CAFile            string   // PEM, trusted beside the system's authorities
	CertFile, KeyFile string   // PEM; the key may be in CertFile
	Insecure          bool
}

// A Target is the pprof endpoints of one process. It is safe for concurrent use.
type Target struct {
	name   string  // without credentials
	index  url.URL // ends in a slash
	socket string
	tunnel bool // the index's host and port are not those of this machine
	header http.Header
	client *http.Client
	// connect makes a connection for the client.
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	heard   atomic.Bool // see Grace
}

// NewTarget reads "host:port", a base URL, any URL under /debug/pprof, or
// "unix:" and the path of a socket. It makes no connection.
func NewTarget(address string, access Access) (*Target, error) {
	t := &Target{header: http.Header{"User-Agent": {"lagwhy/" + version.String()}}}
	t.connect = (&net.Dialer{Timeout: connectLimit}).DialContext
	// A connection per request leaves no idle goroutine of ours in the target's profiles.
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: t.dial,
		DisableKeepAlives: true, DisableCompression: true,
	}
	var err error
	if socket, ok := strings.CutPrefix(address, "unix:"); ok {
		t.name, t.socket = address, socket
		t.index = url.URL{Scheme: "http", Host: "localhost", Path: "/debug/pprof/"}
		transport.Proxy = nil
		direct := t.connect
		t.connect = func(ctx context.Context, _, _ string) (net.Conn, error) { return direct(ctx, "unix", socket) }
	} else {
		if t.index, err = indexURL(address); err != nil {
			return nil, err
		}
		t.name = t.index.Scheme + "://" + t.index.Host + strings.TrimSuffix(t.index.Path, "/debug/pprof/")
	}
	for i, line := range access.Headers {
		name, value, ok := strings.Cut(line, ":")
		if value = strings.TrimSpace(value); !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			// The text is not shown, since it is likely to be a credential.
			return nil, fmt.Errorf("target header %d is not a header: write it as 'Name: value'", i+1)
		}
		if value == "" { // without quotes, the credential has become an argument, and would be taken for a host
			return nil, fmt.Errorf("header %d has no value: write it in quotes, as 'Name: value'", i+1)
		}
		t.header.Set(name, value)
	}
	if transport.TLSClientConfig, err = access.tlsConfig(); err != nil {
		return nil, err
	}
	// Following a redirect would hand the headers to wherever it leads.
	t.client = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
	return t, nil
}

// NewTunnel is NewTarget for a process that is reached through connect, whatever
// host and port its address has. A *Failure from connect is passed on as it is.
func NewTunnel(name, address string, access Access, connect func(context.Context) (net.Conn, error)) (*Target, error) {
	t, err := NewTarget(address, access)
	if err != nil {
		return nil, err
	}
	t.name, t.tunnel = name, true
	t.client.Transport.(*http.Transport).Proxy = nil
	t.connect = func(ctx context.Context, _, _ string) (net.Conn, error) { return connect(ctx) }
	return t, nil
}

// unreadLimit is how long a trace may queue in the target's memory. The agent has the same limit.
const unreadLimit = 10 * time.Second

type guardedKey struct{}

// Guarded returns a context whose requests are hung up on when lagwhy stops
// reading the reply, even if that is because lagwhy is suspended. It is for traces.
func Guarded(ctx context.Context) context.Context { return context.WithValue(ctx, guardedKey{}, true) }

func (t *Target) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := t.connect(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if ctx.Value(guardedKey{}) != nil {
		conn = watchdog.Guard(conn, unreadLimit)
	}
	t.heard.Store(true)
	return heardConn{conn, &t.heard}, nil
}

// String names the target, without credentials.
func (t *Target) String() string { return t.name }

func indexURL(address string) (url.URL, error) {
	const forms = "give host:port or a URL, such as localhost:6060 or https://shop.example.com/debug/pprof"
	address = strings.TrimSpace(address)
	if _, err := strconv.ParseUint(address, 10, 64); err == nil {
		return url.URL{}, fmt.Errorf("the target %s is a bare number: %s", address, forms)
	}
	if !strings.Contains(address, "://") {
		if strings.HasPrefix(address, ".") || strings.HasPrefix(address, "/") || strings.HasSuffix(address, capture.Extension) {
			return url.URL{}, fmt.Errorf("the target %s is a path, not an address: use lagwhy analyze for a file, lagwhy run for a package or a binary, or unix:PATH for a socket", address)
		}
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return url.URL{}, errors.New("the target is not an HTTP address: " + forms)
	}
	if u.Hostname() == "" {
		u.Host = "localhost" + u.Host
	}
	// Some routers mount the handlers elsewhere, as in /admin/pprof/.
	path := strings.TrimRight(u.Path, "/") + "/"
	if i := strings.LastIndex(path, "/pprof/"); i >= 0 {
		u.Path = path[:i] + "/pprof/"
	} else {
		u.Path = path + "debug/pprof/"
	}
	// What is left of a pasted URL's query may be a credential, and is sent on.
	query := u.Query()
	for _, name := range []string{"debug", "gc", "seconds"} {
		query.Del(name)
	}
	u.RawPath, u.RawQuery, u.Fragment = "", query.Encode(), ""
	return *u, nil
}

func (a Access) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: a.Insecure}
	if a.CAFile != "" {
		pem, err := os.ReadFile(a.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--target-cacert: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--target-cacert: %s holds no certificate in PEM form", a.CAFile)
		}
	}
	if a.CertFile == "" && a.KeyFile != "" {
		return nil, errors.New("--target-key needs its certificate: add --target-cert FILE")
	}
	if a.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, cmp.Or(a.KeyFile, a.CertFile))
		if err != nil {
			return nil, fmt.Errorf("--target-cert and --target-key must be a certificate and its key in PEM form: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Request asks for an endpoint, named relative to /debug/pprof/ with its
// query, such as "heap?gc=1" or "../lagwhy/info". Any reply but 200 is a *Failure.
func (t *Target) Request(ctx context.Context, method, endpoint string) (*http.Response, error) {
	path, query, _ := strings.Cut(endpoint, "?")
	response, err := t.request(ctx, method, path, query)
	if path == "trace" && failedAs(err, notFound) {
		// etcd 3.4 registers the handler with a space after its name.
		if response, second := t.request(ctx, method, "trace ", query); !failedAs(second, notFound) {
			return response, second
		}
	}
	return response, err
}

func (t *Target) request(ctx context.Context, method, path, query string) (*http.Response, error) {
	u := t.index.ResolveReference(&url.URL{Path: path})
	u.RawQuery = strings.Trim(query+"&"+t.index.RawQuery, "&")
	request, err := http.NewRequestWithContext(ctx, method, u.String(), nil)
	if err != nil {
		return nil, t.connectionFailure(err)
	}
	request.Header = t.header.Clone()
	request.Host = cmp.Or(t.header.Get("Host"), request.Host)
	response, err := t.client.Do(request)
	if err != nil {
		return nil, t.connectionFailure(err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, t.statusFailure(u.Path, response)
	}
	return response, nil
}
