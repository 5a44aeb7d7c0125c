// Scores is healthy: 200 clients hold long polls, each of which waits up to two
// seconds and is renewed.
package main

import (
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func poll(w http.ResponseWriter, r *http.Request) {
	select {
	case <-time.After(time.Second + rand.N(time.Second)):
		w.WriteHeader(http.StatusOK)
	case <-r.Context().Done():
	}
}

func subscribe(_ net.Listener, url string) {
	for range 200 {
		go func() {
			for backend.Call(url) == nil {
			}
		}()
	}
}

func main() {
	results := backend.Start() + "/?ms=8"
	polls := service.ListenAnywhere()
	service.Child("subscribers", "http://"+polls.Addr().String(), subscribe)
	go func() { service.Check(http.Serve(polls, http.HandlerFunc(poll))) }()
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		service.Failed(w, backend.Call(results))
	})
}
