// Contacts removes duplicates in quadratic time, which only its largest
// customer feels.
package main

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func unique(addresses []string) []string {
	kept := make([]string, 0, len(addresses))
	for _, address := range addresses {
		if !slices.Contains(kept, address) {
			kept = append(kept, address)
		}
	}
	return kept
}

func main() {
	addresses := make([]string, 8000)
	for i := range addresses {
		addresses[i] = fmt.Sprintf("user%06d@example.com", i)
	}
	var requests atomic.Int64
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		size := 40
		if requests.Add(1)%40 == 0 {
			size = len(addresses)
		}
		fmt.Fprintln(w, len(unique(addresses[:size])))
	})
}
