// A health endpoint with an optional check whose dependency has become slower than its timeout.
package main

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/hellofresh/health-go/v5"

	"example.com/app/service"
)

func search(l net.Listener) {
	service.Check(http.Serve(l, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(30 * time.Millisecond) })))
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}}

func pingSearch(context.Context) error {
	reply, err := client.Get("http://" + service.Peer)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}

func routes(mux *http.ServeMux) {
	checks := service.Must(health.New(health.WithChecks(
		health.Config{Name: "search", Timeout: 5 * time.Millisecond, SkipOnErr: true, Check: pingSearch},
	)))
	mux.Handle("GET /status", checks.Handler())
}

func main() { service.Main(service.Workload{Peer: search, Routes: routes}) }
