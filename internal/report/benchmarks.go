package report

import (
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
)

// Benchmarks are the timed results of go test -bench.
type Benchmarks struct {
	Machine string      `json:"machine,omitempty"`
	Results []Benchmark `json:"results"`
}

// A Benchmark sums up the runs of one benchmark.
type Benchmark struct {
	Package string            `json:"package,omitempty"`
	Name    string            `json:"name"`
	Runs    int               `json:"runs"`
	Metrics []BenchmarkMetric `json:"metrics"`
}

// A BenchmarkMetric is the median of the runs in one unit, such as ns/op. Low
// and High hold it with 95% confidence, and are absent below six runs.
type BenchmarkMetric struct {
	Unit   string   `json:"unit"`
	Median float64  `json:"median"`
	Low    *float64 `json:"low,omitempty"`
	High   *float64 `json:"high,omitempty"`
}

// NewBenchmarks returns the section for a set, or nil for none.
func NewBenchmarks(set *benchmark.Set) *Benchmarks {
	if set == nil || len(set.Benchmarks) == 0 {
		return nil
	}
	section := &Benchmarks{Machine: set.Machine.String()}
	for _, b := range set.Benchmarks {
		result := Benchmark{Package: b.Package, Name: b.Name, Runs: len(b.Runs)}
		for _, unit := range b.Units() {
			summary := benchmath.AssumeNothing.Summary(benchmath.NewSample(b.Values(unit), &benchmath.DefaultThresholds), 0.95)
			metric := BenchmarkMetric{Unit: unit, Median: summary.Center}
			if !math.IsInf(summary.Lo, 0) && !math.IsInf(summary.Hi, 0) {
				metric.Low, metric.High = &summary.Lo, &summary.Hi
			}
			result.Metrics = append(result.Metrics, metric)
		}
		section.Results = append(section.Results, result)
	}
	return section
}

func (m BenchmarkMetric) text() string {
	text := units.Precise(m.Median, map[string]string{"ns/op": "ns", "B/op": "B"}[m.Unit])
	if m.Low != nil && m.Median != 0 && *m.Low != *m.High {
		text += " " + units.Margin(m.Median, *m.Low, *m.High)
	}
	return text
}

// Table returns a heading and a row for each benchmark.
func (b *Benchmarks) Table() [][]string {
	const mostUnits = 8
	var columns []string
	qualified := false
	for _, result := range b.Results {
		qualified = qualified || result.Package != b.Results[0].Package
		for _, m := range result.Metrics {
			if !slices.Contains(columns, m.Unit) && len(columns) < mostUnits {
				columns = append(columns, m.Unit)
			}
		}
	}
	heading := append([]string{"Benchmark", "runs"}, columns...)
	for i, unit := range heading {
		if title, ok := map[string]string{"ns/op": "time/op", "B/op": "bytes/op"}[unit]; ok {
			heading[i] = title
		}
	}
	rows := [][]string{heading}
	for _, result := range b.Results {
		row := make([]string, len(heading))
		row[0], row[1] = strings.TrimPrefix(result.Name, "Benchmark"), units.Count(result.Runs)
		if qualified {
			row[0] = path.Base(result.Package) + "." + row[0]
		}
		for _, m := range result.Metrics {
			if i := slices.Index(columns, m.Unit); i >= 0 {
				row[2+i] = m.text()
			}
		}
		rows = append(rows, row)
	}
	return rows
}
