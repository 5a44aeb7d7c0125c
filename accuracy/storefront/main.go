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
	reservation, err := backend.Get(database + "/reserve?ms=8")
	if err != nil {
		return err
	}
	price, err := backend.Get(database + "/price?ms=8&reservation=" + reservation)
	if err != nil {
		return err
	}
	return backend.Call(database + "/record?ms=8&price=" + price)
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
