// Profiles remembers look-ups for the length of one request.
package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func newMemo() *expirable.LRU[string, bool] {
	lifetime := 5 * time.Minute
	if service.Fixed() {
		lifetime = 0 // nothing expires, so no goroutine is started
	}
	return expirable.NewLRU[string, bool](16, nil, lifetime)
}

func main() {
	directory := backend.Start() + "/?ms=3"
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		memo := newMemo()
		for _, user := range []string{"author", "editor", "author"} {
			if !memo.Contains(user) {
				if service.Failed(w, backend.Call(directory)) {
					return
				}
				memo.Add(user, true)
			}
		}
		fmt.Fprintln(w, memo.Keys())
	})
}
