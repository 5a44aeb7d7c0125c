package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"log/slog"
	"net/http"
	"strings"
	"sync"
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func sampleRows(n int) []string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf("%06d,widget,warehouse-%02d,in stock,9.99\n", i, i%40)
	}
	return rows
}

func stringsInLoop(healthy bool) http.HandlerFunc {
	rows := sampleRows(420)
	return func(w http.ResponseWriter, r *http.Request) {
		if !healthy {
			fmt.Fprintln(w, len(joinRows(rows)))
			return
		}
		table := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(table)
		table.Reset()
		for _, row := range rows {
			table.WriteString(row)
		}
		fmt.Fprintln(w, table.Len())
	}
}

func joinRows(rows []string) string {
	table := ""
	for _, row := range rows {
		table += row // want allocation
	}
	return table
}

type point struct{ time, value, low, high int64 }

func growingSlice(healthy bool) http.HandlerFunc {
	const length = 22_000
	spare := sync.Pool{New: func() any { return new([length]point) }}
	return func(w http.ResponseWriter, r *http.Request) {
		var series []point
		if healthy {
			room := spare.Get().(*[length]point)
			defer spare.Put(room)
			series = room[:0]
		}
		fmt.Fprintln(w, len(resample(series, length)))
	}
}

//go:noinline
func resample(series []point, n int64) []point {
	for i := range n {
		series = append(series, point{i, i * 3, i, i * 5}) // want allocation
	}
	return series
}

func convertedDocument(healthy bool) http.HandlerFunc {
	text := strings.Join(sampleRows(1600), "")
	raw := []byte(text)
	return func(w http.ResponseWriter, r *http.Request) {
		var sum uint32
		for page := range 55 {
			if healthy {
				sum += crc32.ChecksumIEEE(raw[page*512:][:512])
			} else {
				sum += pageChecksum(text, page)
			}
		}
		fmt.Fprintln(w, sum)
	}
}

func pageChecksum(text string, page int) uint32 {
	raw := []byte(text) // want allocation
	return crc32.ChecksumIEEE(raw[page*512:][:512])
}

// A gauge remembers its latest sample.
type gauge struct {
	boxed any
	plain point
}

//go:noinline
func (g *gauge) setAny(sample any) { g.boxed = sample }

//go:noinline
func (g *gauge) set(sample point) { g.plain = sample }

func boxedSamples(healthy bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		replaySamples(new(gauge), healthy)
		reply(w, true)
	}
}

func replaySamples(g *gauge, typed bool) {
	for i := range int64(40_000) {
		if typed {
			g.set(point{time: i, value: i})
		} else {
			g.setAny(point{time: i, value: i}) // want allocation
		}
	}
}

func disabledLog(healthy bool) http.HandlerFunc {
	rows := sampleRows(300)
	return func(w http.ResponseWriter, r *http.Request) {
		verbose := !healthy || slog.Default().Enabled(r.Context(), slog.LevelDebug)
		fmt.Fprintln(w, countInStock(rows, verbose))
	}
}

func countInStock(rows []string, verbose bool) (n int) {
	for i, row := range rows {
		if verbose {
			slog.Debug(fmt.Sprintf("row %d of %d: %s, after %s", i, len(rows), row, rows[max(0, i-30):i])) // want allocation
		}
		if strings.Contains(row, "in stock") {
			n++
		}
	}
	return n
}
