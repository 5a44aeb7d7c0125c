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

	"github.com/lagwhy/lagwhy/internal/app/demo/backend"
)

const editInterval = 2 * time.Second

// A summary is what one edit changed.
type summary struct {
	edit, page, changes int
}

type wiki struct {
	remote  *backend.Client
	pages   []page
	started time.Time
	latest  atomic.Pointer[summary]

	comparing sync.Mutex // guards rows
	rows      rowMaker
}

// New returns the wiki, which serves GET /changes.
func New(ctx context.Context, fixed bool) (http.Handler, error) {
	remote, err := backend.Start(ctx)
	if err != nil {
		return nil, err
	}
	k := &wiki{remote: remote, pages: generatePages(), started: time.Now(), rows: freshRows{}}
	if fixed {
		k.rows = new(twoRows)
	}
	k.latest.Store(k.summarize(0))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /changes", k.serveChanges)
	return mux, nil
}

func (k *wiki) serveChanges(w http.ResponseWriter, r *http.Request) {
	reader, err := k.reader(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}

	// The first reader after an edit works out what changed. Meanwhile the others see the edit before.
	edit := int(time.Since(k.started) / editInterval)
	if edit > k.latest.Load().edit && k.comparing.TryLock() {
		k.latest.Store(k.summarize(edit))
		k.comparing.Unlock()
	}

	latest := k.latest.Load()
	fmt.Fprintf(w, "%s: edit %d added or removed %d lines of page %d\n", reader, latest.edit, latest.changes, latest.page)
}

func (k *wiki) reader(ctx context.Context) (name string, err error) {
	err = k.remote.Get(ctx, "/sessions/reader", &name)
	return name, err
}

func (k *wiki) summarize(edit int) *summary {
	page := edit % len(k.pages)
	return &summary{edit, page, distance(k.pages[page].previous, k.pages[page].current, k.rows)}
}
