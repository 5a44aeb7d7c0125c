package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/report"
)

const (
	loadLabelWidth = 11
	loadBarWidth   = 32
	sparkWidth     = 60
)

// LoadText writes the whole section, warnings included, for a terminal.
func LoadText(w io.Writer, screen terminal.Screen, l *report.Load) error {
	var out strings.Builder
	line := func(label string, style terminal.Style, text string) {
		out.WriteString(strings.TrimRight(screen.Paint(terminal.Dim, terminal.Pad(label, loadLabelWidth))+screen.Paint(style, text), " ") + "\n")
	}
	paragraph := func(label string, style terminal.Style, text string) {
		lines := []string{text}
		if width := screen.Width - loadLabelWidth; terminal.Len(text) > width {
			lines = terminal.Wrap(text, width)
		}
		for _, text := range lines {
			line(label, style, text)
			label = ""
		}
	}
	block := func(label string, lines []string) {
		for i, text := range lines {
			if i == 0 {
				out.WriteString("\n")
			}
			line(label, terminal.Plain, text)
			label = ""
		}
	}

	out.WriteString(screen.Paint(terminal.Bold, loadTitle(l)) + "\n\n")
	if l.Search != nil {
		paragraph("Ramp", terminal.Bold, l.Search.Verdict())
	}
	if why, failed := l.MostlyFailed(); failed {
		paragraph("Failed", terminal.Red, why)
	}
	for _, row := range l.Summary() {
		paragraph(row.Label, terminal.Plain, row.Text)
	}
	block("Histogram", loadColumns(loadHistogramTable(l), 2))
	block("Over time", loadSparklines(l, min(sparkWidth, max(screen.Width-loadLabelWidth-30, 10))))
	block("Targets", loadColumns(l.TargetTable(), 4))
	block("Steps", loadColumns(l.StepTable(), 3))
	if l.HasFigures() && len(l.Notes)+len(l.Warnings) > 0 {
		out.WriteString("\n")
	}
	for _, note := range l.Notes {
		paragraph("Note", terminal.Plain, note)
	}
	for _, warning := range l.Warnings {
		paragraph("Warning", terminal.Yellow, warning)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func loadTitle(l *report.Load) string {
	target := l.Target
	if len(l.Targets) > 0 {
		target = units.Plural(len(l.Targets), "target")
	}
	return strings.Join(slices.DeleteFunc([]string{target, l.Protocol, l.Headline()}, func(s string) bool { return s == "" }), "   ")
}

func loadHistogramTable(l *report.Load) [][]string {
	var most int64
	for _, bucket := range l.Histogram {
		most = max(most, bucket.Count)
	}
	var table [][]string
	for _, bucket := range l.Histogram {
		bar := terminal.Bar(float64(bucket.Count)/float64(most), loadBarWidth)
		if bucket.Count > 0 {
			bar = cmp.Or(bar, "▏")
		}
		table = append(table, []string{"≤ " + units.Millis(bucket.UpTo), units.Count(bucket.Count), bar})
	}
	return table
}

// loadColumns aligns the first columns of a table to the right, and lets the rest follow.
func loadColumns(table [][]string, aligned int) []string {
	widths := make([]int, aligned)
	for _, row := range table {
		for i := range widths {
			widths[i] = max(widths[i], terminal.Len(row[i]))
		}
	}
	var lines []string
	for _, row := range table {
		for i, width := range widths {
			row[i] = terminal.PadLeft(row[i], width)
		}
		lines = append(lines, strings.Join(row, "   "))
	}
	return lines
}

func loadSparklines(l *report.Load, width int) []string {
	if len(l.Series) < 2 {
		return nil
	}
	draw := func(label string, value func(report.LoadPoint) float64, format func(float64) string) string {
		var values, peaks []float64
		for _, point := range l.Series {
			values = append(values, value(point))
		}
		for group := range slices.Chunk(values, (len(values)+width-1)/width) {
			peaks = append(peaks, slices.Max(group))
		}
		levels, top, line := []rune("▁▂▃▄▅▆▇█"), slices.Max(values), ""
		for _, peak := range peaks {
			level := 0
			if top > 0 {
				level = int(min(max(peak/top, 0), 1)*7 + 0.5)
			}
			line += strings.Repeat(string(levels[level]), min(max(width/2/len(peaks), 1), 3))
		}
		span := slices.Compact([]string{format(slices.Min(values)), format(top)})
		return fmt.Sprintf("%-10s %s   %s", label, line, strings.Join(span, " to "))
	}
	lines := []string{draw("replies/s", func(p report.LoadPoint) float64 { return p.Rate }, units.Number)}
	if l.HasLatency() {
		lines = append(lines, draw("p99", func(p report.LoadPoint) float64 { return p.P99 }, units.Millis))
	}
	if l.Errors > 0 {
		lines = append(lines, draw("errors", func(p report.LoadPoint) float64 { return float64(p.Errors) }, units.Number))
	}
	return lines
}
