// Leaderboard ranks all its players again for each score, under one lock.
package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sort"
	"sync"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type board struct {
	mu             sync.Mutex
	scores, ranked []int
}

func (b *board) submit(player, score int) (rank int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.scores[player] = score
	b.ranked = append(b.ranked[:0], b.scores...)
	slices.Sort(b.ranked)
	return len(b.ranked) - sort.SearchInts(b.ranked, score)
}

func main() {
	const players = 15_000
	game := &board{scores: rand.Perm(players)}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, game.submit(rand.IntN(players), rand.IntN(players)))
	})
}
