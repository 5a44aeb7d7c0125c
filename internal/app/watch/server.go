package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/render/web"
)

// A Renderer writes a capture's report as one HTML file.
type Renderer func(ctx context.Context, w io.Writer, c *capture.Capture) error

// Handler serves the live page, the captures that it lists with their reports, and /metrics.
func (w *Watcher) Handler(render Renderer) http.Handler {
	s := w.State()
	mux := web.Page{Title: s.Title(), Script: "watch.js", Styles: []string{"watch.css"}}.Mux()
	mux.Handle("GET /metrics", w.metricsHandler())
	mux.HandleFunc("GET /state", w.serveState)
	mux.HandleFunc("GET /captures/{name}", w.withCapture(func(out http.ResponseWriter, r *http.Request, path string) {
		out.Header().Set("Content-Type", "application/octet-stream")
		http.ServeFile(out, r, path)
	}))
	var rendering sync.Mutex // one at a time bounds the memory
	mux.HandleFunc("GET /reports/{name}", w.withCapture(func(out http.ResponseWriter, r *http.Request, path string) {
		rendering.Lock()
		page, err := renderFile(r.Context(), path, render)
		rendering.Unlock()
		if err != nil {
			http.Error(out, err.Error(), http.StatusInternalServerError)
			return
		}
		// The file brings a policy of its own, for its inline scripts.
		out.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
		out.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = page.WriteTo(out) // only the client can fail
	}))
	return mux
}

func renderFile(ctx context.Context, path string, render Renderer) (*bytes.Buffer, error) {
	c, err := capture.Open([]string{path}, nil)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	page := new(bytes.Buffer)
	return page, render(ctx, page, c)
}

// withCapture lets a request reach only the captures that are listed.
func (w *Watcher) withCapture(serve func(http.ResponseWriter, *http.Request, string)) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		if !slices.ContainsFunc(w.store.incidents(), func(i Incident) bool { return i.Capture == name }) {
			http.Error(out, "The watch has no such capture. It has been renamed or changed, or was removed to make room for newer ones.", http.StatusNotFound)
			return
		}
		serve(out, r, w.store.path(name))
	}
}

// An Update is all that the page shows.
type Update struct {
	State
	From   time.Time       `json:"from"`
	Series map[Figure]line `json:"series"`
}

type line struct {
	Points []point `json:"points"`
	Lasts  float64 `json:"lasts"` // milliseconds for which a point stands
}

// serveState sends an update with the last "seconds" of each figure, or with 0 all of it. The page
// asks each second: a stream of events would hold one of the six connections that a browser allows.
func (w *Watcher) serveState(out http.ResponseWriter, r *http.Request) {
	const least = time.Minute
	u := Update{State: w.State(), Series: map[Figure]line{}}
	length := u.End.Sub(u.Start)
	if asked, _ := strconv.ParseInt(r.URL.Query().Get("seconds"), 10, 32); asked > 0 {
		length = min(length, time.Duration(asked)*time.Second)
	}
	u.From = u.End.Add(-max(length, least))
	w.mu.Lock()
	for figure, s := range w.series {
		if len(s.recent) > 0 {
			u.Series[figure] = line{s.since(u.From, u.End), float64(s.latest.lasts.Milliseconds())}
		}
	}
	w.mu.Unlock()
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(u) // only the client can fail
}
