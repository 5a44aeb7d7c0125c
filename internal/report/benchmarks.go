package report

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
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

// table returns a heading and a row for each benchmark.
func (b *Benchmarks) table() [][]string {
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

func (p *page) benchmarks(b *Benchmarks) {
	if b == nil {
		return
	}
	rows := b.table()
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], terminal.Len(cell))
		}
	}
	room := p.Width
	for _, width := range widths[1:] {
		room -= width + 3
	}
	widths[0] = min(widths[0], max(room, len("Benchmark")))
	p.line()
	for n, row := range rows {
		style := terminal.Plain
		if n == 0 {
			style = terminal.Bold
		}
		line := terminal.Pad(row[0], widths[0])
		if terminal.Len(line) > widths[0] { // a long name stays whole, on a line of its own
			p.line(p.Paint(style, line))
			line = terminal.Pad("", widths[0])
		}
		for i, cell := range row[1:] {
			line += "   " + terminal.PadLeft(cell, widths[i+1])
		}
		p.line(p.Paint(style, line))
	}
}

func (b *Benchmarks) writeMarkdown(out *strings.Builder) {
	if b == nil {
		return
	}
	out.WriteString("\n")
	for n, row := range b.table() {
		for _, cell := range row {
			fmt.Fprintf(out, "| %s ", markdown.Text(cell))
		}
		if out.WriteString("|\n"); n == 0 {
			out.WriteString("|---" + strings.Repeat("|--:", len(row)-1) + "|\n")
		}
	}
}
