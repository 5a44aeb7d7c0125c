// Package probes writes what lagwhy probe measured.
package probes

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/probe"
	"github.com/lagwhy/lagwhy/internal/render/table"
)

// Text writes the result for a terminal.
func Text(w io.Writer, screen terminal.Screen, r *probe.Result) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s  in %s (%d)  %s", screen.Paint(terminal.Bold, r.Function), terminal.Clean(r.Program), r.PID, units.Millis(1000*r.Seconds))
	if r.Instances > 1 {
		fmt.Fprintf(&out, "  %d instances", r.Instances)
	}
	fmt.Fprintf(&out, "\n%s, %s a second", units.Plural(r.Calls, "call"), units.Number(r.Rate))
	if r.Latency != nil {
		fmt.Fprintf(&out, "   p50 %s   p90 %s   p99 %s   max %s", units.Millis(r.P50), units.Millis(r.P90), units.Millis(r.P99), units.Millis(r.Max))
	}
	out.WriteString("\n")
	if r.Unfinished > 0 {
		fmt.Fprintf(&out, "%s did not return: still running, or ended by a panic or Goexit.\n", units.Count(r.Unfinished))
	}
	if r.Calls == 0 {
		out.WriteString("Nothing called it. Put load on the service, or use a longer --duration.\n")
	}
	if r.Latency != nil {
		out.WriteString(histograms(r).Text(screen) + "\n" + screen.Paint(terminal.Bold, "Slowest calls") + "\n" + slowest(r).Text(screen))
	}
	for _, warning := range r.Warnings {
		out.WriteString("\n")
		for _, line := range terminal.Wrap("Warning: "+warning, screen.Width) {
			out.WriteString(screen.Paint(terminal.Yellow, line) + "\n")
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func histograms(r *probe.Result) *table.Table {
	t := table.New(table.Name, table.Figure, table.Figure, table.Bar)
	most := int64(1)
	add := func(bucket string, calls int64, mean string) {
		t.Add(1, append(table.Cells(bucket, units.Count(calls), mean), table.Cell{Share: float64(calls) / float64(most), Style: terminal.Cyan})...)
	}
	t.Head(table.Cells("Latency", "calls")...)
	for _, b := range r.Histogram {
		most = max(most, b.Count)
	}
	for _, b := range r.Histogram {
		add(units.Millis(b.From)+" – "+units.Millis(b.To), b.Count, "")
	}
	if r.Argument == nil {
		return t
	}
	t.Head(table.Cells(r.Argument.Name, "calls", "mean")...)
	most = 1
	for _, b := range r.Argument.Histogram {
		most = max(most, b.Count)
	}
	for _, b := range r.Argument.Histogram {
		add(strings.Join(slices.Compact([]string{units.Count(b.Min), units.Count(b.Max)}), " – "), b.Count, units.Millis(b.Mean))
	}
	return t
}

func slowest(r *probe.Result) *table.Table {
	const shown = 5
	t := table.New(table.Figure, table.Text, table.Text, table.Rest)
	for _, c := range r.Slowest[:min(len(r.Slowest), shown)] {
		cells := table.Cells("  "+units.Millis(c.Latency), "at "+c.Start.Format("15:04:05.000"), "", "")
		if c.Argument != nil {
			cells[2].Text = r.Argument.Name + " = " + units.Count(*c.Argument)
		}
		if caller := (stack.Frame{Function: c.Caller, File: c.File, Line: c.Line}); c.Caller != "" {
			cells[3] = table.Cell{Text: "from " + caller.Short(), Note: caller.Position()}
		}
		t.Add(0, cells...)
	}
	return t
}
