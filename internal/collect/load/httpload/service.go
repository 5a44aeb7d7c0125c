package httpload

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// Options say what to send, and how.
type Options struct {
	Targets         []Target // taken in turn
	Version         int      // 1 or 2; 0 takes HTTP/2 where TLS offers it
	NoKeepAlive     bool
	FollowRedirects bool
	TLS             *tls.Config // nil for the defaults
}

const (
	defaultConnections = 4096
	// bodyMemory bounds the copies of a body that wait on a server that does not read.
	bodyMemory = 512 << 20
)

// An origin is a server that some targets share.
type origin struct {
	address socket.Address
	tls     *tls.Config // nil for plain HTTP
	http2   bool
}

// Prepare finds each server and checks that it can be spoken to. It sends no request.
func Prepare(ctx context.Context, options Options, timeout time.Duration) (exchange.Service, error) {
	var service exchange.Service
	var origins []origin
	var messages []message
	indexes := map[string]int{}
	allHTTP2, largestBody := true, 1
	for _, target := range options.Targets {
		index, seen := indexes[target.origin()]
		if !seen {
			found, err := findOrigin(ctx, target, options, timeout)
			if err != nil {
				return service, err
			}
			index = len(origins)
			indexes[target.origin()], origins = index, append(origins, found)
			allHTTP2 = allHTTP2 && found.http2
		}
		m := target.message(!options.NoKeepAlive)
		m.origin = index
		messages = append(messages, m)
		largestBody = max(largestBody, len(target.Body))
	}
	service.Targets, service.Protocol = names(options.Targets), "HTTP/1.1"
	if allHTTP2 {
		service.Protocol = "HTTP/2"
	}
	service.Connections = min(defaultConnections, bodyMemory/largestBody)
	service.Parallel = allHTTP2 || options.FollowRedirects
	service.NewClient = func(connections int, sink exchange.Sink) (exchange.Client, error) {
		if service.Parallel {
			return newStandardClient(options, allHTTP2, connections, sink), nil
		}
		return newPool(origins, messages, connections, sink)
	}
	return service, nil
}

// maxNumbered is the most targets for which those of one name are told apart.
const maxNumbered = 100

// names names each target. Those that differ only in what a name leaves out are
// numbered, and a target that is repeated to give it weight keeps one name.
func names(targets []Target) []string {
	all := make([]string, len(targets))
	for i, target := range targets {
		if all[i] = target.Name(); len(targets) > maxNumbered {
			continue
		}
		if slices.ContainsFunc(targets, func(other Target) bool { return other.Name() == all[i] && !target.equal(other) }) {
			all[i] += fmt.Sprintf(" (target %d)", slices.IndexFunc(targets, target.equal)+1)
		}
	}
	return all
}

func findOrigin(ctx context.Context, target Target, options Options, timeout time.Duration) (origin, error) {
	address, conn, err := socket.Resolve(ctx, target.URL.Hostname(), port(target.URL), false, timeout)
	if err != nil {
		return origin{}, err
	}
	if conn != nil {
		defer conn.Close()
	}
	found := origin{address: address, http2: options.Version == 2}
	if target.URL.Scheme == "http" {
		return found, nil
	}
	found.tls = new(tls.Config)
	if options.TLS != nil {
		found.tls = options.TLS.Clone()
	}
	found.tls.ServerName, found.tls.NextProtos = target.URL.Hostname(), []string{"http/1.1"}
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
		return found, fmt.Errorf("cannot trust %s: %w: give its authority with --cacert FILE, or pass --insecure", target.origin(), err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return found, fmt.Errorf("%s does not speak TLS: try http://", target.origin())
	case cause == loadresult.TLS:
		return found, fmt.Errorf("%s refused the TLS handshake: %w: if it wants a client certificate, give --cert and --key", target.origin(), err)
	case err != nil: // a struggling server: the load will count it
	case options.Version == 2 && protocol != "h2":
		return found, fmt.Errorf("%s does not offer HTTP/2: leave out --http2", target.origin())
	default:
		found.http2 = protocol == "h2"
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
