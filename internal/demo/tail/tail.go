// Package tail is a wiki that keeps its pages in memory and shows what changed
// between two revisions. It is idle nearly all the time, and in its slow form
// about one request in forty is made to do the garbage collector's marking.
package tail

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
)

// The pages are about 100 MB of live heap, and one comparison needs a table of 2.6 MB.
const (
	pageCount    = 540
	linesPerPage = 400
	lineBytes    = 420 // a line is a paragraph
	editEvery    = 50  // one line in so many differs between revisions
)

// A line knows its ancestor, so that the wiki can say who wrote what.
type line struct {
	id     uint32 // lines with the same id have the same text
	text   string
	author *author
	parent *line
}

type author struct{ name string }

type page struct{ previous, current []*line }

type wiki struct {
	pages  []page
	tables tables
}

// New returns the wiki, which serves GET /diff?page=N.
func New(_ context.Context, fixed bool) http.Handler {
	w := &wiki{pages: generatePages(), tables: freshTables{}}
	if fixed {
		w.tables = new(reusedTables)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /diff", w.serveDiff)
	return mux
}

func (k *wiki) serveDiff(w http.ResponseWriter, r *http.Request) {
	number, err := strconv.Atoi(r.FormValue("page"))
	if err != nil || number < 0 || number >= len(k.pages) {
		http.Error(w, fmt.Sprintf("name a page from 0 to %d: /diff?page=7", len(k.pages)-1), http.StatusBadRequest)
		return
	}
	page := k.pages[number]
	for _, change := range diff(page.previous, page.current, k.tables) {
		fmt.Fprintf(w, "%c %s (%s)\n", change.sign, change.line.text, change.line.author.name)
	}
}

// generatePages writes the same pages every time. It takes them in turns, as
// a wiki's editors do, which scatters each page's lines across the heap.
func generatePages() []page {
	random := rand.New(rand.NewPCG(1, 2))
	authors := make([]*author, 1000)
	for i := range authors {
		authors[i] = &author{"editor" + strconv.Itoa(i)}
	}
	filler := strings.Repeat(" and so on", lineBytes/10)
	var lastID uint32
	write := func(parent *line) *line {
		lastID++
		text := "Paragraph " + strconv.Itoa(int(lastID)) + filler
		return &line{lastID, text, authors[random.IntN(len(authors))], parent}
	}

	pages := make([]page, pageCount)
	for i := range pages {
		pages[i] = page{make([]*line, linesPerPage), make([]*line, linesPerPage)}
	}
	for n := range linesPerPage {
		for _, page := range pages {
			old := write(nil)
			page.previous[n], page.current[n] = old, old
			if random.IntN(editEvery) == 0 {
				page.current[n] = write(old)
			}
		}
	}
	return pages
}
