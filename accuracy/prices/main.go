// Prices keeps the identifier of each recent quote, out of a large JSON document.
package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/tidwall/gjson"
)

var terms = strings.Repeat("Prices may change without notice. ", 700)

func fetchQuote() string {
	return fmt.Sprintf(`{"id": "q-%x", "terms": "%s"}`, rand.Uint64(), terms)
}

func main() {
	var mu sync.Mutex
	recent, next := make([]string, 20_000), 0
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		id := gjson.Get(fetchQuote(), "id").String()
		if service.Fixed() {
			id = strings.Clone(id)
		}
		mu.Lock()
		recent[next%len(recent)] = id
		next++
		mu.Unlock()
		fmt.Fprintln(w, id)
	})
}
