package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
	"github.com/lagwhy/lagwhy/internal/report"
)

// LoadMarkdown writes the whole section, warnings included, under a heading of the second level.
func LoadMarkdown(w io.Writer, l *report.Load) error {
	var out strings.Builder
	table := func(rows [][]string) {
		for i, row := range rows {
			if i == 0 {
				out.WriteString("\n")
			}
			for _, cell := range row {
				out.WriteString("| " + loadCell(cell) + " ")
			}
			if out.WriteString("|\n"); i == 0 {
				out.WriteString(strings.Repeat("|---", len(row)) + "|\n")
			}
		}
	}
	fmt.Fprintf(&out, "## Load: %s\n", loadCell(loadTitle(l)))
	if l.Search != nil {
		fmt.Fprintf(&out, "\n**%s**\n", loadCell(l.Search.Verdict()))
	}
	if why, failed := l.MostlyFailed(); failed {
		fmt.Fprintf(&out, "\n**%s**\n", loadCell(why))
	}
	if l.HasFigures() {
		summary := [][]string{{"Figure", "Measured"}}
		for _, row := range l.Summary() {
			summary = append(summary, []string{row.Label, strings.TrimSpace(row.Text)})
		}
		table(summary)
	}
	if l.HasLatency() {
		table(append([][]string{{"latency", "requests", ""}}, loadHistogramTable(l)...))
	}
	if lines := loadSparklines(l, sparkWidth); len(lines) > 0 {
		fmt.Fprintf(&out, "\n```\n%s\n```\n", strings.Join(lines, "\n"))
	}
	table(l.TargetTable())
	table(l.StepTable())
	for _, note := range l.Notes {
		fmt.Fprintf(&out, "\n%s\n", loadCell(note))
	}
	for _, warning := range l.Warnings {
		fmt.Fprintf(&out, "\n> Warning: %s\n", loadCell(warning))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// loadCell keeps text from acting as markup. Commas stand in for the wide gaps that Markdown would close.
func loadCell(text string) string {
	return markdown.Text(strings.ReplaceAll(text, "   ", ", "))
}
