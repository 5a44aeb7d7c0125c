// Toggles uploads a snapshot under a read lock. A writer queues behind it, and
// every reader behind the writer.
package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type store struct {
	mu      sync.RWMutex
	rollout map[string]int
}

func (s *store) get(name string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.rollout[name]
}

func (s *store) set(name string, percent int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rollout[name] = percent
}

func (s *store) export(url string) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return backend.Call(fmt.Sprint(url, "&checkout=", s.rollout["checkout"]))
}

func main() {
	archive := backend.Start() + "/?ms=130"
	toggles := &store{rollout: map[string]int{}}
	go func() {
		for range time.Tick(900 * time.Millisecond) {
			service.Check(toggles.export(archive))
		}
	}()
	go func() {
		for range time.Tick(25 * time.Millisecond) {
			toggles.set("checkout", rand.IntN(100))
		}
	}()
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, toggles.get("checkout"))
	})
}
