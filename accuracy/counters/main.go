// Counters is healthy: its locks are sharded, and a frequent sweep holds each
// for a moment.
package main

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type shard struct {
	mu   sync.Mutex
	hits map[int]int
}

func (s *shard) add(key int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hits[key]++
}

func (s *shard) decay() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, n := range s.hits {
		s.hits[key] = n / 2
	}
}

func main() {
	const keys = 32_000
	origin := backend.Start() + "/?ms=6"
	shards := make([]shard, 64)
	for i := range shards {
		shards[i].hits = map[int]int{}
	}
	for key := range keys {
		shards[key%len(shards)].add(key)
	}
	go func() {
		for range time.Tick(250 * time.Millisecond) {
			for i := range shards {
				shards[i].decay()
			}
		}
	}()
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		for range 30 {
			key := rand.IntN(keys)
			shards[key%len(shards)].add(key)
		}
		service.Failed(w, backend.Call(origin))
	})
}
