package main

import (
	"net/http"
	"runtime/debug"
)

func tightMemoryLimit(healthy bool) http.HandlerFunc {
	handler := catalogPages()
	if healthy {
		debug.SetMemoryLimit(512 << 20)
	} else {
		debug.SetMemoryLimit(32 << 20) // want gc-tuning
	}
	return handler
}

func lowGCPercent(healthy bool) http.HandlerFunc {
	handler := catalogPages()
	if !healthy {
		debug.SetGCPercent(3) // want gc-tuning
	}
	return handler
}

// catalogPages keeps about 30 MB alive, a third of it with pointers.
func catalogPages() http.HandlerFunc {
	catalog := buildCatalog(150_000)
	images := make([]byte, 22<<20)
	return func(w http.ResponseWriter, r *http.Request) {
		renderPage(w, int64(len(catalog[0].name))+int64(images[0]))
	}
}
