// Quotes is healthy: its heap is tiny, so collections are frequent, and each is
// short.
package main

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

var catalogue = []byte("[" + strings.Repeat(`{"sku": "A-100", "price": 12.5, "tags": ["new", "sale"]},`, 80) + "{}]")

func main() {
	tax := backend.Start() + "/?ms=10"
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		var items []map[string]any
		if service.Failed(w, json.Unmarshal(catalogue, &items)) || service.Failed(w, backend.Call(tax)) {
			return
		}
		service.Failed(w, json.NewEncoder(w).Encode(items))
	})
}
