// Receipts remembers every message that it has seen, and forgets none.
package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

var (
	mu   sync.Mutex
	seen = map[string]time.Time{}
)

func firstSight(sender, sequence uint64) bool {
	key := fmt.Sprintf("%016x/%016x", sender, sequence)
	mu.Lock()
	defer mu.Unlock()
	_, known := seen[key]
	seen[key] = time.Now()
	return !known
}

func main() {
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		sender, fresh := rand.Uint64(), 0
		for sequence := range uint64(50) {
			if firstSight(sender, sequence) {
				fresh++
			}
		}
		fmt.Fprintln(w, fresh)
	})
}
