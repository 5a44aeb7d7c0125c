package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/judge/compare"
	"github.com/lagwhy/lagwhy/internal/render/table"
	"github.com/lagwhy/lagwhy/internal/report"
)

// ComparisonText writes a comparison for a terminal.
func ComparisonText(w io.Writer, screen terminal.Screen, c *report.Comparison) error {
	p, words := &page{Screen: screen}, NewComparisonPage(c)
	p.line(p.Paint(terminal.Bold, words.Title), "   ", p.Paint(terminal.Dim, words.Basis))
	p.paragraph("", terminal.Plain, words.Summary, terminal.Plain)
	for _, warning := range words.Warnings {
		p.paragraph("Warning  ", terminal.Yellow, warning, terminal.Plain)
	}
	p.table(changeTable(words.Metrics))
	for i, f := range words.Fates {
		if i == 0 {
			p.line("\n", p.Paint(terminal.Bold, "Findings"))
		}
		label, style := "  "+terminal.Pad(f.Fate, 10)+terminal.Pad(string(f.Severity), 9), terminal.Plain
		if f.Severity == report.Problem {
			style = map[string]terminal.Style{"gone": terminal.Green, "new": terminal.Red, "remaining": terminal.Yellow}[f.Fate]
		}
		p.paragraph(label, style, f.Summary, terminal.Plain)
		p.paragraph(terminal.Pad("", len(label)), terminal.Plain, f.Detail, terminal.Dim)
	}
	p.table(changeTable(words.Moves))
	if len(words.Trust) > 0 {
		p.line()
	}
	for _, note := range words.Trust {
		p.paragraph("", terminal.Plain, note, terminal.Dim)
	}
	if c.Gate != nil {
		p.line()
		p.paragraph("", terminal.Plain, words.Gate[0], map[compare.Outcome]terminal.Style{
			compare.Passed: terminal.Green, compare.Failed: terminal.Red, compare.Undecided: terminal.Yellow}[c.Gate.Outcome])
		for _, line := range words.Gate[1:] {
			p.paragraph("  ", terminal.Plain, line, terminal.Plain)
		}
	}
	if saved := slices.DeleteFunc([]string{c.Before.Capture, c.After.Capture}, func(path string) bool { return path == "" }); len(saved) > 0 {
		p.line("\n", p.Paint(terminal.Plain, "Saved "+strings.Join(saved, " and ")))
	}
	return p.flush(w)
}

// ComparisonMarkdown writes a comparison for a pull request: the answer first, and the detail folded.
func ComparisonMarkdown(w io.Writer, c *report.Comparison) error {
	const longTable = 15 // rows, past which those that did not change are folded away
	var out strings.Builder
	fold := func(summary string, tables []ChangeTable) {
		if text := changeTable(tables).Markdown(); text != "" {
			fmt.Fprintf(&out, "\n<details><summary>%s</summary>\n%s\n</details>\n", summary, text)
		}
	}
	words := NewComparisonPage(c)
	fmt.Fprintf(&out, "## %s\n\n**%s** %s.\n", markdown.Text(words.Title), markdown.Text(words.Summary), markdown.Text(words.Basis))
	for i, line := range words.Gate {
		if i == 0 {
			fmt.Fprintf(&out, "\n**%s**\n%s", markdown.Text(line), when(len(words.Gate) > 1, "\n"))
		} else {
			fmt.Fprintf(&out, "- %s\n", markdown.Text(line))
		}
	}
	for _, warning := range words.Warnings {
		fmt.Fprintf(&out, "\n> Warning: %s\n", markdown.Text(warning))
	}
	var shown, same []ChangeTable
	for i, t := range words.Metrics {
		shown, same = append(shown, ChangeTable{Title: t.Title}), append(same, ChangeTable{Title: t.Title})
		for _, row := range t.Rows {
			if len(t.Rows) > longTable && row.Verdict == string(compare.Same) {
				same[i].Rows = append(same[i].Rows, row)
			} else {
				shown[i].Rows = append(shown[i].Rows, row)
			}
		}
	}
	out.WriteString(changeTable(shown).Markdown())
	fold("Metrics that are the same", same)
	for i, f := range words.Fates {
		fmt.Fprintf(&out, "%s- **%s** %s: %s (%s)\n", when(i == 0, "\n### Findings\n\n"), f.Fate, f.Severity, markdown.Text(f.Summary), markdown.Text(f.Detail))
	}
	fold("Functions and lines that moved", words.Moves)
	for _, note := range words.Trust {
		fmt.Fprintf(&out, "\n%s\n", markdown.Text(note))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

var verdictStyles = map[string]terminal.Style{
	string(compare.Better): terminal.Green, string(compare.Worse): terminal.Red, string(compare.Same): terminal.Dim, withinNoise: terminal.Dim,
}

// changeTable sets tables under one set of columns.
func changeTable(tables []ChangeTable) *table.Table {
	t := table.New(table.Name, table.Figure, table.Margin, table.Figure, table.Margin, table.Figure, table.Figure|table.Optional, table.Text)
	for _, part := range tables {
		t.Head(table.Cells(part.Title, "before", "", "after", "", "change")...)
		for _, row := range part.Rows {
			cells, style, depth := table.Cells(row.Label), verdictStyles[row.Verdict], 1
			for _, side := range []string{row.Before, row.After} {
				figure, margin, found := strings.Cut(side, " ±")
				cells = append(cells, table.Cell{Text: figure}, table.Cell{Text: when(found, "±"+margin), Style: terminal.Dim})
			}
			if row.Nested {
				depth++
			}
			t.Add(depth, append(cells, table.Cell{Text: row.Change, Style: style}, table.Cell{Text: row.P, Style: terminal.Dim}, table.Cell{Text: row.Verdict, Style: style})...)
		}
	}
	return t
}
