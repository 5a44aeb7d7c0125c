// Package demo holds the slow services that ship in the binary, and runs one as a child process.
package demo

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/demo/bank"
	"github.com/lagwhy/lagwhy/internal/app/demo/dns"
	"github.com/lagwhy/lagwhy/internal/app/demo/matcher"
	"github.com/lagwhy/lagwhy/internal/app/demo/orders"
	"github.com/lagwhy/lagwhy/internal/app/demo/receipts"
	"github.com/lagwhy/lagwhy/internal/app/demo/search"
	"github.com/lagwhy/lagwhy/internal/app/demo/service"
	"github.com/lagwhy/lagwhy/internal/app/demo/shop"
	"github.com/lagwhy/lagwhy/internal/app/demo/tail"
)

// A Case is a service, and the load that brings out its fault.
type Case struct {
	Name    string
	Summary string // what its users see, without giving the cause away

	Path        string
	Rate        float64 // requests a second, or
	Concurrency int     // clients
	Duration    time.Duration
	Timeout     time.Duration // of a request, if not the default

	start starter
}

// A starter returns what to serve beside the pprof endpoints at address, and the base URL of the load.
type starter func(ctx context.Context, address net.Addr, fixed bool) (handler http.Handler, base string, err error)

// Cases returns every case, the default one first.
func Cases() []Case {
	return []Case{{
		Name: "shop", Summary: "a checkout that stalls now and then",
		Path: "/checkout?item=kettle", Rate: 300, Duration: 5 * time.Second, start: overHTTP(shop.New),
	}, {
		Name: "orders", Summary: "a list of orders that is always slow while the CPU is idle",
		Path: "/orders", Rate: 20, Duration: 5 * time.Second, start: overHTTP(orders.New),
	}, {
		Name: "dns", Summary: "a DNS server that answers far fewer queries than it could",
		Path: "/www.example.com", Concurrency: 200, Duration: 5 * time.Second, start: startDNS,
	}, {
		Name: "tail", Summary: "a wiki whose p99 jumps while the machine is idle",
		Path: "/changes", Rate: 20, Duration: 10 * time.Second, start: overHTTP(tail.New),
	}, {
		Name: "search", Summary: "a news search that runs out of CPU",
		Path: "/search?term=harbour", Concurrency: 100, Duration: 5 * time.Second, start: overHTTP(search.New),
	}, {
		Name: "matcher", Summary: "a service with regular latency spikes and growing memory",
		Path: "/match?text=order-1042", Rate: 500, Duration: 5 * time.Second, start: overHTTP(matcher.New),
	}, {
		Name: "receipts", Summary: "a till that is fast until it runs out of memory",
		Path: "/pay", Rate: 400, Duration: 5 * time.Second, start: overHTTP(receipts.New),
	}, {
		Name: "bank", Summary: "a bank whose deposits stop for good",
		Path: "/deposit", Rate: 100, Duration: 4 * time.Second, Timeout: time.Second, start: overHTTP(bank.New),
	}}
}

// Find returns the case with a name.
func Find(name string) (Case, error) {
	var names []string
	for _, c := range Cases() {
		if c.Name == name {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return Case{}, fmt.Errorf("no demo is called %q: choose one of %s", name, strings.Join(names, ", "))
}

func overHTTP(build service.Constructor) starter {
	return func(ctx context.Context, address net.Addr, fixed bool) (http.Handler, string, error) {
		handler, err := build(ctx, fixed)
		return handler, "http://" + address.String(), err
	}
}

func startDNS(ctx context.Context, _ net.Addr, fixed bool) (http.Handler, string, error) {
	config := dns.Config{Addr: anyLoopbackPort}
	if !fixed {
		config.Faults = dns.AllFaults()
	}
	address, err := dns.Start(ctx, config)
	return http.NotFoundHandler(), "dns://" + address, err
}
