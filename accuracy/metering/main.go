// Metering has one writer, which commits whatever has gathered every 5 ms. Most
// of each request is the wait for that timer.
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

// commitAtOnce starts as soon as there is work, and takes along whatever has gathered.
func commitAtOnce(pending chan chan error, ledger string) {
	for first := range pending {
		batch := []chan error{first}
		for range len(pending) {
			batch = append(batch, <-pending)
		}
		err := backend.Call(ledger)
		for _, done := range batch {
			done <- err
		}
	}
}

func main() {
	ledger := backend.Start() + "/?ms=1"
	pending := make(chan chan error, 1024)
	if service.Fixed() {
		go commitAtOnce(pending, ledger)
	} else {
		go commit(pending, ledger)
	}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		done := make(chan error, 1)
		pending <- done
		service.Failed(w, <-done)
	})
}
