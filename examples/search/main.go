// Search is a news search that makes garbage in a loop.
package main

import (
	"context"
	"flag"
	"net/http"
	"runtime/debug"

	"github.com/lagwhy/lagwhy/internal/app/demo/search"
	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

func main() {
	// GOGC=off in the environment would reach lagwhy and the compiler too.
	noGC := flag.Bool("no-gc", false, "run as with GOGC=off, until memory reaches 3 GB")
	service.Main("127.0.0.1:8083", func(ctx context.Context, fixed bool) (http.Handler, error) {
		if *noGC {
			debug.SetGCPercent(-1)
			debug.SetMemoryLimit(3 << 30)
		}
		return search.New(ctx, fixed)
	})
}
