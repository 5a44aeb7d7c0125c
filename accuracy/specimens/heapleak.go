package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// keptResponses remembers each response in case its request is repeated. Only
// the twin ever forgets one.
func keptResponses(healthy bool) http.HandlerFunc {
	if healthy {
		return recentResponses(100)
	}
	var mu sync.Mutex
	sent, next := map[int][]byte{}, 0
	return func(w http.ResponseWriter, r *http.Request) {
		response := buildResponse()
		mu.Lock()
		sent[next] = response
		next++
		mu.Unlock()
		renderPage(w, int64(len(response)))
	}
}

// fillingCache grows just as fast throughout the window, but has a bound.
func fillingCache(bool) http.HandlerFunc { return recentResponses(20_000) }

func recentResponses(kept int) http.HandlerFunc {
	var mu sync.Mutex
	sent, next := map[int][]byte{}, 0
	return func(w http.ResponseWriter, r *http.Request) {
		response := buildResponse()
		mu.Lock()
		sent[next] = response
		delete(sent, next-kept)
		next++
		mu.Unlock()
		renderPage(w, int64(len(response)))
	}
}

//go:noinline
func buildResponse() []byte {
	response := make([]byte, 32<<10) // want heap-leak
	for i := range response {
		response[i] = byte(i)
	}
	return response
}

// pinnedDocuments keeps 12 bytes of each document, and with them all the rest.
func pinnedDocuments(healthy bool) http.HandlerFunc {
	upload := []byte(strings.Join(sampleRows(800), ""))
	var mu sync.Mutex
	var titles []string
	return func(w http.ResponseWriter, r *http.Request) {
		title := readDocument(upload)[:12]
		if healthy {
			title = strings.Clone(title)
		}
		mu.Lock()
		titles = append(titles, title)
		mu.Unlock()
		fmt.Fprintln(w, title)
		renderPage(w, 0)
	}
}

//go:noinline
func readDocument(upload []byte) string {
	return string(upload) // want heap-leak
}
