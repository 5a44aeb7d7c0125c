package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
)

// The programs here have no fault, with or without -healthy, but look as if
// they had one.

// slowBesideFast serves /report, whose every request takes 60 ms, beside a
// fast /work. A child process asks for the reports.
func slowBesideFast(bool) http.HandlerFunc {
	warehouse, stock := startBackend(60), startBackend(5)
	http.HandleFunc("/report", func(w http.ResponseWriter, r *http.Request) {
		reply(w, fetch(pooledClient, warehouse))
	})
	startChild("visitor " + baseURL + "/report")
	return func(w http.ResponseWriter, r *http.Request) { reply(w, fetch(pooledClient, stock)) }
}

// warmingCache grows ever more slowly towards 400 entries.
func warmingCache(bool) http.HandlerFunc {
	var cache sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		key := rand.IntN(400)
		if _, found := cache.Load(key); !found {
			cache.Store(key, buildResponse())
		}
		renderPage(w, int64(key))
	}
}

// growingPool starts a worker, with its buffer, for each of the first 600 jobs.
func growingPool(bool) http.HandlerFunc {
	jobs, backend := make(chan chan int), startBackend(5)
	var submitted atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		if submitted.Add(1) <= 600 {
			go poolWorker(jobs, backend)
		}
		result := make(chan int)
		jobs <- result
		fmt.Fprintln(w, <-result)
	}
}

func poolWorker(jobs <-chan chan int, backend string) {
	scratch := buildResponse()
	for result := range jobs {
		fetch(pooledClient, backend)
		result <- int(scratch[rand.IntN(len(scratch))])
	}
}

// longReply makes one call, whose reply arrives in 30 pieces and is read in a loop.
func longReply(bool) http.HandlerFunc {
	export := startChild("http") + "/export"
	return func(w http.ResponseWriter, r *http.Request) {
		rows, err := countRows(export)
		answer(w, rows, err)
	}
}

func countRows(url string) (n int, _ error) {
	response, err := pooledClient.Get(url)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	rows := bufio.NewScanner(response.Body)
	for rows.Scan() {
		n++
	}
	return n, rows.Err()
}
