package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

const (
	loadLabelWidth   = 11
	loadBarWidth     = 32
	loadTargetRows   = 20
	loadTargetCauses = 2
	sparkWidth       = 60
)

// A loadRow is a label and its text.
type loadRow struct{ label, text string }

// WriteLoadText writes the whole section, warnings included, for a terminal.
func WriteLoadText(w io.Writer, screen terminal.Screen, l *Load) error {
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
	for _, row := range loadSummary(l) {
		paragraph(row.label, terminal.Plain, row.text)
	}
	block("Histogram", loadColumns(loadHistogramTable(l), 2))
	block("Over time", loadSparklines(l, min(sparkWidth, max(screen.Width-loadLabelWidth-30, 10))))
	block("Targets", loadColumns(loadTargetTable(l), 4))
	block("Steps", loadColumns(loadStepTable(l), 3))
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

func loadTitle(l *Load) string {
	target := l.Target
	if len(l.Targets) > 0 {
		target = units.Plural(len(l.Targets), "target")
	}
	return strings.Join(slices.DeleteFunc([]string{target, l.Protocol, l.Headline()}, func(s string) bool { return s == "" }), "   ")
}

func loadSummary(l *Load) []loadRow {
	if !l.HasFigures() {
		return nil
	}
	requests := []string{units.Count(l.Requests), units.Number(l.Rate) + " replies/s", "no errors"}
	if l.Errors > 0 {
		requests[2] = fmt.Sprintf("%s (%s)", units.Plural(l.Errors, "error"), units.Percent(float64(l.Errors)/float64(l.Requests)))
	}
	if l.Connections > 0 {
		requests = append(requests, units.Plural(l.Connections, "connection"))
	}
	if l.Bytes > 0 && l.Replies > 0 {
		requests = append(requests, units.Bytes(float64(l.Bytes)/float64(l.Replies))+" a reply")
	}
	rows := []loadRow{{"Requests", strings.Join(requests, "   ")}, {"Latency", "not measured: no request was answered"}}
	if l.HasLatency() {
		rows[1].text = fmt.Sprintf("p50 %s   p90 %s   p99 %s   p99.9 %s   max %s", loadTime(l.P50), loadTime(l.P90), loadTime(l.P99), loadTime(l.P999), loadTime(l.Max))
	}
	var statuses []string
	for _, name := range slices.Sorted(maps.Keys(l.Statuses)) {
		statuses = append(statuses, name+" × "+units.Count(l.Statuses[name]))
	}
	if len(statuses) > 0 {
		rows = append(rows, loadRow{"Statuses", strings.Join(statuses, "   ")})
	}
	if s := l.Streams; s != nil {
		rows = append(rows, loadRow{"Streams", fmt.Sprintf("%s in %s   first message p50 %s   p99 %s",
			units.Plural(s.Messages, "message"), units.Plural(s.Calls, "call"), loadTime(s.First.P50), loadTime(s.First.P99))})
	}
	if d := l.DNS; d != nil {
		text := fmt.Sprintf("%s lost   %s of them answered late   %s truncated", units.Count(d.Lost), units.Count(d.Late), units.Count(d.Truncated))
		if d.Stray > 0 {
			text += "   " + units.Plural(d.Stray, "stray packet")
		}
		rows = append(rows, loadRow{"DNS", text})
	}
	label := "Errors"
	for _, cause := range l.Causes {
		rows, label = append(rows, loadRow{label, terminal.PadLeft(units.Count(cause.Count), len(units.Count(l.Causes[0].Count))) + " " + cause.Cause}), ""
	}
	return rows
}

func loadHistogramTable(l *Load) [][]string {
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
		table = append(table, []string{"≤ " + loadTime(bucket.UpTo), units.Count(bucket.Count), bar})
	}
	return table
}

// loadTargetTable lists the targets with the most errors and the slowest tails first.
func loadTargetTable(l *Load) [][]string {
	if len(l.Targets) == 0 {
		return nil
	}
	targets := slices.SortedStableFunc(slices.Values(l.Targets), func(a, b LoadTarget) int {
		return cmp.Or(cmp.Compare(b.Errors, a.Errors), cmp.Compare(b.P99, a.P99))
	})
	table := [][]string{{"requests", "errors", "p50", "p99", "target"}}
	for _, t := range targets[:min(len(targets), loadTargetRows)] {
		name := t.Name
		for _, cause := range t.Causes[:min(len(t.Causes), loadTargetCauses)] {
			name += "   " + cause.Cause + " × " + units.Count(cause.Count)
		}
		table = append(table, []string{units.Count(t.Requests), units.Count(t.Errors), timeOrDash(t.P50), timeOrDash(t.P99), name})
	}
	if more := len(targets) - loadTargetRows; more > 0 {
		table = append(table, []string{"", "", "", "", fmt.Sprintf("and %d more, which --format json lists", more)})
	}
	return table
}

func loadStepTable(l *Load) [][]string {
	if l.Search == nil || len(l.Search.Steps) == 0 {
		return nil
	}
	table := [][]string{{"req/s", "p50", "p99", "goal"}}
	for _, step := range slices.SortedFunc(slices.Values(l.Search.Steps), func(a, b LoadStep) int { return cmp.Compare(a.Rate, b.Rate) }) {
		verdict := "met"
		if !step.Met {
			verdict = "missed: " + step.Missed
		}
		table = append(table, []string{units.Number(step.Rate), timeOrDash(step.P50), timeOrDash(step.P99), verdict})
	}
	return table
}

func timeOrDash(ms float64) string {
	if ms == 0 {
		return "-"
	}
	return loadTime(ms)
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

func loadSparklines(l *Load, width int) []string {
	if len(l.Series) < 2 {
		return nil
	}
	draw := func(label string, value func(LoadPoint) float64, format func(float64) string) string {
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
	lines := []string{draw("replies/s", func(p LoadPoint) float64 { return p.Rate }, units.Number)}
	if l.HasLatency() {
		lines = append(lines, draw("p99", func(p LoadPoint) float64 { return p.P99 }, loadTime))
	}
	if l.Errors > 0 {
		lines = append(lines, draw("errors", func(p LoadPoint) float64 { return float64(p.Errors) }, units.Number))
	}
	return lines
}

// loadTime writes milliseconds for people.
func loadTime(ms float64) string {
	return units.Duration(time.Duration(ms * float64(time.Millisecond)))
}
