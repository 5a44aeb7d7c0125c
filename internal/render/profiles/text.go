// Package profiles writes the views of a profile as terminal text, folded stacks, SVG and DOT.
// Names come from the evidence, and stay text in each.
package profiles

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/render/table"
)

const (
	valueWidth = 10
	hotShare   = 0.2 // of its function, from which a line stands out
)

// Value writes a value in its profile's unit.
func Value(value int64, unit string) string {
	if unit == "bytes" {
		return units.Bytes(float64(value))
	}
	scale, isTime := map[string]time.Duration{
		"nanoseconds": time.Nanosecond, "microseconds": time.Microsecond, "milliseconds": time.Millisecond, "seconds": time.Second,
	}[unit]
	if isTime {
		return units.Duration(time.Duration(value) * scale)
	}
	return units.Count(value)
}

func percent(share float64) string {
	if share < 0 {
		return "-" + strings.TrimPrefix(units.Percent(-share), "<")
	}
	return units.Percent(share)
}

// Summary says in a line what was measured and how much of it is shown.
func Summary(t profileview.Totals) string {
	text := t.Sample + ": " + Value(t.Total, t.Unit)
	if t.Selected != t.Total {
		text += fmt.Sprintf(", of which %s (%s) is selected", Value(t.Selected, t.Unit), percent(t.Share(t.Selected)))
	}
	if t.Shrunk > 0 {
		text += fmt.Sprintf(" (%s of growth, %s of shrinkage)", Value(t.Selected-t.Shrunk, t.Unit), Value(t.Shrunk, t.Unit))
	}
	if t.Footprint > 0 {
		text += ", without " + Value(t.Footprint, t.Unit) + " of lagwhy's footprint"
	}
	return text
}

// cell writes a value in a column, with a dot for zero.
func cell(value int64, unit string) string {
	if value == 0 {
		return terminal.PadLeft(".", valueWidth)
	}
	return terminal.PadLeft(Value(value, unit), valueWidth)
}

// TopOptions say how a table is shown.
type TopOptions struct {
	Title string
	Limit int  // rows; 0 for all
	Cum   bool // the bars show cumulative cost
}

// Top writes a table.
func Top(w io.Writer, screen terminal.Screen, all profileview.Table, options TopOptions) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s  %s\n", screen.Paint(terminal.Bold, options.Title), terminal.Clean(Summary(all.Totals)))
	rows := all.Rows
	if options.Limit > 0 {
		rows = rows[:min(len(rows), options.Limit)]
	}
	t := table.New(table.Figure, table.Figure, table.Figure, table.Figure, table.Bar, table.Rest)
	if len(rows) > 0 {
		t.Head(table.Cells("flat", "flat%", "cum", "cum%", "", "function")...)
	}
	for _, row := range rows {
		share, style := all.Share(row.Flat), terminal.Cyan
		if options.Cum {
			share = all.Share(row.Cum)
		}
		if share < 0 {
			style = terminal.Yellow
		}
		function := table.Cell{Text: row.Function}
		if row.File != "" {
			function.Note = position(row.File, row.Line)
		}
		t.Add(0, append(table.Cells(cell(row.Flat, all.Unit), percent(all.Share(row.Flat)), cell(row.Cum, all.Unit), percent(all.Share(row.Cum))),
			table.Cell{Share: math.Abs(share), Style: style}, function)...)
	}
	fmt.Fprint(out, t.Text(screen))
	if more := len(all.Rows) - len(rows); more > 0 {
		fmt.Fprintf(out, "\n%s\n", screen.Paint(terminal.Dim, units.Plural(more, "more row")+": -n 0 shows all"))
	}
	return out.Flush()
}

