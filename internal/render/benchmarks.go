package render

import (
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/report"
)

func (p *page) benchmarks(b *report.Benchmarks) {
	if b == nil {
		return
	}
	rows := b.Table()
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

func benchmarksMarkdown(out *strings.Builder, b *report.Benchmarks) {
	if b == nil {
		return
	}
	out.WriteString("\n")
	for n, row := range b.Table() {
		for _, cell := range row {
			fmt.Fprintf(out, "| %s ", markdown.Text(cell))
		}
		if out.WriteString("|\n"); n == 0 {
			out.WriteString("|---" + strings.Repeat("|--:", len(row)-1) + "|\n")
		}
	}
}
