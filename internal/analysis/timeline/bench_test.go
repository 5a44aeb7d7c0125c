package timeline

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

// benchmarkTrace returns the trace that LAGWHY_TRACE names, or a small fresh one.
func benchmarkTrace(b *testing.B) []byte {
	data, err := os.ReadFile(os.Getenv("LAGWHY_TRACE"))
	if err != nil {
		return tracetest.Record(b, "stream")
	}
	return data
}

func BenchmarkOpen(b *testing.B) {
	data := benchmarkTrace(b)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, err := Open(b.Context(), tracetest.File(data)); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkZoom includes the JSON. A view of closeEvents is the widest that is read again.
func BenchmarkZoom(b *testing.B) {
	t, err := Open(b.Context(), tracetest.File(benchmarkTrace(b)))
	if err != nil {
		b.Fatal(err)
	}
	info := t.Info()
	for _, events := range []int64{info.Events, 3 * t.limits.closeEvents, t.limits.closeEvents * 9 / 10, t.limits.closeEvents / 10} {
		b.Run(fmt.Sprint(events, " events"), func(b *testing.B) {
			length := int64(float64(info.Duration) * min(float64(events)/float64(info.Events), 1))
			from := (info.Duration - length) / 2
			for b.Loop() {
				view, err := t.Zoom(Query{From: from, To: from + length, Width: 1140, All: true, Limit: 30})
				data, _ := json.Marshal(view)
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(len(data)), "JSON-bytes")
			}
		})
	}
}
