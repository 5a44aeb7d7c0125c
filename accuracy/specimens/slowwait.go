package main

import (
	"net/http"
	"sync/atomic"
	"time"
)

// longBackoff calls a backend that refuses one call in 25, at once.
func longBackoff(healthy bool) http.HandlerFunc {
	backend := startBackend(10) + "&refuse=25"
	backoff := 150 * time.Millisecond
	if healthy {
		backoff = 0
	}
	return func(w http.ResponseWriter, r *http.Request) { reply(w, fetchWithRetry(backend, backoff)) }
}

func fetchWithRetry(url string, backoff time.Duration) bool {
	for range 3 {
		if fetch(pooledClient, url) {
			return true
		}
		time.Sleep(backoff) // want slow-wait
	}
	return false
}

// inlineRenewal has a token that is good for 25 calls and slow to renew.
func inlineRenewal(healthy bool) http.HandlerFunc {
	backend, issuer := startBackend(10), startBackend(150)
	var uses atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		if uses.Add(1)%25 == 0 {
			if healthy {
				go renewToken(issuer)
			} else {
				renewToken(issuer)
			}
		}
		reply(w, fetch(pooledClient, backend))
	}
}

func renewToken(issuer string) {
	fetch(pooledClient, issuer) // want slow-wait
}
