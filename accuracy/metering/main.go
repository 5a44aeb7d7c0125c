// Metering is healthy: one writer commits whatever has gathered every 5 ms, and
// then answers it all.
package main

import (
	"net/http"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func commit(pending chan chan error, ledger string) {
	var batch []chan error
	flush := time.Tick(5 * time.Millisecond)
	for {
		select {
		case done := <-pending:
			batch = append(batch, done)
		case <-flush:
			if len(batch) == 0 {
				continue
			}
			err := backend.Call(ledger)
			for _, done := range batch {
				done <- err
			}
			batch = batch[:0]
		}
	}
}

func main() {
	ledger := backend.Start() + "/?ms=1"
	pending := make(chan chan error, 1024)
	go commit(pending, ledger)
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		done := make(chan error, 1)
		pending <- done
		service.Failed(w, <-done)
	})
}
