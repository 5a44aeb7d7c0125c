// Replicas is healthy: its store's latency varies, and a read that is late gets
// a second try beside it.
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func read(ctx context.Context, store string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	answers := make(chan error, 2)
	try := func() { answers <- backend.Call(fmt.Sprint(store, "/?ms=", 14+int(4*rand.ExpFloat64()))) }
	go try()
	hedge := time.After(25 * time.Millisecond)
	for {
		select {
		case err := <-answers:
			return err
		case <-hedge:
			go try()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func main() {
	store := backend.Start()
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		service.Failed(w, read(r.Context(), store))
	})
}
