// Package dns is an authoritative DNS server. It answers from zone files,
// prefers addresses near the client, picks among them by weight, and caches
// its answers. Each of its faults can be switched on alone.
package dns

import (
	"context"
	"embed"
	"io/fs"
	"net"
	"runtime"

	"github.com/miekg/dns"

	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

//go:embed zones
var builtIn embed.FS

// Config says what to serve and how.
type Config struct {
	Addr   string // on loopback; port 0 picks a free one
	Zones  fs.FS  // files named ORIGIN.zone, and optionally locations.txt; nil for the built-in ones
	Faults Faults
	Debug  bool // log every query
}

// Start serves DNS over UDP and TCP until ctx ends, and returns the address that it listens on.
func Start(ctx context.Context, config Config) (addr string, err error) {
	if addr, err = service.Loopback(config.Addr); err != nil {
		return "", err
	}
	if config.Zones == nil {
		if config.Zones, err = fs.Sub(builtIn, "zones"); err != nil {
			return "", err
		}
	}
	handler, err := newHandler(ctx, config)
	if err != nil {
		return "", err
	}

	// TCP goes first because it has no SO_REUSEPORT: it fails if another server
	// has the port, where UDP would quietly share that server's queries.
	tcp := &dns.Server{Addr: addr, Net: "tcp", Handler: handler}
	if err := launch(ctx, tcp); err != nil {
		return "", err
	}
	addr = tcp.Listener.Addr().(*net.TCPAddr).String()
	sockets := socketCount(config.Faults)
	for range sockets {
		if err := launch(ctx, &dns.Server{Addr: addr, Net: "udp", Handler: handler, ReusePort: sockets > 1}); err != nil {
			return "", err
		}
	}
	return addr, nil
}

// socketCount is how many UDP sockets share the port. Go lets one goroutine at
// a time write to a socket. Only Linux spreads clients over several.
func socketCount(faults Faults) int {
	if faults.Socket || runtime.GOOS != "linux" {
		return 1
	}
	return 8 * runtime.GOMAXPROCS(0)
}

// launch returns once server is listening.
func launch(ctx context.Context, server *dns.Server) error {
	started := make(chan error, 2)
	server.NotifyStartedFunc = func() { started <- nil }
	go func() { started <- server.ListenAndServe() }()
	if err := <-started; err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = server.Shutdown() }) // it fails only if the server has stopped already
	return nil
}
