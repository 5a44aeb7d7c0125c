package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"sync"
)

func regexpsPerRequest(healthy bool) http.HandlerFunc {
	var patterns []string
	for i := range 40 {
		patterns = append(patterns, fmt.Sprintf(`^/v%d/(users|teams|orders)/[0-9a-f]{8}-[0-9a-f]{4}/(\w{1,16})$`, i))
	}
	atStart := compileRoutes(patterns)
	return func(w http.ResponseWriter, r *http.Request) {
		routes := atStart
		if !healthy {
			routes = compileRoutes(patterns)
		}
		for i, route := range routes {
			if route.MatchString("/v39/orders/0badcafe-f00d/items") {
				fmt.Fprintln(w, i)
			}
		}
	}
}

func compileRoutes(patterns []string) []*regexp.Regexp {
	routes := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		routes[i] = regexp.MustCompile(pattern) // want repeated-setup
	}
	return routes
}

var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compressorPerRequest(healthy bool) http.HandlerFunc {
	rows := sampleRows(3)
	return func(w http.ResponseWriter, r *http.Request) {
		for _, row := range rows {
			if healthy {
				compressPooled(w, row)
			} else {
				compress(w, row)
			}
		}
	}
}

func compress(w io.Writer, text string) {
	member := gzip.NewWriter(w)         // want repeated-setup
	_, _ = io.WriteString(member, text) // want repeated-setup
	member.Close()
}

func compressPooled(w io.Writer, text string) {
	member := compressors.Get().(*gzip.Writer)
	defer compressors.Put(member)
	member.Reset(w)
	_, _ = io.WriteString(member, text)
	member.Close()
}
