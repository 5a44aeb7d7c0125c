// Dns is an authoritative DNS server that drowns under a flood of queries.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os"

	"github.com/lagwhy/lagwhy/internal/app/demo/dns"
	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

func main() {
	config := dns.Config{Faults: dns.AllFaults()}
	flag.StringVar(&config.Addr, "addr", "127.0.0.1:8053", "loopback `address` for DNS over UDP and TCP")
	flag.Var(&config.Faults, "faults", "switch on only the faults in this comma-separated `list`")
	flag.BoolVar(&config.Debug, "debug", false, "log every query")
	fixed := flag.Bool("fixed", false, "run the fixed form, with no fault")
	zones := flag.String("zones", "", "`folder` of ORIGIN.zone files, in place of example.com and example.org")
	pprofAddr := flag.String("pprof", "127.0.0.1:8081", "loopback `address` of the pprof endpoints")
	flag.Parse()
	log.SetFlags(0)
	if *fixed {
		config.Faults = dns.Faults{}
	}
	if *zones != "" {
		config.Zones = os.DirFS(*zones)
	}

	ctx := context.Background()
	addr, err := dns.Start(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := service.Listen(*pprofAddr)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("listening on dns://%s and http://%s", addr, listener.Addr())
	log.Fatal(service.Serve(ctx, listener, http.NotFoundHandler()))
}
