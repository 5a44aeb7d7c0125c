package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

// A page is the text report as it is written.
type page struct {
	strings.Builder
	terminal.Screen
	verbose bool
}

// WriteText writes the report for a terminal, the answer first. With verbose it
// gives every note in full, each finding's stack, and every reason for ruling a cause out.
func (r *Report) WriteText(w io.Writer, screen terminal.Screen, verbose bool) error {
	p := &page{Screen: screen, verbose: verbose}
	if r.onlyLoad() {
		return WriteLoadText(w, screen, r.Load)
	}
	p.heading(r)
	if why, failed := r.Load.MostlyFailed(); failed {
		p.paragraph("", terminal.Plain, why, terminal.Red)
	}
	p.fleet(r.Fleet)
	if r.Requests != nil {
		p.timeTable(r.Requests)
		p.handlers(r.Requests.Handlers)
	}
	p.benchmarks(r.Benchmarks)
	p.workers(r.Workers)
	p.findings(r)
	p.footer(r)
	_, err := io.WriteString(w, p.String())
	return err
}

// onlyLoad reports whether the load's own page says all that there is to say.
func (r *Report) onlyLoad() bool {
	return r.Load != nil && len(r.Warnings) <= len(r.Load.Warnings)+1 &&
		!slices.ContainsFunc(r.Inputs, func(in Input) bool { return in.Kind != "load" })
}

