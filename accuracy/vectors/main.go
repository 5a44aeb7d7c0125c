// Vectors is healthy: its 256 MB of embeddings never change, and hold no
// pointers to mark.
package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

const width, rows = 256, 1 << 18

func similarities(table, query []float32) []float32 {
	scores := make([]float32, 400)
	for i := range scores {
		row := table[rand.IntN(rows)*width:]
		for j, x := range query {
			scores[i] += x * row[j]
		}
	}
	return scores
}

func main() {
	titles := backend.Start() + "/?ms=5"
	table := make([]float32, width*rows)
	for i := range table {
		table[i] = float32(i%251) / 251
	}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		best := slices.Max(similarities(table, table[:width]))
		if !service.Failed(w, backend.Call(titles)) {
			fmt.Fprintln(w, best)
		}
	})
}
