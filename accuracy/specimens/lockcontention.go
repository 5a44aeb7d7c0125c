package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// A priceList is reloaded in the background from a source that takes 100 ms.
type priceList struct {
	mu      sync.RWMutex
	source  string
	current bool
}

func newPriceList(healthy bool) *priceList {
	prices := &priceList{source: startBackend(100), current: true}
	go func() {
		for range time.Tick(600 * time.Millisecond) {
			if healthy {
				prices.reloadThenSwap()
			} else {
				prices.reload()
			}
		}
	}()
	return prices
}

func (p *priceList) reload() {
	p.mu.Lock()                               // want lock-contention
	p.current = fetch(pooledClient, p.source) // want lock-contention
	p.mu.Unlock()                             // want lock-contention
}

func (p *priceList) reloadThenSwap() {
	current := fetch(pooledClient, p.source)
	p.mu.Lock()
	p.current = current
	p.mu.Unlock()
}

func (p *priceList) lookUp() bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.current
}

// reloadUnderLock also has every request pay for an honest call, which adds up
// to more waiting than the lock does.
func reloadUnderLock(healthy bool) http.HandlerFunc {
	prices, stock := newPriceList(healthy), startBackend(15)
	return func(w http.ResponseWriter, r *http.Request) {
		reply(w, prices.lookUp() && fetch(pooledClient, stock))
	}
}

func reloadUnderLockWithBody(healthy bool) http.HandlerFunc {
	quote := reloadUnderLock(healthy)
	return func(w http.ResponseWriter, r *http.Request) {
		var basket struct{ Items []string }
		if err := json.NewDecoder(r.Body).Decode(&basket); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		quote(w, r)
	}
}

// helpersBehindLock never touches the lock on the request's own goroutine.
func helpersBehindLock(healthy bool) http.HandlerFunc {
	prices, stock := newPriceList(healthy), startBackend(15)
	return func(w http.ResponseWriter, r *http.Request) {
		var helpers sync.WaitGroup
		var item, shipping, inStock bool
		helpers.Go(func() { item = prices.lookUp() })
		helpers.Go(func() { shipping = prices.lookUp() })
		helpers.Go(func() { inStock = fetch(pooledClient, stock) })
		helpers.Wait()
		reply(w, item && shipping && inStock)
	}
}

// A ledger counts the entries that its store has accepted.
type ledger struct {
	mu      sync.Mutex
	store   string
	entries int
}

func (l *ledger) post() int {
	l.mu.Lock()                       // want lock-contention
	defer l.mu.Unlock()               // want lock-contention
	if fetch(pooledClient, l.store) { // want lock-contention
		l.entries++
	}
	return l.entries // want lock-contention
}

func (l *ledger) postThenCount() int {
	stored := fetch(pooledClient, l.store)
	l.mu.Lock()
	defer l.mu.Unlock()
	if stored {
		l.entries++
	}
	return l.entries
}

func newLedger(healthy bool) (post func() int) {
	book := &ledger{store: startBackend(12)}
	if healthy {
		return book.postThenCount
	}
	return book.post
}

// callUnderLock slows every request, not only the tail.
func callUnderLock(healthy bool) http.HandlerFunc {
	post := newLedger(healthy)
	return func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, post()) }
}
