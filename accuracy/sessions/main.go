// Sessions looks its user up in a large expiring cache, then calls a backend.
package main

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/patrickmn/go-cache"
)

const users = 1_500_000

func main() {
	accounts := backend.Start() + "/?ms=10"
	shards := make([]*cache.Cache, 1)
	if service.Fixed() {
		shards = make([]*cache.Cache, 64)
	}
	for i := range shards {
		shards[i] = cache.New(time.Hour, 0)
	}
	for user := range users {
		shards[user%len(shards)].SetDefault(strconv.Itoa(user), true)
	}
	go expire(shards)
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		user := rand.IntN(users)
		if _, found := shards[user%len(shards)].Get(strconv.Itoa(user)); !found {
			http.Error(w, "log in first", http.StatusUnauthorized)
			return
		}
		service.Failed(w, backend.Call(accounts))
	})
}

// expire visits every shard twice a second.
func expire(shards []*cache.Cache) {
	for {
		for _, shard := range shards {
			time.Sleep(500 * time.Millisecond / time.Duration(len(shards)))
			shard.DeleteExpired()
		}
	}
}
