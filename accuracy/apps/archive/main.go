// Archive keeps documents, on net/http's own router and a local disk.
package main

import (
	"flag"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/web"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type archive struct {
	catalog  *catalog
	journal  *journal
	document string // what every upload and preview is of
	fixed    bool
}

func main() {
	documents := flag.Int("documents", 1000, "how many the catalog holds")
	limit := flag.Int64("memory-limit", 1024, "as GOMEMLIMIT, in MiB")
	a := &archive{fixed: service.Fixed()}
	a.catalog, a.journal = newCatalog(*documents), openJournal(a.fixed)
	for i := range 100 {
		a.document += fmt.Sprintln(strings.Repeat("The parties agree to the terms below. ", 4), i)
	}
	debug.SetMemoryLimit(*limit << 20)

	routes := http.NewServeMux()
	routes.Handle("GET /documents", web.JSON(a.listDocuments))
	routes.Handle("GET /documents/count", web.JSON(a.countDocuments))
	routes.Handle("GET /documents/{id}/preview", web.JSON(a.showPreview))
	routes.Handle("POST /documents", web.JSON(a.upload))
	app.Serve(web.Standard(routes))
}

func (a *archive) listDocuments(*http.Request) (any, error) { return a.catalog.page(200), nil }

func (a *archive) countDocuments(*http.Request) (any, error) { return len(a.catalog.byID), nil }

func (a *archive) showPreview(r *http.Request) (any, error) {
	if a.fixed {
		return wrapLines(a.document), nil
	}
	return wrapWithPerl(r.Context(), a.document)
}

func (a *archive) upload(r *http.Request) (any, error) {
	return "stored", a.journal.store(r.Context(), []byte(a.document))
}
