// Storefront is healthy: its three kinds of request differ in cost, and each
// pays only for its own work.
package main

import (
	"bytes"
	"math/rand/v2"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

var logo = bytes.Repeat([]byte("pixel"), 400)

func checkout(database string) error {
	for _, step := range []string{"reserve", "price", "record"} {
		if err := backend.Call(database + "/" + step + "?ms=8"); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	database := backend.Start()
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		switch kind := rand.IntN(10); {
		case kind < 3:
			_, _ = w.Write(logo)
		case kind < 8:
			service.Failed(w, backend.Call(database+"/product?ms=8"))
		default:
			service.Failed(w, checkout(database))
		}
	})
}
