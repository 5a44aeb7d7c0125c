package matcher

import (
	"math/big"
	"sync"
)

const (
	recordSize   = 8 << 10
	recentLimit  = 100
	runawayLimit = 50_000 // 400 MB: a slow form that is left running must not take the machine with it
)

// history holds the texts that matched, each in a record with room for notes.
type history struct {
	mu      sync.Mutex
	limit   int
	records [][]byte
}

// keep holds on to what it allocates, so it is in the profile of memory in use
// as well as in that of allocations.
func (h *history) keep(text string) {
	record := append(make([]byte, 0, recordSize), text...) // want heap-leak
	h.mu.Lock()
	defer h.mu.Unlock()
	h.records = append(h.records, record)
	if len(h.records) > h.limit {
		h.records[0] = nil
		h.records = h.records[1:]
	}
}

// countPairs allocates as much as keep and drops it, so it is only in the profile of allocations.
func countPairs(text string) (count int) {
	seen := new(big.Int).Lsh(big.NewInt(1), 1<<16) // a bit for every pair of bytes
	for i := 1; i < len(text); i++ {
		if pair := int(text[i-1])<<8 | int(text[i]); seen.Bit(pair) == 0 {
			seen.SetBit(seen, pair, 1)
			count++
		}
	}
	return count
}
