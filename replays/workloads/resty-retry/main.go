// A page whose recommendations are down. It retries once, and then shows a default.
package main

import (
	"net"
	"net/http"

	"github.com/go-resty/resty/v2"

	"example.com/app/service"
)

func unavailable(l net.Listener) {
	service.Check(http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})))
}

func routes(mux *http.ServeMux) {
	client := resty.New().SetRetryCount(1).AddRetryCondition(func(reply *resty.Response, err error) bool {
		return err != nil || reply.StatusCode() >= 500
	})
	mux.HandleFunc("GET /home", func(w http.ResponseWriter, r *http.Request) {
		shown := "bestsellers"
		if reply, err := client.R().SetContext(r.Context()).Get("http://" + service.Peer); err == nil && reply.IsSuccess() {
			shown = reply.String()
		}
		service.Reply(w, shown, nil)
	})
}

func main() { service.Main(service.Workload{Peer: unavailable, Routes: routes}) }
