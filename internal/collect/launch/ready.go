package launch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A Probe tells whether a service has come up.
type Probe struct {
	url     *url.URL
	request bool // an HTTP request must succeed; otherwise any answer will do
}

// WaitFor reads "host:port", which must accept a connection, or a URL: an HTTP
// one must answer a GET with success, and a dns:// one must answer a query.
func WaitFor(address string) (*Probe, error) {
	if !strings.Contains(address, "://") {
		address = "tcp://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || port(u) == "" {
		return nil, errors.New("--wait-for needs host:port or a URL, such as localhost:8080 or http://localhost:8080/healthz")
	}
	return &Probe{u, strings.HasPrefix(u.Scheme, "http")}, nil
}

// Listener returns a probe of the server behind a URL that sends it no HTTP request.
func Listener(address string) (*Probe, error) {
	probe, err := WaitFor(address)
	if err == nil {
		probe.request = false
	}
	return probe, err
}

func port(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443", "grpcs": "443", "dns": "53"}[u.Scheme])
}

// String is the probe's host and port.
func (p *Probe) String() string { return net.JoinHostPort(p.url.Hostname(), port(p.url)) }

func (p *Probe) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if p.request {
		return p.succeeds(ctx)
	}
	if p.url.Scheme == "dns" && p.answersQuery(ctx) {
		return true
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.String())
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func (p *Probe) succeeds(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url.String(), nil)
	if err != nil {
		return false
	}
	// Only the status is used, and a program run for a test rarely has a trusted certificate.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode < http.StatusBadRequest
}

func (p *Probe) answersQuery(ctx context.Context) bool {
	const rootServersQuery = "\x00\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00" + "\x00\x00\x02\x00\x01"
	conn, err := new(net.Dialer).DialContext(ctx, "udp", p.String())
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(300 * time.Millisecond))
	if _, err = conn.Write([]byte(rootServersQuery)); err == nil {
		_, err = conn.Read(make([]byte, 4096))
	}
	return err == nil
}
