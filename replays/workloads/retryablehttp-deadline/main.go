// A page that gives its exchange rates 50 ms, and otherwise shows the last known. They are down.
package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"example.com/app/service"
)

func unavailable(l net.Listener) {
	service.Check(http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})))
}

func routes(mux *http.ServeMux) {
	client := retryablehttp.NewClient()
	client.Logger, client.HTTPClient = nil, &http.Client{}
	mux.HandleFunc("GET /rates", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 50*time.Millisecond)
		defer cancel()
		reply, err := client.Do(service.Must(retryablehttp.NewRequest("GET", "http://"+service.Peer, nil)).WithContext(ctx))
		if err != nil {
			service.Reply(w, "last known", nil)
			return
		}
		defer reply.Body.Close()
		_, _ = io.Copy(w, reply.Body)
	})
}

func main() { service.Main(service.Workload{Peer: unavailable, Routes: routes}) }
