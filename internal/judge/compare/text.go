package compare

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/report"
)

// WriteText writes the comparison for a terminal.
func (r *Result) WriteText(w io.Writer, screen terminal.Screen) error {
	p := &page{Screen: screen}
	p.line(screen.Paint(terminal.Bold, r.title()) + "   " + screen.Paint(terminal.Dim, r.basis()))
	p.indented("", terminal.Plain, terminal.Plain, r.Summary)
	for _, warning := range r.Warnings {
		p.indented("Warning  ", terminal.Yellow, terminal.Plain, warning)
	}
	p.grids(r.metricGrids())
	for i, f := range r.fates() {
		if i == 0 {
			p.line("")
			p.line(screen.Paint(terminal.Bold, "Findings"))
		}
		style := terminal.Plain
		if f.Severity == report.Problem {
			style = map[string]terminal.Style{"gone": terminal.Green, "new": terminal.Red, "remaining": terminal.Yellow}[f.word]
		}
		p.indented("  "+terminal.Pad(f.word, 10)+terminal.Pad(string(f.Severity), 9), style, terminal.Plain, f.Summary)
		p.indented(strings.Repeat(" ", 21), terminal.Plain, terminal.Dim, f.detail)
	}
	p.grids(r.moveGrids())
	if len(r.Trust) > 0 {
		p.line("")
	}
	for _, note := range r.Trust {
		p.indented("", terminal.Plain, terminal.Dim, note)
	}
	if g := r.Gate; g != nil {
		p.line("")
		p.indented("", terminal.Plain, map[Outcome]terminal.Style{Passed: terminal.Green, Failed: terminal.Red, Undecided: terminal.Yellow}[g.Outcome], g.Summary)
		for _, line := range g.lines() {
			p.indented("  ", terminal.Plain, terminal.Plain, line)
		}
	}
	if saved := slices.DeleteFunc([]string{r.Before.Capture, r.After.Capture}, func(path string) bool { return path == "" }); len(saved) > 0 {
		p.line("")
		p.line(screen.Paint(terminal.Plain, "Saved "+strings.Join(saved, " and ")))
	}
	_, err := io.WriteString(w, p.text.String())
	return err
}

type page struct {
	terminal.Screen
	text strings.Builder
}

func (p *page) line(painted string) { p.text.WriteString(strings.TrimRight(painted, " ") + "\n") }

// indented wraps text to the right of a label.
func (p *page) indented(label string, labelStyle, style terminal.Style, text string) {
	for _, line := range terminal.Wrap(terminal.Clean(text), p.Width-terminal.Len(label)) {
		p.line(p.Paint(labelStyle, label) + p.Paint(style, line))
		label = strings.Repeat(" ", terminal.Len(label))
	}
}

// grids writes tables under one set of columns. A label that leaves no room for the figures takes a line of its own.
func (p *page) grids(grids []grid) {
	const beforeMargin, afterMargin, change, pValue, verdict = 1, 3, 4, 5, 6
	cells := func(r row) []string {
		return []string{r.before, r.beforeMargin, r.after, r.afterMargin, r.change, r.p, r.verdict}
	}
	label := func(r row) string { return map[bool]string{false: "  ", true: "    "}[r.nested] + r.label }
	heading := row{before: "before", after: "after", change: "change"}
	widths, labelWidth := make([]int, verdict+1), 0
	for _, g := range grids {
		labelWidth = max(labelWidth, terminal.Len(g.title))
		for _, r := range append([]row{heading}, g.rows...) {
			labelWidth = max(labelWidth, terminal.Len(label(r)))
			for i, cell := range cells(r) {
				widths[i] = max(widths[i], terminal.Len(cell))
			}
		}
	}
	figures := func(r row, style terminal.Style) (painted string, width int) {
		for i, cell := range cells(r) {
			if widths[i] == 0 {
				continue
			}
			text, paint := "  "+terminal.PadLeft(cell, widths[i]), style
			switch i {
			case beforeMargin, afterMargin:
				text, paint = " "+terminal.Pad(cell, widths[i]), terminal.Dim
			case pValue:
				paint = terminal.Dim
			case change:
				paint = cmp.Or(r.style, style)
			case verdict:
				text, paint = "  "+cell, r.style
			}
			if strings.TrimSpace(text) == "" {
				paint = terminal.Plain
			}
			painted, width = painted+p.Paint(paint, text), width+widths[i]+2
		}
		return painted, width
	}
	headingText, used := figures(heading, terminal.Dim)
	labelWidth = max(min(labelWidth, p.Width-used), 2)
	write := func(label string, style terminal.Style, figures string) {
		if terminal.Len(label) > labelWidth {
			p.line(p.Paint(style, label))
			label = ""
		}
		p.line(p.Paint(style, terminal.Pad(label, labelWidth)) + figures)
	}
	for _, g := range grids {
		p.line("")
		write(g.title, terminal.Bold, headingText)
		for _, r := range g.rows {
			text, _ := figures(r, terminal.Plain)
			write(label(r), terminal.Plain, text)
		}
	}
}
