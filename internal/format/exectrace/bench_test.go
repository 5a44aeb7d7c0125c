package exectrace

import (
	"os"
	"testing"

	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

// BenchmarkRead reads the trace that LAGWHY_TRACE names, or a small fresh one.
func BenchmarkRead(b *testing.B) {
	data, err := os.ReadFile(os.Getenv("LAGWHY_TRACE"))
	if err != nil {
		data = tracetest.Record(b, "stream")
	}
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	events := 0
	for b.Loop() {
		r, err := NewReader(tracetest.File(data))
		for err == nil {
			var batch []Event
			batch, err = r.Next()
			events += len(batch)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(events), "ns/event")
}
