package timeline

import (
	"os"
	"testing"

	"github.com/lagwhy/lagwhy/internal/tracetest"
)

// BenchmarkOpen opens the trace that LAGWHY_TRACE names, or a small fresh one.
func BenchmarkOpen(b *testing.B) {
	data, err := os.ReadFile(os.Getenv("LAGWHY_TRACE"))
	if err != nil {
		data = tracetest.Record(b, "stream")
	}
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, err := Open(b.Context(), tracetest.File(data)); err != nil {
			b.Fatal(err)
		}
	}
}
