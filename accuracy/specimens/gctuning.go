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
		debug.SetGCPercent(1) // want gc-tuning
	}
	return handler
}

// catalogPages keeps about 35 MB alive, most of it with pointers, so that a cycle takes a while on a fast machine too.
// It gives the collector ample room, which only the faulty twins take away.
func catalogPages() http.HandlerFunc {
	debug.SetGCPercent(400)
	catalog := buildCatalog(400_000)
	images := make([]byte, 8<<20)
	return func(w http.ResponseWriter, r *http.Request) {
		renderPage(w, int64(len(catalog[0].name))+int64(images[0]))
	}
}
