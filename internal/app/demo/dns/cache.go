package dns

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

const cacheSize = 10_000

// A cache keeps the answers that were used lately. get returns nil for any other.
type cache interface {
	get(question) *answer
	put(question, *answer)
}

// listCache keeps its questions in order of use. One goroutine owns that list,
// so the list needs no lock, and every query has to queue for that goroutine.
type listCache struct {
	answers sync.Map // question to *answer
	used    chan question
	stopped <-chan struct{}
}

func newListCache(ctx context.Context) *listCache {
	c := &listCache{used: make(chan question, 16), stopped: ctx.Done()}
	go c.reorder()
	return c
}

func (c *listCache) get(q question) *answer {
	found, ok := c.answers.Load(q)
	if !ok {
		return nil
	}
	c.touch(q)
	return found.(*answer)
}

func (c *listCache) put(q question, a *answer) {
	c.answers.Store(q, a)
	c.touch(q)
}

func (c *listCache) touch(q question) {
	select { // want channel-contention overload
	case c.used <- q:
	case <-c.stopped:
	}
}

func (c *listCache) reorder() {
	var oldestFirst []question
	for {
		select { // want channel-contention
		case q := <-c.used:
			if i := slices.Index(oldestFirst, q); i >= 0 { // want channel-contention
				oldestFirst = slices.Delete(oldestFirst, i, i+1)
			}
			oldestFirst = append(oldestFirst, q)
			if len(oldestFirst) > cacheSize {
				c.answers.Delete(oldestFirst[0])
				oldestFirst = oldestFirst[1:]
			}
		case <-c.stopped:
			return
		}
	}
}

// clockCache is the fix: a hit only sets a flag. To make room, a hand goes
// round the entries, clearing flags until it finds one that was not set.
type clockCache struct {
	mu      sync.RWMutex
	entries map[question]*clockEntry
	ring    []*clockEntry
	hand    int
}

type clockEntry struct {
	question question
	answer   *answer
	used     atomic.Bool
}

func newClockCache() *clockCache {
	return &clockCache{entries: map[question]*clockEntry{}}
}

func (c *clockCache) get(q question) *answer {
	c.mu.RLock()
	entry := c.entries[q]
	c.mu.RUnlock()
	if entry == nil {
		return nil
	}
	if !entry.used.Load() {
		entry.used.Store(true)
	}
	return entry.answer
}

func (c *clockCache) put(q question, a *answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[q] != nil {
		return
	}
	entry := &clockEntry{question: q, answer: a}
	c.entries[q] = entry
	if len(c.ring) < cacheSize {
		c.ring = append(c.ring, entry)
		return
	}
	for c.ring[c.hand].used.Swap(false) {
		c.hand = (c.hand + 1) % cacheSize
	}
	delete(c.entries, c.ring[c.hand].question)
	c.ring[c.hand] = entry
	c.hand = (c.hand + 1) % cacheSize
}
