package httpload

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
	"github.com/lagwhy/lagwhy/internal/collect/load/vary"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// Options say what to send, and how.
type Options struct {
	Targets         []Target // taken in turn
	Version         int      // 1 or 2; 0 takes HTTP/2 where TLS offers it
	NoKeepAlive     bool
	FollowRedirects bool
	TLS             *tls.Config // nil for the defaults
	Values          *vary.Set   // for the placeholders in targets; without it they are plain text
}

const (
	defaultConnections = 4096
	// bodyMemory bounds the copies of a body that wait on a server that does not read.
	bodyMemory = 512 << 20
)

// An origin is a server that some targets share.
type origin struct {
	name    string
	address socket.Address
	tls     *tls.Config // nil for plain HTTP
	http2   bool
}

// A service is what the clients of all threads share. They do not change it.
type service struct {
	options  Options
	timeout  time.Duration
	origins  []origin
	messages []message // one for each target
	inFlight int       // the most requests at once, unless the plan asks for more
}

// Prepare finds each server and checks that it can be spoken to. It sends no request.
func Prepare(ctx context.Context, options Options, timeout time.Duration) (exchange.Service, error) {
	s := &service{options: options, timeout: timeout}
	indexes := map[string]int{}
	allHTTP2, largestBody := true, 1
	if options.Targets[0].IsGRPC() {
		options.Version = 2
	}
	for _, target := range options.Targets {
		name := originName(target.URL)
		if _, seen := indexes[name]; !seen {
			found, err := findOrigin(ctx, target.URL, options, timeout)
			if err != nil {
				return exchange.Service{}, err
			}
			indexes[name], s.origins = len(s.origins), append(s.origins, found)
			allHTTP2 = allHTTP2 && found.http2
		}
		m := target.message(!options.NoKeepAlive)
		m.server = indexes[name]
		s.messages = append(s.messages, m)
		largestBody = max(largestBody, len(target.Body))
	}
	for i := range s.origins { // one protocol, so that the figures mean one thing
		s.origins[i].speak(allHTTP2)
	}
	service := exchange.Service{Protocol: "HTTP/1.1", Connections: min(defaultConnections, bodyMemory/largestBody), NewClient: s.newClient}
	if options.Targets[0].IsGRPC() {
		service.Protocol = "gRPC"
	} else if allHTTP2 {
		service.Protocol = "HTTP/2"
	}
	s.inFlight = defaultConnections
	templates := compiler{options.Values, map[bodyKey]*vary.Template{}}
	for i, target := range options.Targets {
		m := &s.messages[i]
		if m.adapt(allHTTP2); options.Values != nil {
			if err := templates.compile(target, m); err != nil {
				return service, err
			}
			s.inFlight = service.Connections // each may have its own body
		}
		if m.varying == nil {
			if m.seal(allHTTP2); !allHTTP2 && !options.FollowRedirects {
				m.fields = nil // the head is all that is needed, and there may be a million
			}
		}
		service.Targets = append(service.Targets, target.Name())
	}
	return service, nil
}

// speak settles the protocol that connections will offer.
func (o *origin) speak(http2 bool) {
	if o.http2 = http2; o.tls == nil {
		return
	}
	if o.tls.NextProtos = []string{"http/1.1"}; http2 {
		o.tls.NextProtos = []string{"h2"}
	}
}

func findOrigin(ctx context.Context, u *url.URL, options Options, timeout time.Duration) (origin, error) {
	address, conn, err := socket.Resolve(ctx, u.Hostname(), port(u), false, timeout)
	if err != nil {
		return origin{}, err
	}
	if conn != nil {
		defer conn.Close()
	}
	found := origin{name: originName(u), address: address, http2: options.Version == 2}
	if httpScheme(u) == "http" {
		return found, nil
	}
	found.tls = new(tls.Config)
	if options.TLS != nil {
		found.tls = options.TLS.Clone()
	}
	found.tls.ServerName = u.Hostname()
	found.speak(found.http2)
	if conn == nil {
		return found, nil
	}
	offer := found.tls.Clone()
	if options.Version != 1 {
		offer.NextProtos = []string{"h2", "http/1.1"}
	}
	protocol, err := negotiate(ctx, conn, offer, timeout)
	switch cause := exchange.CauseOf(err); {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return found, fmt.Errorf("cannot trust %s: %w: give its authority with --cacert FILE, or pass --insecure", found.name, err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return found, fmt.Errorf("%s does not speak TLS: try %s://", found.name, strings.TrimSuffix(u.Scheme, "s"))
	case cause == loadresult.TLS:
		return found, fmt.Errorf("%s refused the TLS handshake: %w: if it wants a client certificate, give --cert and --key", found.name, err)
	case err != nil: // a struggling server: the load will count it
	case isGRPC(u) && protocol != "h2":
		return found, fmt.Errorf("%s does not offer HTTP/2, which gRPC needs: check the port", found.name)
	case options.Version == 2 && protocol != "h2":
		return found, fmt.Errorf("%s does not offer HTTP/2: leave out --http2", found.name)
	default:
		found.speak(protocol == "h2")
	}
	return found, nil
}

func negotiate(ctx context.Context, conn net.Conn, config *tls.Config, timeout time.Duration) (protocol string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client := tls.Client(conn, config)
	defer client.Close()
	err = client.HandshakeContext(ctx)
	return client.ConnectionState().NegotiatedProtocol, err
}
