// A report is rebuilt under a lock in Redis. A request waits 20 ms for the lock, and otherwise
// serves the old report. Another instance holds the lock throughout.
package main

import (
	"context"
	"net/http"
	"time"

	"github.com/go-redis/redis/v8"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v8"

	"example.com/app/service"
)

func open() *redsync.Redsync {
	return redsync.New(goredis.NewPool(redis.NewClient(service.Must(redis.ParseURL(service.Redis)))))
}

func seed() { service.Check(open().NewMutex("report", redsync.WithExpiry(24*time.Hour)).Lock()) }

func routes(mux *http.ServeMux) {
	locks := open()
	mux.HandleFunc("GET /report", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 20*time.Millisecond)
		defer cancel()
		lock := locks.NewMutex("report", redsync.WithTries(4))
		if lock.LockContext(ctx) != nil {
			service.Reply(w, "old", nil)
			return
		}
		_, err := lock.Unlock()
		service.Reply(w, "new", err)
	})
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
