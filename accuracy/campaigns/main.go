// Campaigns is healthy: a bounded queue takes each burst of mail, and its
// workers empty it well before the next.
package main

import (
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func send(queue <-chan int, relay string) {
	for recipient := range queue {
		service.Check(backend.Call(relay + "&to=" + strconv.Itoa(recipient)))
	}
}

func main() {
	remote := backend.Start()
	queue := make(chan int, 1000)
	for range 8 {
		go send(queue, remote+"/?ms=10")
	}
	var requests atomic.Int64
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if service.Failed(w, backend.Call(remote+"/?ms=8")) {
			return
		}
		recipients := 1
		if requests.Add(1)%150 == 0 {
			recipients = 200
		}
		for recipient := range recipients {
			queue <- recipient
		}
		w.WriteHeader(http.StatusAccepted)
	})
}
