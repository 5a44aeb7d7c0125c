package probe

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

func millis(ms float64) string { return units.Duration(time.Duration(ms * float64(time.Millisecond))) }

// WriteText writes the result for a terminal.
func (r *Result) WriteText(w io.Writer, screen terminal.Screen) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s  in %s (%d)  %s", screen.Paint(terminal.Bold, r.Function), terminal.Clean(r.Program), r.PID, millis(1000*r.Seconds))
	if r.Instances > 1 {
		fmt.Fprintf(&out, "  %d instances", r.Instances)
	}
	fmt.Fprintf(&out, "\n%s, %s a second", units.Plural(r.Calls, "call"), units.Number(r.Rate))
	if r.Latency != nil {
		fmt.Fprintf(&out, "   p50 %s   p90 %s   p99 %s   max %s", millis(r.P50), millis(r.P90), millis(r.P99), millis(r.Max))
	}
	out.WriteString("\n")
	if r.Unfinished > 0 {
		fmt.Fprintf(&out, "%s did not return: still running, or ended by a panic or Goexit.\n", units.Count(r.Unfinished))
	}
	if r.Calls == 0 {
		out.WriteString("Nothing called it. Put load on the service, or use a longer --duration.\n")
	}
	if r.Latency != nil {
		r.writeHistograms(&out, screen)
		r.writeSlowest(&out, screen)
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

type bar struct {
	label, beside string
	count         int64
}

func (r *Result) writeHistograms(out *strings.Builder, screen terminal.Screen) {
	var bars []bar
	for _, b := range r.Histogram {
		bars = append(bars, bar{label: millis(b.From) + " – " + millis(b.To), count: b.Count})
	}
	writeBars(out, screen, bar{label: "Latency"}, bars)
	if r.Argument == nil {
		return
	}
	bars = nil
	for _, b := range r.Argument.Histogram {
		label := units.Count(b.Min)
		if b.Max != b.Min {
			label += " – " + units.Count(b.Max)
		}
		bars = append(bars, bar{label, millis(b.Mean), b.Count})
	}
	writeBars(out, screen, bar{label: r.Argument.Name, beside: "mean"}, bars)
}

func writeBars(out *strings.Builder, screen terminal.Screen, heading bar, bars []bar) {
	const figure = 10
	width, most := 20, int64(1)
	for _, b := range bars {
		width, most = max(width, terminal.Len(b.label)+2), max(most, b.count)
	}
	row := func(label, count, beside string) string {
		if heading.beside != "" {
			count += terminal.PadLeft(beside, figure)
			return terminal.Pad(label, width) + terminal.PadLeft(count, 2*figure)
		}
		return terminal.Pad(label, width) + terminal.PadLeft(count, figure)
	}
	fmt.Fprintf(out, "\n%s\n", screen.Paint(terminal.Bold, row(heading.label, "calls", heading.beside)))
	for _, b := range bars {
		text := row("  "+b.label, units.Count(b.count), b.beside)
		if drawn := terminal.Bar(float64(b.count)/float64(most), min(max(screen.Width-terminal.Len(text)-3, 1), 36)); drawn != "" {
			text += "  " + screen.Paint(terminal.Cyan, drawn)
		}
		out.WriteString(text + "\n")
	}
}

func (r *Result) writeSlowest(out *strings.Builder, screen terminal.Screen) {
	const shown = 5
	fmt.Fprintf(out, "\n%s\n", screen.Paint(terminal.Bold, "Slowest calls"))
	for _, c := range r.Slowest[:min(len(r.Slowest), shown)] {
		line := terminal.PadLeft(millis(c.Latency), 9) + "  at " + c.Start.Format("15:04:05.000")
		if c.Argument != nil {
			line += "  " + r.Argument.Name + " = " + units.Count(*c.Argument)
		}
		if caller := (stack.Frame{Function: c.Caller, File: c.File, Line: c.Line}); c.Caller != "" {
			line += "  from " + caller.Short() + "  " + caller.Position()
		}
		out.WriteString(terminal.Clean(line) + "\n")
	}
}
