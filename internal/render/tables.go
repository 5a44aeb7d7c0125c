package render

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/render/table"
	"github.com/lagwhy/lagwhy/internal/report"
)

// This file makes the report's tables, for the text and the Markdown alike.

// routeTable has the call trees of the first routes, and a row for each of the next.
func routeTable(r *report.Requests, b budget) *table.Table {
	t := table.New(table.Name, table.Text|table.Optional, table.Figure, table.Figure, table.Figure, table.Bar|table.Optional)
	type line struct {
		report.StepRow
		row int
	}
	var lines []line
	longest := 0.0
	add := func(step report.StepRow, atLeast bool) {
		lines, longest = append(lines, line{step, len(t.Rows)}), max(longest, step.Slowest)
		t.Add(1, table.Cell{Text: step.Label, Shorter: step.Shorter, Note: step.Call}, table.Cell{Text: step.Position, Style: terminal.Dim},
			table.Cell{Text: step.Count, Style: terminal.Dim}, table.Cell{Text: step.TypicalText()},
			table.Cell{Text: when(atLeast, "≥ ") + report.TableTime(step.Slowest)}, table.Cell{})
	}
	others := false
	for i := range r.Handlers[:min(len(r.Handlers), b.routes)] {
		h := &r.Handlers[i]
		shorter := []string{h.Name()}
		if h.Route == "" && h.Function != "" {
			shorter = (&report.Frame{Function: h.Function}).Shorter()
		}
		if i >= b.trees || h.Stream {
			if !others {
				t.Head(table.Cells(cmp.Or(when(i > 0, "Other routes"), "Routes"), "", "", "typical", "slowest")...)
			}
			others = true
			add(report.StepRow{Label: h.Name(), Shorter: shorter, Call: h.Tally(), Typical: h.Tree.Typical, Slowest: h.Tree.Slowest}, h.AtLeast)
			continue
		}
		others = false
		t.Head(table.Cell{Text: h.Name(), Shorter: shorter, Note: h.Tally()}, table.Cell{}, table.Cell{}, table.Cell{Text: "typical"}, table.Cell{Text: r.TailNameOf(h.TailShare)})
		for _, step := range h.Steps(b.steps) {
			add(step, h.AtLeast)
		}
		if unseen, ok := r.UnseenRow(); ok && len(r.Handlers) == 1 {
			add(unseen, h.AtLeast)
		}
	}
	for _, l := range lines {
		bar := &t.Rows[l.row].Cells[len(t.Columns)-1]
		if bar.Style = terminal.Blue; l.Slowest-l.Typical > longest/2 {
			bar.Style = terminal.Yellow // it makes the tail
		}
		if l.Slowest >= longest/100 {
			bar.Share = l.Slowest / longest
		}
	}
	return t
}

func workerTable(groups []report.GoroutineTime, most int) *table.Table {
	t := figureTable(4, table.Optional)
	for i, g := range groups[:min(len(groups), most)] {
		if i == 0 {
			t.Head(table.Cells("Where the goroutines' time goes", "running", "ready", "locks", "syscalls")...)
		}
		f, times := report.Frame{Function: g.Function}, " ×"+units.Count(g.Goroutines)
		cells := table.Cells(f.Short()+times, units.Millis(g.Time["running"]), units.Millis(g.Time["processor"]), units.Millis(g.Time["lock"]), units.Millis(g.Time["syscall"]))
		for _, name := range f.Shorter() {
			cells[0].Shorter = append(cells[0].Shorter, name+times)
		}
		t.Add(1, cells...)
	}
	return t
}

func benchmarkTable(b *report.Benchmarks) *table.Table {
	if b == nil {
		return table.New()
	}
	rows := b.Table()
	return figureTable(len(rows[0])-1, 0).Fill(1, rows)
}

// figureTable has names, and then so many columns of figures.
func figureTable(figures int, marks table.Column) *table.Table {
	return table.New(append([]table.Column{table.Name}, slices.Repeat([]table.Column{table.Figure | marks}, figures)...)...)
}
