package main

import (
	"net/http"
	"sync/atomic"
)

// emptyBatch dies at its 150th request, whose batch is empty. The goroutine that panics is not one that net/http guards.
func emptyBatch(healthy bool) http.HandlerFunc {
	newest := either(healthy, newestReading, newestReadingIfAny)
	var requests, latest atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		batch := make([]int64, min(requests.Add(1)%150, 8))
		go func() { latest.Store(newest(batch)) }()
		reply(w, true)
	}
}

func newestReading(batch []int64) int64 {
	return batch[len(batch)-1] // want crash
}

func newestReadingIfAny(batch []int64) int64 {
	if len(batch) == 0 {
		return 0
	}
	return batch[len(batch)-1]
}
