package render

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/render/table"
	"github.com/lagwhy/lagwhy/internal/report"
)

// holders writes who keeps the heap, unless requests or a problem of another kind have the screen.
func (p *page) holders(r *report.Report) {
	otherProblem := slices.ContainsFunc(r.Problems(), func(f report.Finding) bool { return f.Check != "heap-leak" })
	if r.Memory == nil || r.Memory.Held == nil || (!p.verbose && (r.Requests != nil || otherProblem)) {
		return
	}
	const most, mostWhenVerbose = 5, 40
	p.table(holderTable(r.Memory, min(p.limit(most), mostWhenVerbose), p.verbose))
	p.paragraph("  ", terminal.Plain, r.Memory.Held.Sentence(), terminal.Dim)
}

// holderTable lists the largest holders, and the sum of the rest.
func holderTable(m *report.Memory, most int, wholePaths bool) *table.Table {
	t := table.New(table.Name, table.Text|table.Optional, table.Figure, table.Figure|table.Optional, table.Figure, table.Bar|table.Optional)
	t.Head(table.Cells("Who keeps the heap", "", "size", "objects", when(m.Held.Growth != nil, "growth"))...)
	for _, h := range m.Largest(most) {
		name, position := table.Cell{Text: h.Name, Note: h.Type}, table.Cell{Style: terminal.Dim}
		if wholePaths && h.Path != "" {
			name.Text = h.Path
		}
		if h.Declared != nil {
			position.Text = h.Declared.Position()
		}
		t.Add(1, name, position, table.Cell{Text: units.Bytes(float64(h.Bytes))}, table.Cell{Text: when(h.Objects > 0, units.Count(h.Objects))},
			table.Cell{Text: h.GrowthText()}, table.Cell{Share: float64(h.Bytes) / float64(max(m.Held.Reachable, 1)), Style: terminal.Blue})
	}
	return t
}
