package compare

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
)

// longTable is the most rows that a pull request shows before the unchanged ones are folded away.
const longTable = 15

// WriteMarkdown writes the comparison for a pull request: the answer first, and the detail folded.
func (r *Result) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\n**%s** %s.\n", markdown.Text(r.title()), markdown.Text(r.Summary), markdown.Text(r.basis()))
	if g := r.Gate; g != nil {
		fmt.Fprintf(&out, "\n**%s**\n", markdown.Text(g.Summary))
		writeList(&out, g.lines())
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&out, "\n> Warning: %s\n", markdown.Text(warning))
	}
	var folded []grid
	for _, g := range r.metricGrids() {
		same := func(r row) bool { return r.verdict == string(Same) }
		if len(g.rows) > longTable {
			folded = append(folded, grid{g.title, slices.DeleteFunc(slices.Clone(g.rows), func(r row) bool { return !same(r) })})
			g.rows = slices.DeleteFunc(g.rows, same)
		}
		writeGrid(&out, g)
	}
	writeFolded(&out, "Metrics that are the same", folded)
	for i, f := range r.fates() {
		if i == 0 {
			out.WriteString("\n### Findings\n\n")
		}
		fmt.Fprintf(&out, "- **%s** %s: %s (%s)\n", f.word, f.Severity, markdown.Text(f.Summary), markdown.Text(f.detail))
	}
	writeFolded(&out, "Functions and lines that moved", r.moveGrids())
	for _, note := range r.Trust {
		fmt.Fprintf(&out, "\n%s\n", markdown.Text(note))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func writeList(out *strings.Builder, items []string) {
	for i, item := range items {
		if i == 0 {
			out.WriteString("\n")
		}
		fmt.Fprintf(out, "- %s\n", markdown.Text(item))
	}
}

func writeFolded(out *strings.Builder, summary string, grids []grid) {
	if !slices.ContainsFunc(grids, func(g grid) bool { return len(g.rows) > 0 }) {
		return
	}
	fmt.Fprintf(out, "\n<details><summary>%s</summary>\n", summary)
	for _, g := range grids {
		writeGrid(out, g)
	}
	out.WriteString("\n</details>\n")
}

func writeGrid(out *strings.Builder, g grid) {
	if len(g.rows) == 0 {
		return
	}
	judged := slices.ContainsFunc(g.rows, func(r row) bool { return r.verdict != "" })
	heading, rule := "", ""
	if judged {
		heading, rule = " p | Verdict |", "---|---|"
	}
	fmt.Fprintf(out, "\n| %s | Before | After | Change |%s\n|---|--:|--:|--:|%s\n", markdown.Text(g.title), heading, rule)
	for _, r := range g.rows {
		label := markdown.Text(r.label)
		if r.nested {
			label = "↳ " + label
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s |", label, strings.TrimSpace(r.before+" "+r.beforeMargin), strings.TrimSpace(r.after+" "+r.afterMargin), r.change)
		if r.verdict == string(Better) || r.verdict == string(Worse) {
			r.verdict = "**" + r.verdict + "**"
		}
		if judged {
			fmt.Fprintf(out, " %s | %s |", markdown.Text(strings.TrimLeft(r.p, "p=")), r.verdict)
		}
		out.WriteString("\n")
	}
}
