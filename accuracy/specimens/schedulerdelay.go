package main

import (
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

var indexVersion atomic.Uint64

// wideBatch rebuilds an index on a goroutine per shard, which takes every
// processor for a while. The twin does the same work on one goroutine.
func wideBatch(healthy bool) http.HandlerFunc {
	runtime.GOMAXPROCS(2)
	backend := startBackend(5)
	go func() {
		for range time.Tick(900 * time.Millisecond) {
			var shards sync.WaitGroup
			for shard := range 12 {
				if healthy {
					rebuildShard(shard)
				} else {
					shards.Go(func() { rebuildShard(shard) }) // want scheduler-delay
				}
			}
			shards.Wait()
		}
	}()
	return func(w http.ResponseWriter, r *http.Request) { reply(w, fetch(pooledClient, backend)) }
}

func rebuildShard(shard int) {
	hash := uint64(shard)
	for key := range uint64(12_000_000) { // want scheduler-delay
		hash = (hash ^ hash>>29 ^ key) * 0x9e3779b97f4a7c15 // want scheduler-delay
	}
	indexVersion.Add(hash)
}
