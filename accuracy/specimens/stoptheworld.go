package main

import (
	"fmt"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"
)

var watchdogReading atomic.Int64

func stackWatchdog(healthy bool) http.HandlerFunc {
	// A request spans a few milliseconds, so that pauses fall inside some.
	backend := startBackend(5)
	updates := make(chan string)
	for range 4000 {
		go subscribe(updates)
	}
	go watchGoroutines(healthy)
	return func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, fetch(pooledClient, backend), compute(50_000))
	}
}

func subscribe(updates <-chan string) {
	for update := range updates {
		fmt.Println(update)
	}
}

func watchGoroutines(countOnly bool) {
	dump := make([]byte, 4<<20)
	for range time.Tick(150 * time.Millisecond) {
		if countOnly {
			watchdogReading.Store(int64(runtime.NumGoroutine()))
		} else {
			watchdogReading.Store(int64(runtime.Stack(dump, true))) // want stop-the-world
		}
	}
}
