// Package table is the one layout of tables, for a terminal and for Markdown.
// The text of a cell may come from the evidence, and stays text in both.
package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

// A Column says how its cells are set. One in which no cell has anything takes no room.
type Column uint8

// The columns.
const (
	Text   Column = iota // set left, and whole
	Name                 // set left, and gives way when the table is too wide. A table has at most one
	Figure               // set right
	Margin               // belongs to the figure before it, as ±3% does
	Bar                  // draws its cells' shares
	Rest                 // the last, which may run past the screen's edge

	// Optional marks a column that is left out, the last first, when the names would have too little room.
	Optional Column = 1 << 7
)

func (c Column) is(kind Column) bool { return c&^Optional == kind }

// A Cell is a piece of text, or a bar.
type Cell struct {
	Text  string
	Style terminal.Style
	Share float64 // of a Bar, from 0 to 1
	// Shorter are other forms of a Name, the longest first. A name that has none
	// is never cut: if it does not fit, it takes a line of its own.
	Shorter []string
	Note    string // follows a Name as far as there is room, or a Rest
}

func (c Cell) empty() bool { return c.Text == "" && !(c.Share > 0) }

// A Row has a cell for each column, or for the first few.
type Row struct {
	Cells   []Cell
	Heading bool // it starts a part of the table
	Depth   int  // how far its name is indented
}

func (r Row) cell(column int) Cell {
	if column < len(r.Cells) {
		return r.Cells[column]
	}
	return Cell{}
}

// A Table is rows under one set of columns.
type Table struct {
	Columns []Column
	Rows    []Row
}

// New returns a table without rows.
func New(columns ...Column) *Table { return &Table{Columns: columns} }

// Cells makes plain cells.
func Cells(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// Head adds a heading.
func (t *Table) Head(cells ...Cell) {
	cells = slices.Clone(cells)
	for i := range cells {
		if cells[i].Style = terminal.Dim; t.Columns[i].is(Name) {
			cells[i].Style = terminal.Bold
		}
	}
	t.Rows = append(t.Rows, Row{Cells: cells, Heading: true})
}

// Add adds a row.
func (t *Table) Add(depth int, cells ...Cell) {
	t.Rows = append(t.Rows, Row{Cells: cells, Depth: depth})
}

// Fill adds a heading, and the rows after it. It returns t.
func (t *Table) Fill(depth int, rows [][]string) *Table {
	for i, row := range rows {
		if i == 0 {
			t.Head(Cells(row...)...)
		} else {
			t.Add(depth, Cells(row...)...)
		}
	}
	return t
}

// Markdown writes each heading and the rows after it as a table, after an empty line.
// It leaves out a heading without rows, and optional bars.
func (t *Table) Markdown() string {
	var out strings.Builder
	for start, end := 0, 1; end <= len(t.Rows); end++ {
		if end == len(t.Rows) || t.Rows[end].Heading {
			if end-start > 1 {
				t.writeMarkdown(&out, t.Rows[start:end])
			}
			start = end
		}
	}
	return out.String()
}

func (t *Table) writeMarkdown(out *strings.Builder, rows []Row) {
	lines, rule := make([]string, len(rows)), ""
	for c, column := range t.Columns {
		if column == Bar|Optional || !slices.ContainsFunc(rows[1:], func(r Row) bool { return !r.cell(c).empty() }) {
			continue
		}
		separator := "| "
		switch {
		case column.is(Margin):
			separator = ""
		case column.is(Figure):
			rule += "|--:"
		default:
			rule += "|---"
		}
		for i, row := range rows {
			text := markdownCell(row.cell(c))
			if column.is(Name) && row.Depth > 1 {
				text = "↳ " + text
			}
			if lines[i] += separator; text != "" {
				lines[i] += text + " "
			}
		}
	}
	out.WriteString("\n" + strings.Join(slices.Insert(lines, 1, rule), "|\n") + "|\n")
}

func markdownCell(c Cell) string {
	text := markdown.Text(strings.TrimSpace(cmp.Or(c.Text, bar(c.Share, widestBar))))
	if c.Text != "" && (c.Style == terminal.Green || c.Style == terminal.Red) {
		text = "**" + text + "**"
	}
	if c.Note != "" {
		text += " (" + markdown.Text(c.Note) + ")"
	}
	return text
}

// bar draws at least a sliver for a share above zero.
func bar(share float64, width int) string {
	if !(share > 0) {
		return ""
	}
	return cmp.Or(terminal.Bar(share, width), "▏")
}
