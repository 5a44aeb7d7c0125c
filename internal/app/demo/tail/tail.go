// Package tail is a wiki that keeps its pages in memory and reports the latest
// edit. It is idle nearly all the time, and in its slow form two or three
// requests in a hundred are made to do the garbage collector's marking.
package tail

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	editInterval     = 2 * time.Second
	sessionRoundTrip = 25 * time.Millisecond
)

// A summary is what one edit changed.
type summary struct {
	edit, page, changes int
}

type wiki struct {
	pages   []page
	started time.Time
	latest  atomic.Pointer[summary]

	comparing sync.Mutex // guards rows
	rows      rowMaker
}

// New returns the wiki, which serves GET /changes.
func New(_ context.Context, fixed bool) http.Handler {
	k := &wiki{pages: generatePages(), started: time.Now(), rows: freshRows{}}
	if fixed {
		k.rows = new(twoRows)
	}
	k.latest.Store(k.summarize(0))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /changes", k.serveChanges)
	return mux
}

func (k *wiki) serveChanges(w http.ResponseWriter, _ *http.Request) {
	time.Sleep(sessionRoundTrip) // stands in for a call to the store of sessions

	// The first reader after an edit works out what changed. Meanwhile the others see the edit before.
	edit := int(time.Since(k.started) / editInterval)
	if edit > k.latest.Load().edit && k.comparing.TryLock() {
		k.latest.Store(k.summarize(edit))
		k.comparing.Unlock()
	}

	latest := k.latest.Load()
	fmt.Fprintf(w, "edit %d added or removed %d lines of page %d\n", latest.edit, latest.changes, latest.page)
}

func (k *wiki) summarize(edit int) *summary {
	page := edit % len(k.pages)
	return &summary{edit, page, distance(k.pages[page].previous, k.pages[page].current, k.rows)}
}