func (p *page) line(parts ...string) {
	p.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// paragraph writes text after a label, wrapped under its own start.
func (p *page) paragraph(label string, labelStyle terminal.Style, text string, style terminal.Style) {
	indent := terminal.Len(label)
	if indent > p.Width/4 {
		if strings.TrimSpace(label) != "" {
			p.line(p.Paint(labelStyle, label))
		}
		label, indent = "  ", 2
	}
	for _, line := range terminal.Wrap(terminal.Clean(text), p.Width-indent) {
		p.line(p.Paint(labelStyle, label), p.Paint(style, line))
		label, labelStyle = strings.Repeat(" ", indent), terminal.Plain
	}
}

func (p *page) heading(r *Report) {
	name, what, how := r.Heading()
	left, right := strings.Join(what, "  "), strings.Join(how, "   ")
	name = terminal.Truncate(name, p.Width)
	switch {
	case terminal.Len(name+left+right)+8 <= p.Width:
		p.line(p.Paint(terminal.Bold, name), "  ", p.Paint(terminal.Dim, left), "      ", p.Paint(terminal.Bold, right))
		return
	case terminal.Len(name+left)+2 <= p.Width:
		p.line(p.Paint(terminal.Bold, name), "  ", p.Paint(terminal.Dim, left))
	default:
		p.line(p.Paint(terminal.Bold, name))
		p.paragraph("", terminal.Plain, strings.Join(what, ", "), terminal.Dim)
	}
	if right != "" {
		p.paragraph("", terminal.Plain, strings.Join(how, ", "), terminal.Bold)
	}
}

const figureWidth = 11

var shortLabels = strings.NewReplacer("waiting on a ", "", "waiting for a ", "", " for the GC", "", " with the world", "", "seen only by the ", "", "in system", "system")

func (p *page) timeTable(r *Requests) {
	title := "Where a request's time goes"
	rows := r.Rows()
	labelWidth := min(31, p.Width-2*figureWidth-2)
	if terminal.Len(title) > labelWidth {
		title = "Request time"
	}
	longest := 0.0
	for _, row := range rows {
		longest = max(longest, row.Slowest)
	}
	p.line()
	p.line(p.Paint(terminal.Bold, terminal.Pad(title, labelWidth)),
		p.Paint(terminal.Dim, terminal.PadLeft("typical", figureWidth)+terminal.PadLeft(r.TailName(), figureWidth+2)))
	for _, row := range rows {
		style := terminal.Blue
		if row.Slowest-row.Typical > longest/2 {
			style = terminal.Yellow
		}
		if terminal.Len(row.Label)+2 > labelWidth {
			row.Label = shortLabels.Replace(row.Label)
		}
		p.line(terminal.Pad(terminal.Truncate("  "+row.Label, labelWidth), labelWidth),
			terminal.PadLeft(tableTime(row.Typical), figureWidth), terminal.PadLeft(tableTime(row.Slowest), figureWidth+2), "  ",
			p.Paint(style, terminal.Bar(row.Slowest/longest, min(p.Width-labelWidth-2*figureWidth-4, 24))))
	}
}

// tableTime writes milliseconds with a fixed unit, so that a column can be compared at a glance.
func tableTime(ms float64) string {
	switch {
	case ms >= 1000:
		return units.Number(ms) + " ms"
	case ms < 0.995:
		return fmt.Sprintf("%.2f ms", ms)
	}
	return fmt.Sprintf("%.1f ms", ms)
}

func (p *page) handlers(handlers []Handler) {
	if len(handlers) < 2 {
		return
	}
	rows := [][]string{{"Handler", "requests", "p50", "p99"}}
	for _, h := range handlers[:min(len(handlers), p.limit(5))] {
		rows = append(rows, []string{"  " + h.Name(), units.Count(h.Count), tableTime(h.P50), tableTime(h.P99)})
	}
	p.table(rows)
}

// Name returns what a reader calls the handler.
func (h *Handler) Name() string {
	if h.Function == "" {
		return "(left no stack)"
	}
	if h.Protocol == "task" {
		return h.Function
	}
	return (&Frame{Function: h.Function}).Short()
}

func (p *page) workers(groups []GoroutineTime) {
	if len(groups) == 0 {
		return
	}
	rows := [][]string{{"Where the goroutines' time goes", "running", "ready", "locks", "syscalls"}}
	for _, g := range groups[:min(len(groups), p.limit(5))] {
		name := fmt.Sprintf("  %s ×%s", (&Frame{Function: g.Function}).Short(), units.Count(g.Goroutines))
		rows = append(rows, []string{name, millis(g.Time["running"]), millis(g.Time["processor"]), millis(g.Time["lock"]), millis(g.Time["syscall"])})
	}
	p.table(rows)
}

// table writes a heading row and its rows: a name, then figures. It drops the columns that do not fit.
func (p *page) table(rows [][]string) {
	nameWidth := 31
	for _, row := range rows {
		nameWidth = max(nameWidth, terminal.Len(row[0]))
	}
	columns := min(len(rows[0])-1, (p.Width-18)/figureWidth)
	nameWidth = min(nameWidth, p.Width-columns*figureWidth)
	p.line()
	for i, row := range rows {
		nameStyle, style, figures := terminal.Plain, terminal.Plain, ""
		if i == 0 {
			nameStyle, style = terminal.Bold, terminal.Dim
		}
		for _, figure := range row[1 : 1+columns] {
			figures += terminal.PadLeft(figure, figureWidth)
		}
		p.line(p.Paint(nameStyle, terminal.Pad(terminal.Truncate(row[0], nameWidth), nameWidth)), p.Paint(style, figures))
	}
}

func (p *page) limit(n int) int {
	if p.verbose {
		return 1 << 30
	}
	return n
}

const footerWidth = 14

func (p *page) footer(r *Report) {
	p.line()
	labelled := func(label, text string, style terminal.Style) {
		p.paragraph(terminal.Pad(label, footerWidth), style, text, terminal.Plain)
	}
	for _, v := range r.Vitals() {
		labelled(v.Label, v.Text, terminal.Dim)
	}
	if text := p.ruledOut(r); text != "" {
		labelled("Ruled out", text, terminal.Green)
	}
	label := "Not measured"
	for _, n := range r.NotMeasured {
		labelled(label, n.What+": "+n.How, terminal.Dim)
		label = ""
	}
	failure, _ := r.Load.MostlyFailed()
	for _, warning := range r.Warnings {
		if warning != failure { // it heads the page
			labelled("Warning", warning, terminal.Yellow)
		}
	}
	if r.Capture != "" {
		labelled("Saved", r.Capture, terminal.Dim)
		labelled("", "Explore: lagwhy view "+shellWord(r.Capture), terminal.Dim)
	}
}

// firstSuspects are the causes that an engineer thinks of first, so the short report gives their reasons.
var firstSuspects = []string{"slow-wait", "gc-assist", "cpu-hotspot"}

func (p *page) ruledOut(r *Report) string {
	// A check with a note is ruled out as a problem, but saying so beside its note would puzzle.
	all := slices.DeleteFunc(slices.Clone(r.RuledOut), func(ruled RuledOut) bool {
		return !p.verbose && slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Check == ruled.Check })
	})
	var explained, named []string
	for _, ruled := range all {
		if p.verbose || len(all) <= 6 || slices.Contains(firstSuspects, ruled.Check) {
			explained = append(explained, fmt.Sprintf("%s (%s)", ruled.Check, ruled.Why))
		} else {
			named = append(named, ruled.Check)
		}
	}
	return strings.Join(append(explained, named...), ", ")
}
