package web

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/lagwhy/lagwhy/internal/render"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A Fleet is the page of many instances.
type Fleet struct {
	Report *report.Report // with a fleet section
}

type fleetAnswer struct {
	wording
	Fleet render.FleetPage `json:"fleet"`
}

func (f Fleet) answer() reply {
	return reply{Answer: fleetAnswer{word(f.Report), render.NewFleetPage(f.Report.Fleet)}}
}

func (f Fleet) page() Page {
	name, _, _ := f.Report.Heading()
	return Page{Title: name, Script: "fleet.js", Styles: []string{"view.css", "fleet.css"}}
}

// WriteHTML writes the page as one file that works offline. It holds no instance's own evidence.
func (f Fleet) WriteHTML(w io.Writer) error {
	return f.page().writeFile(w, bundle{Replies: map[string]reply{"fleet": f.answer()}})
}

// Handler serves the page, and each instance's own at /instances/1/ and on.
// It reads a capture when its page asks, and releases them all when ctx ends. binary is as for NewRun.
func (f Fleet) Handler(ctx context.Context, diagnose Diagnoser, binary string) http.Handler {
	captures := newShelf(ctx, diagnose, binary)
	mux := f.page().Mux()
	mux.HandleFunc("GET /api/fleet", func(w http.ResponseWriter, _ *http.Request) { f.answer().send(w) })
	mux.HandleFunc("GET /instances/{number}/", func(w http.ResponseWriter, r *http.Request) {
		number, instances := r.PathValue("number"), f.Report.Fleet.Instances
		n, err := strconv.Atoi(number)
		if err != nil || n < 1 || n > len(instances) {
			http.NotFound(w, r)
			return
		}
		in := instances[n-1]
		own := explorerMux(in.Name, func(r *http.Request, name string) reply {
			e, release, err := captures.borrow(r.Context(), in)
			if err != nil {
				return reply{Error: "the capture of " + in.Name + " cannot be read: " + err.Error()}
			}
			defer release()
			return e.ask(name, r.URL.Query())
		})
		http.StripPrefix("/instances/"+number, own).ServeHTTP(w, r)
	})
	return mux
}
