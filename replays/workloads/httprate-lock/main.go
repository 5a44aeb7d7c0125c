// An API behind a rate limiter that it never reaches. Each request makes one call of 15 ms.
package main

import (
	"io"
	"net"
	"net/http"
	"time"

	"github.com/go-chi/httprate"

	"example.com/app/service"
)

func prices(l net.Listener) {
	service.Check(http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(15 * time.Millisecond)
		service.Reply(w, 450, nil)
	})))
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}}

func price(w http.ResponseWriter, _ *http.Request) {
	reply, err := client.Get("http://" + service.Peer)
	if err != nil {
		service.Reply(w, nil, err)
		return
	}
	defer reply.Body.Close()
	_, _ = io.Copy(w, reply.Body)
}

func routes(mux *http.ServeMux) {
	mux.Handle("GET /price", httprate.LimitByIP(100000, time.Minute)(http.HandlerFunc(price)))
}

func main() { service.Main(service.Workload{Peer: prices, Routes: routes}) }
