package main

import (
	"context"
	"net/http"
	"runtime"
	"runtime/trace"
	"time"
)

// tracedWorker serves no HTTP, but marks each job as a trace task.
func tracedWorker(healthy bool) http.HandlerFunc {
	prices, stock := newPriceList(healthy), startBackend(15)
	jobs := make(chan struct{}, 256)
	for range 48 {
		go func() {
			for range jobs {
				priceOrder(prices, stock)
			}
		}()
	}
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			jobs <- struct{}{}
		}
	}()
	return nil
}

func priceOrder(prices *priceList, stock string) {
	ctx, task := trace.NewTask(context.Background(), "order")
	defer task.End()
	trace.WithRegion(ctx, "price", func() { prices.lookUp() })
	trace.WithRegion(ctx, "reserve", func() { fetch(pooledClient, stock) })
}

// busyWorker has no requests of any kind, and cannot keep up with its ticker.
func busyWorker(healthy bool) http.HandlerFunc {
	runtime.GOMAXPROCS(2)
	count := followerCounter(healthy)
	ticks := time.Tick(3 * time.Millisecond)
	for range 2 {
		go func() {
			for range ticks {
				count()
			}
		}()
	}
	return nil
}

// serialWorkers has eight workers, of which a lock lets one work at a time.
func serialWorkers(healthy bool) http.HandlerFunc {
	post := newLedger(healthy)
	for range 8 {
		go func() {
			for {
				post()
			}
		}()
	}
	return nil
}
