// Spin writes a CPU profile of itself to the file that its argument names.
package main

import (
	"context"
	"log"
	"os"
	"runtime/pprof"

	"github.com/lagwhy/lagwhy/internal/app/cli/testdata/spin/work"
)

func main() {
	out, err := os.Create(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := pprof.StartCPUProfile(out); err != nil {
		log.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	pprof.Do(context.Background(), pprof.Labels("job", "churn"), func(context.Context) {
		work.Churn(1, 150_000_000) // the hot call
	})
}
