package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/render/table"
	"github.com/lagwhy/lagwhy/internal/report"
)

const (
	loadLabelWidth = 11
	sparkWidth     = 60
)

// LoadText writes the whole section, warnings included, for a terminal.
func LoadText(w io.Writer, screen terminal.Screen, l *report.Load) error {
	p := &page{Screen: screen}
	paragraph := func(label string, style terminal.Style, text string) {
		p.paragraph(terminal.Pad(label, loadLabelWidth), terminal.Dim, text, style)
	}
	block := func(label string, t *table.Table) {
		for i, line := range t.Lines(terminal.Screen{Width: screen.Width - loadLabelWidth, Colour: screen.Colour}) {
			if i == 0 {
				p.line()
			}
			p.line(p.Paint(terminal.Dim, terminal.Pad(when(i == 0, label), loadLabelWidth)), line)
		}
	}

	p.line(p.Paint(terminal.Bold, loadTitle(l)))
	p.line()
	if l.Search != nil {
		paragraph("Ramp", terminal.Bold, l.Search.Verdict())
	}
	if why, failed := l.MostlyFailed(); failed {
		paragraph("Failed", terminal.Red, why)
	}
	for _, row := range l.Summary() {
		paragraph(row.Label, terminal.Plain, row.Text)
	}
	block("Histogram", histogramTable(l, false))
	block("Over time", sparklines(l, min(sparkWidth, max(screen.Width-loadLabelWidth-30, 10))))
	block("Targets", targetTable(l))
	block("Steps", stepTable(l))
	if l.HasFigures() && len(l.Notes)+len(l.Warnings) > 0 {
		p.line()
	}
	for _, note := range l.Notes {
		paragraph("Note", terminal.Plain, note)
	}
	for _, warning := range l.Warnings {
		paragraph("Warning", terminal.Yellow, warning)
	}
	return p.flush(w)
}

// LoadMarkdown writes the whole section, warnings included, under a heading of the second level.
func LoadMarkdown(w io.Writer, l *report.Load) error {
	var out strings.Builder
	commas := strings.NewReplacer("   ", ", ").Replace // for the wide gaps, which Markdown would close
	fmt.Fprintf(&out, "## Load: %s\n", markdown.Text(commas(loadTitle(l))))
	if l.Search != nil {
		fmt.Fprintf(&out, "\n**%s**\n", markdown.Text(l.Search.Verdict()))
	}
	if why, failed := l.MostlyFailed(); failed {
		fmt.Fprintf(&out, "\n**%s**\n", markdown.Text(why))
	}
	summary := [][]string{{"Figure", "Measured"}}
	for _, row := range l.Summary() {
		summary = append(summary, []string{row.Label, commas(strings.TrimSpace(row.Text))})
	}
	out.WriteString(table.New(table.Text, table.Text).Fill(0, summary).Markdown() + histogramTable(l, true).Markdown())
	if lines := sparklines(l, sparkWidth).Lines(terminal.Screen{}); len(lines) > 0 {
		fmt.Fprintf(&out, "\n```\n%s\n```\n", strings.Join(lines, "\n"))
	}
	out.WriteString(commas(targetTable(l).Markdown()) + stepTable(l).Markdown())
	for _, note := range l.Notes {
		fmt.Fprintf(&out, "\n%s\n", markdown.Text(note))
	}
	for _, warning := range l.Warnings {
		fmt.Fprintf(&out, "\n> Warning: %s\n", markdown.Text(warning))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func histogramTable(l *report.Load, headed bool) *table.Table {
	t := table.New(table.Figure, table.Figure, table.Bar)
	if headed {
		t.Head(table.Cells("latency", "requests")...)
	}
	var most int64
	for _, bucket := range l.Histogram {
		most = max(most, bucket.Count)
	}
	for _, bucket := range l.Histogram {
		t.Add(0, append(table.Cells("≤ "+units.Millis(bucket.UpTo), units.Count(bucket.Count)), table.Cell{Share: float64(bucket.Count) / float64(most)})...)
	}
	return t
}

func targetTable(l *report.Load) *table.Table {
	return table.New(table.Figure, table.Figure, table.Figure, table.Figure, table.Rest).Fill(0, l.TargetTable())
}

func stepTable(l *report.Load) *table.Table {
	return table.New(table.Figure, table.Figure, table.Figure, table.Rest).Fill(0, l.StepTable())
}

func loadTitle(l *report.Load) string {
	target := l.Target
	if len(l.Targets) > 0 {
		target = units.Plural(len(l.Targets), "target")
	}
	return strings.Join(slices.DeleteFunc([]string{target, l.Protocol, l.Headline()}, func(s string) bool { return s == "" }), "   ")
}

func sparklines(l *report.Load, width int) *table.Table {
	t := table.New(table.Text, table.Text, table.Rest)
	if len(l.Series) < 2 {
		return t
	}
	draw := func(label string, value func(report.LoadPoint) float64, format func(float64) string) {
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
		t.Add(0, table.Cells(label, line, strings.Join(span, " to "))...)
	}
	draw("replies/s", func(p report.LoadPoint) float64 { return p.Rate }, units.Number)
	if l.HasLatency() {
		draw("p99", func(p report.LoadPoint) float64 { return p.P99 }, units.Millis)
	}
	if l.Errors > 0 {
		draw("errors", func(p report.LoadPoint) float64 { return float64(p.Errors) }, units.Number)
	}
	return t
}