// Labels writes the cost of each label.
func Labels(w io.Writer, screen terminal.Screen, title string, all profileview.LabelTable) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s  %s\n\n", screen.Paint(terminal.Bold, title), terminal.Clean(Summary(all.Totals)))
	if len(all.Labels) == 0 {
		fmt.Fprintln(out, "No sample has a label. A program sets them with runtime/pprof.Do.")
	}
	t := table.New(table.Figure, table.Figure, table.Rest)
	for _, label := range all.Labels {
		t.Add(0, table.Cells(cell(label.Total, all.Unit), percent(all.Share(label.Total)), label.Key+"="+label.Value)...)
	}
	fmt.Fprint(out, t.Text(screen))
	return out.Flush()
}

func position(file string, line int) string {
	return path.Base(file) + ":" + strconv.Itoa(line)
}

// heading writes the first lines of a function's listing.
func heading(out io.Writer, screen terminal.Screen, totals profileview.Totals, function, where string, cost profileview.Cost) {
	fmt.Fprintln(out, strings.TrimSpace(screen.Paint(terminal.Bold, function)+"  "+screen.Paint(terminal.Dim, where)))
	fmt.Fprintf(out, "flat %s, cum %s: %s of %s\n", Value(cost.Flat, totals.Unit), Value(cost.Cum, totals.Unit),
		percent(totals.Share(cost.Cum)), terminal.Clean(totals.Sample))
}

// costed writes a line of source or an instruction after its costs.
func costed(out io.Writer, screen terminal.Screen, unit string, cost, whole profileview.Cost, text string) {
	style := terminal.Plain
	switch {
	case cost == profileview.Cost{}:
		style = terminal.Dim
	case math.Abs(float64(cost.Cum)) >= hotShare*math.Abs(float64(whole.Cum)):
		style = terminal.Red
	}
	fmt.Fprintln(out, screen.Paint(style, strings.TrimRight(cell(cost.Flat, unit)+" "+cell(cost.Cum, unit)+" "+text, " ")))
}

func columns(out io.Writer, screen terminal.Screen) {
	fmt.Fprintln(out, screen.Paint(terminal.Dim, fmt.Sprintf("%*s %*s", valueWidth, "flat", valueWidth, "cum")))
}

// Listings writes annotated source.
func Listings(w io.Writer, screen terminal.Screen, totals profileview.Totals, listings []profileview.Listing) error {
	out := bufio.NewWriter(w)
	for i, listing := range listings {
		if i > 0 {
			fmt.Fprintln(out)
		}
		heading(out, screen, totals, listing.Function, listing.File, listing.Cost)
		if listing.Note != "" {
			fmt.Fprintln(out, screen.Paint(terminal.Yellow, "Source: "+listing.Note))
		}
		columns(out, screen)
		for _, line := range listing.Lines {
			costed(out, screen, totals.Unit, line.Cost, listing.Cost, fmt.Sprintf("%6d │ %s", line.Number, strings.ReplaceAll(line.Text, "\t", "    ")))
		}
	}
	return out.Flush()
}

// Routines writes annotated instructions, each block under its line of source.
func Routines(w io.Writer, screen terminal.Screen, totals profileview.Totals, routines []profileview.Routine) error {
	out := bufio.NewWriter(w)
	for i, routine := range routines {
		if i > 0 {
			fmt.Fprintln(out)
		}
		heading(out, screen, totals, routine.Function, "", routine.Cost)
		columns(out, screen)
		for _, block := range routine.Blocks {
			text := position(block.File, block.Line) + "  " + strings.TrimSpace(block.Text)
			if block.Inlined != "" {
				text = strings.TrimSpace(text) + "  (inlined " + stack.Frame{Function: block.Inlined}.Short() + ")"
			}
			fmt.Fprintf(out, "%*s%s\n", 2*valueWidth+3, "", screen.Paint(terminal.Cyan, strings.TrimSpace(text)))
			for _, instruction := range block.Instructions {
				costed(out, screen, totals.Unit, instruction.Cost, routine.Cost, fmt.Sprintf("%10x  %s", instruction.Address, instruction.Text))
			}
		}
	}
	return out.Flush()
}
