// Package service is what the example services share: a loopback listener and
// the pprof endpoints. They are slow on purpose, so they never face a network.
package service

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/demo/backend"
)

// A Constructor builds a service in its slow or its fixed form. Its background work ends with ctx.
type Constructor func(ctx context.Context, fixed bool) (http.Handler, error)

// Loopback returns addr as an IP address and a port, or an error if other machines could reach it.
func Loopback(addr string) (string, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return "", fmt.Errorf("%w: give a host and a port, such as 127.0.0.1:8080", err)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return "", fmt.Errorf("%s is not a loopback address, and the examples listen on no other: use 127.0.0.1:%s", host, port)
	}
	return net.JoinHostPort(host, port), nil
}

// Listen opens a TCP listener on a loopback address.
func Listen(addr string) (net.Listener, error) {
	addr, err := Loopback(addr)
	if err != nil {
		return nil, err
	}
	return net.Listen("tcp", addr)
}

// Serve serves handler, and the profiles under /debug/pprof/, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/cmdline", pprof.Cmdline)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)

	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Main is the whole main function of an HTTP service that has both forms in one binary.
func Main(defaultAddr string, build Constructor) {
	fixed := flag.Bool("fixed", false, "run the fixed form")
	Run(defaultAddr, func() (http.Handler, error) { return build(context.Background(), *fixed) })
}

// Run parses the flags, builds the handler and serves it on -addr. It does not return.
func Run(defaultAddr string, build func() (http.Handler, error)) {
	backend.ServeIfChild()
	addr := flag.String("addr", defaultAddr, "loopback `address` of the service and its pprof endpoints")
	flag.Parse()
	log.SetFlags(0)

	// An open port means that the service is ready, so its data comes first.
	handler, err := build()
	if err != nil {
		log.Fatal(err)
	}
	listener, err := Listen(*addr)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("listening on http://%s", listener.Addr())
	log.Fatal(Serve(context.Background(), listener, handler))
}

// Every calls do once an interval until ctx ends.
func Every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-ctx.Done():
			return
		}
	}
}
