package httpload

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http2/hpack"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const (
	maxRedirects = 10
	// These bound the cost of redirects that name a new host every time.
	maxOrigins = 1000 // that they add
	maxLookups = 64   // at once
)

// redirected returns the unsealed message that follows a reply, or nil if the
// reply is the last. What the user gave stays with the origin it was given for:
// another gets none of the headers, and a redirect that would take the body
// there is not followed.
func (m *message) redirected(status int, location string) (*message, error) {
	method, body := m.fields[fieldMethod].Value, m.body
	switch status {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		if body = nil; method != http.MethodHead {
			method = http.MethodGet
		}
	default:
		return nil, nil
	}
	from, err := url.ParseRequestURI(m.fields[fieldPath].Value)
	if err != nil {
		return nil, err
	}
	from.Scheme, from.Host = m.url.Scheme, m.url.Host
	to, err := from.Parse(location)
	if err == nil && isGRPC(to) {
		err = errors.ErrUnsupported
	} else if err == nil {
		err = checkURL(to)
	}
	if err != nil {
		return nil, err
	}
	host, trusted := m.fields[fieldAuthority].Value, staysWith(from, to)
	if !trusted {
		if host = to.Host; len(body) > 0 {
			return nil, nil
		}
	}
	next := &message{url: to, fields: pseudoHeaders(method, to, host), body: body, bodiless: m.bodiless, last: m.last}
	for _, f := range m.fields[firstHeader:] {
		name := strings.ToLower(f.Name)
		ofBody := name == "content-length" || body == nil && strings.HasPrefix(name, "content-")
		if !ofBody && (trusted || isOurs(name, f.Value)) {
			next.fields = append(next.fields, hpack.HeaderField{Name: http.CanonicalHeaderKey(name), Value: f.Value})
		}
	}
	return next, nil
}

// staysWith reports whether to is the origin of from, or its usual upgrade to TLS.
func staysWith(from, to *url.URL) bool {
	upgrade := from.Scheme == "http" && port(from) == 80 && to.Scheme == "https" && port(to) == 443
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (upgrade || from.Scheme == to.Scheme && port(from) == port(to))
}

// isOurs reports whether a header says no more than lagwhy would by itself.
func isOurs(name, value string) bool {
	return name == "user-agent" && value == userAgent() || name == "accept-encoding" && value == "gzip" || name == "connection" && value == "close"
}

// follow reports whether it took the call on, to its next address or to failure.
func (c *client) follow(k *call, status int, location string) bool {
	next, err := k.message.redirected(status, location)
	switch {
	case err != nil:
		c.fail(k, loadresult.Malformed)
	case next == nil:
		return false
	case k.redirects == maxRedirects:
		c.fail(k, loadresult.Redirects)
	default:
		k.message, k.redirects = next, k.redirects+1
		c.route(k)
	}
	return true
}

// A lookup is what came of finding an origin.
type lookup struct {
	name   string
	origin origin
	err    error
}

// route queues a redirected call, once its server has been found.
func (c *client) route(k *call) {
	m := k.message
	name := originName(m.url)
	if m.server = slices.IndexFunc(c.servers, func(s *server) bool { return s.name == name }); m.server >= 0 {
		m.adapt(c.servers[m.server].http2)
		m.seal(c.servers[m.server].http2)
		c.again(k)
		return
	}
	calls, begun := c.lookups[name]
	if !begun && (len(c.lookups) == maxLookups || len(c.servers) >= len(c.origins)+maxOrigins) {
		c.fail(k, loadresult.Redirects)
		return
	}
	if c.lookups[name] = append(calls, k); begun {
		return
	}
	options := c.options
	if options.TLS != nil && !staysWith(c.messages[k.request.Target].url, m.url) {
		options.TLS = options.TLS.Clone()
		options.TLS.Certificates = nil
	}
	go func() {
		found, err := findOrigin(c.ctx, m.url, options, c.timeout)
		c.found <- lookup{name, found, err}
	}()
}

// arrive moves on the calls that waited for a lookup.
func (c *client) arrive(l lookup) {
	calls := c.lookups[l.name]
	delete(c.lookups, l.name)
	if l.err == nil {
		c.addServer(l.origin)
	}
	for _, k := range calls {
		switch {
		case l.err == nil:
			c.route(k)
		case errors.Is(l.err, socket.ErrRefused):
			c.fail(k, loadresult.Refused)
		case errors.As(l.err, new(*net.DNSError)):
			c.fail(k, loadresult.Unreachable)
		default:
			c.fail(k, exchange.CauseOf(l.err))
		}
	}
}
