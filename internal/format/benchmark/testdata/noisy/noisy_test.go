package noisy

import (
	"fmt"
	"math"
	"testing"
)

func BenchmarkQuiet(b *testing.B) {
	b.Run("size=1", func(b *testing.B) { b.ReportMetric(7, "hits/op") })
}

func BenchmarkPrints(b *testing.B) {
	fmt.Println("starting: 3 workers")
	fmt.Println("Benchmarking is under way")
	b.Log("a line of the log")
	b.ReportMetric(math.NaN(), "ratio")
}

func BenchmarkPrintsNoLineEnd(b *testing.B) {
	fmt.Print("... ")
}

func BenchmarkFails(b *testing.B) {
	b.Fatal("no database")
}
