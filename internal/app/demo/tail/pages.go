package tail

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// The pages are about 45 MB of live heap, and comparing two revisions allocates 65 MB.
const (
	pageCount    = 50
	linesPerPage = 10_000
	editEvery    = 100 // one line in so many differs between revisions
)

type line struct {
	text   string
	author *author
}

type author struct{ name string }

// A page's revisions share the lines that did not change.
type page struct{ previous, current []*line }

// generatePages writes the same pages every time. It takes them in turns, as
// a wiki's editors do, which scatters each page's lines across the heap.
func generatePages() []page {
	random := rand.New(rand.NewPCG(1, 2))
	authors := make([]*author, 1000)
	for i := range authors {
		authors[i] = &author{"editor" + strconv.Itoa(i)}
	}
	filler := strings.Repeat(" and so on", 3)
	written := 0
	write := func() *line {
		written++
		return &line{"Sentence " + strconv.Itoa(written) + filler, authors[random.IntN(len(authors))]}
	}

	pages := make([]page, pageCount)
	for i := range pages {
		pages[i] = page{make([]*line, linesPerPage), make([]*line, linesPerPage)}
	}
	for n := range linesPerPage {
		for _, page := range pages {
			page.previous[n] = write()
			page.current[n] = page.previous[n]
			if n%editEvery == 0 {
				page.current[n] = write()
			}
		}
	}
	return pages
}
