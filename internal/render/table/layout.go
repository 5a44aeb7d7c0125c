package table

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

// Widths, in columns of the screen.
const (
	narrowestBar, widestBar = 6, 16
	shortestName            = 26 // below which a cut name no longer tells what it is
	shortestNote            = 12
	gap                     = 2
)

// A layout is a table fitted to a screen.
type layout struct {
	*Table
	screen terminal.Screen
	widths []int      // 0 for a column that is left out
	name   int        // the Name column, or -1
	names  [][]string // each row's name in all its forms, indented, the longest first
}

// Lines returns the painted text of each row. One whose name takes a line of its own holds a line break.
func (t *Table) Lines(screen terminal.Screen) []string {
	l := t.measure(screen)
	l.fit()
	lines := make([]string, len(t.Rows))
	for i := range lines {
		lines[i] = l.line(i)
	}
	return lines
}

// Text returns the table for a terminal, with an empty line before each heading.
func (t *Table) Text(screen terminal.Screen) string {
	var out strings.Builder
	for i, line := range t.Lines(screen) {
		if t.Rows[i].Heading {
			out.WriteString("\n")
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// Width returns the room in which no name has to be shortened.
func (t *Table) Width() int {
	l := t.measure(terminal.Screen{})
	return l.others() + l.nameWidth(l.whole)
}

func (t *Table) measure(screen terminal.Screen) *layout {
	l := &layout{Table: t, screen: screen, widths: make([]int, len(t.Columns)), names: make([][]string, len(t.Rows))}
	l.name = slices.IndexFunc(t.Columns, func(c Column) bool { return c.is(Name) })
	owners := map[string]string{} // of each shorter form; "" if it would make two names read alike
	for _, row := range t.Rows {
		for c, cell := range row.Cells {
			switch {
			case c == l.name:
				for _, form := range cell.Shorter {
					if owner, taken := owners[form]; !taken {
						owners[form] = cell.Text
					} else if owner != cell.Text {
						owners[form] = ""
					}
				}
			case cell.Share > 0:
				l.widths[c] = narrowestBar
			default:
				l.widths[c] = max(l.widths[c], terminal.Len(terminal.Clean(cell.Text)))
			}
		}
	}
	for i, row := range t.Rows {
		if l.name < 0 {
			break
		}
		cell := row.cell(l.name)
		for n, form := range append([]string{cell.Text}, cell.Shorter...) {
			if n == 0 || owners[form] != "" {
				l.names[i] = append(l.names[i], strings.Repeat(" ", gap*row.Depth)+terminal.Clean(form))
			}
		}
	}
	return l
}

// span returns the room that a column takes, with the gap before it.
func (l *layout) span(c int) int {
	switch {
	case c == 0 || (l.widths[c] == 0 && c != l.name):
		return l.widths[c]
	case l.Columns[c].is(Margin):
		return 1 + l.widths[c]
	}
	return gap + l.widths[c]
}

// others returns the room that is taken before the names have any.
func (l *layout) others() (width int) {
	for c := range l.Columns {
		width += l.span(c)
	}
	return width
}

// spill returns the room of the empty cells after a row's name, which the name may use, and the first cell that is not.
func (l *layout) spill(row Row) (width, next int) {
	for next = l.name + 1; next < len(l.Columns) && (row.cell(next).empty() || l.widths[next] == 0); next++ {
		width += l.span(next)
	}
	return width, next
}

// nameWidth returns the width of the Name column in which each row has the room that it wants.
func (l *layout) nameWidth(wants func(row int) int) (width int) {
	for i, row := range l.Rows {
		if l.name >= 0 {
			spill, _ := l.spill(row)
			width = max(width, wants(i)-spill)
		}
	}
	return width
}

func (l *layout) whole(row int) int { return terminal.Len(l.names[row][0]) }

func (l *layout) least(row int) int {
	return min(terminal.Len(l.names[row][len(l.names[row])-1]), shortestName)
}

func (l *layout) withNote(row int) int {
	if note := l.Rows[row].cell(l.name).Note; note != "" {
		return l.whole(row) + gap + terminal.Len(note)
	}
	return l.whole(row)
}

// fit shares out the screen: to the figures, to names that can be told apart, to short bars,
// to whole names, to half of the bars' growth, to notes, and to the rest of the bars.
func (l *layout) fit() {
	left := func() int { return l.screen.Width - l.others() }
	bar := slices.IndexFunc(l.Columns, func(c Column) bool { return c.is(Bar) })
	for c, column := range slices.Backward(l.Columns) {
		if column&Optional != 0 && left() < l.nameWidth(l.least) {
			l.widths[c] = 0
		}
	}
	grow := func(c, want int) {
		if c >= 0 && (c == l.name || l.widths[c] > 0) {
			l.widths[c] += max(min(want-l.widths[c], left()), 0)
		}
	}
	grow(l.name, l.nameWidth(l.whole))
	grow(bar, (narrowestBar+widestBar)/2)
	grow(l.name, l.nameWidth(l.withNote))
	grow(bar, widestBar)
}

func (l *layout) line(i int) string {
	row, out, owed := l.Rows[i], "", 0 // spaces are owed until something follows them
	write := func(style terminal.Style, text string) {
		if text != "" {
			out, owed = out+strings.Repeat(" ", owed)+l.screen.Paint(style, text), 0
		}
	}
	for c := 0; c < len(l.Columns); c++ {
		cell, width := row.cell(c), l.widths[c]
		owed += l.span(c) - width
		text := terminal.Clean(cell.Text)
		switch column := l.Columns[c]; {
		case c == l.name:
			spill, next := l.spill(row)
			c, width = next-1, width+spill
			name, fits := l.shortened(i, width)
			if !fits {
				name, _ = l.shortened(i, l.screen.Width-l.before(l.name))
				write(cell.Style, name)
				out, owed = out+"\n", l.before(l.name)+width
				continue
			}
			write(cell.Style, name)
			width -= terminal.Len(name)
			if note := terminal.Clean(cell.Note); note != "" && width-gap >= min(terminal.Len(note), shortestNote) {
				note, owed = terminal.Truncate(note, width-gap), owed+gap
				write(terminal.Dim, note)
				width -= gap + terminal.Len(note)
			}
			owed += width
			continue
		case width == 0:
			continue
		case column.is(Bar):
			text = bar(cell.Share, width)
		case column.is(Figure):
			owed, width = owed+width-terminal.Len(text), terminal.Len(text)
		case column.is(Rest) && cell.Note != "":
			write(cell.Style, text)
			text, cell.Style, owed = cell.Note, terminal.Dim, gap
		}
		write(cell.Style, text)
		owed += max(width-terminal.Len(text), 0)
	}
	return strings.TrimSuffix(out, "\n")
}

// before returns where a column's cells start.
func (l *layout) before(column int) int {
	start := l.span(column) - l.widths[column]
	for c := range column {
		start += l.span(c)
	}
	return start
}

// shortened returns the longest form of a row's name that fits, or else the shortest, cut in the middle if that leaves enough.
func (l *layout) shortened(row, width int) (name string, fits bool) {
	for _, name = range l.names[row] {
		if terminal.Len(name) <= width {
			return name, true
		}
	}
	if l.Rows[row].cell(l.name).Shorter == nil || width < shortestName {
		return name, false
	}
	return terminal.Abridge(name, width), true
}
