// Package render writes results as text, Markdown and JSON. It lays out what it
// is given, and neither computes a figure nor makes a finding.
package render

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A page is the text report as it is written.
type page struct {
	strings.Builder
	terminal.Screen
	verbose bool
}

// Text writes the report for a terminal, the answer first. With verbose it
// gives every note in full, each finding's stack, and every reason for ruling a cause out.
func Text(w io.Writer, screen terminal.Screen, r *report.Report, verbose bool) error {
	p := &page{Screen: screen, verbose: verbose}
	if onlyLoad(r) {
		return LoadText(w, screen, r.Load)
	}
	p.heading(r)
	p.fleet(r.Fleet)
	if r.Requests != nil && (len(r.Workers) == 0 || verbose) {
		p.routes(r)
	}
	p.benchmarks(r.Benchmarks)
	p.workers(r.Workers)
	p.findings(r)
	p.footer(r)
	_, err := io.WriteString(w, p.String())
	return err
}

// onlyLoad reports whether the load's own page says all that there is to say.
func onlyLoad(r *report.Report) bool {
	return r.Load != nil && len(r.Warnings) <= len(r.Load.Warnings)+1 &&
		!slices.ContainsFunc(r.Inputs, func(in report.Input) bool { return in.Kind != "load" })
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

func (p *page) heading(r *report.Report) {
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

// routes writes the call tree of the slow routes, and a line for each of the others.
func (p *page) routes(r *report.Report) {
	all, trees := r.Requests.Handlers, p.limit(1)
	if len(r.Problems()) > 1 {
		trees = p.limit(2)
	}
	type line struct {
		report.StepRow
		heads, tail string
	}
	var lines []line
	for i := range all[:min(len(all), p.limit(4))] {
		h := &all[i]
		if i == trees {
			lines = append(lines, line{StepRow: report.StepRow{Label: "Other routes"}, heads: "typical", tail: "slowest"})
		}
		if i >= trees || h.Stream {
			lines = append(lines, line{StepRow: report.StepRow{Label: "  " + h.Name(), Position: h.Tally(), Typical: h.Tree.Typical, Slowest: h.Tree.Slowest}})
			continue
		}
		lines = append(lines, line{StepRow: report.StepRow{Label: h.Name(), Position: h.Tally()}, heads: "typical", tail: r.Requests.TailNameOf(h.TailShare)})
		steps := h.Steps(p.limit(5))
		if unseen, ok := r.Requests.UnseenRow(); ok && len(all) == 1 {
			steps = append(steps, unseen)
		}
		for _, step := range steps {
			if step.Label = "  " + step.Label; h.AtLeast {
				step.Slowest = -step.Slowest
			}
			lines = append(lines, line{StepRow: step})
		}
	}
	var labelWidth, positionWidth, countWidth int
	longest := 0.0
	for _, l := range lines {
		labelWidth, positionWidth = max(labelWidth, terminal.Len(l.Label)+2), max(positionWidth, terminal.Len(l.Position))
		countWidth, longest = max(countWidth, terminal.Len(l.Count)+2), max(longest, math.Abs(l.Slowest))
	}
	room := p.Width - countWidth - 2*figureWidth - 2
	if room-positionWidth < min(labelWidth, 28) {
		positionWidth = 0
	}
	labelWidth = min(labelWidth, room-positionWidth)
	for _, l := range lines {
		name := terminal.Pad(terminal.Truncate(terminal.Clean(l.Label), labelWidth-1), labelWidth)
		position := terminal.Pad(when(positionWidth > 0, terminal.Clean(l.Position)), positionWidth) + terminal.PadLeft(l.Count, countWidth)
		if l.heads != "" {
			p.line()
			p.line(p.Paint(terminal.Bold, name), p.Paint(terminal.Dim, position+terminal.PadLeft(l.heads, figureWidth)+terminal.PadLeft(l.tail, figureWidth+2)))
			continue
		}
		slowest, style := math.Abs(l.Slowest), terminal.Blue
		if slowest-l.Typical > longest/2 {
			style = terminal.Yellow
		}
		p.line(name, p.Paint(terminal.Dim, position), terminal.PadLeft(l.TypicalText(), figureWidth), terminal.PadLeft(when(l.Slowest < 0, "≥ ")+report.TableTime(slowest), figureWidth+2),
			"  ", p.Paint(style, terminal.Bar(slowest/longest, min(room-positionWidth-labelWidth-2, 16))))
	}
	if more := len(all) - p.limit(4); more > 0 {
		p.line(p.Paint(terminal.Dim, "and "+units.Plural(more, "more route")+": see --verbose"))
	}
}

func (p *page) workers(groups []report.GoroutineTime) {
	if len(groups) == 0 {
		return
	}
	rows := [][]string{{"Where the goroutines' time goes", "running", "ready", "locks", "syscalls"}}
	for _, g := range groups[:min(len(groups), p.limit(5))] {
		name := fmt.Sprintf("  %s ×%s", (&report.Frame{Function: g.Function}).Short(), units.Count(g.Goroutines))
		rows = append(rows, []string{name, units.Millis(g.Time["running"]), units.Millis(g.Time["processor"]), units.Millis(g.Time["lock"]), units.Millis(g.Time["syscall"])})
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

func (p *page) footer(r *report.Report) {
	p.line()
	labelled := func(label, text string, style terminal.Style) {
		p.paragraph(terminal.Pad(label, footerWidth), style, text, terminal.Plain)
	}
	// Beside the routes' figures the rest are background, unless recording shaped them.
	for _, v := range r.Vitals() {
		if p.verbose || r.Requests == nil || len(r.Workers) > 0 || (v.Label == "Recording" && r.Recording.Allocated > r.Recording.TargetAllocated && r.Recording.Cycles > 0) || v.Label == "Kernel" {
			labelled(v.Label, v.Text, terminal.Dim)
		}
	}
	if text := p.ruledOut(r); text != "" {
		labelled("Ruled out", text, terminal.Green)
	}
	label := "Not measured"
	for i, n := range r.NotMeasured {
		if rest := len(r.NotMeasured) - i; i == p.limit(2) && rest > 1 {
			labelled(label, "and "+units.Count(rest)+" more: see --verbose", terminal.Dim)
			break
		}
		labelled(label, n.What+": "+n.How, terminal.Dim)
		label = ""
	}
	for _, warning := range r.Warnings {
		labelled("Warning", warning, terminal.Yellow)
	}
	if r.Capture != "" {
		labelled("Saved", r.Capture, terminal.Dim)
		labelled("", "Explore: lagwhy view "+terminal.ShellWord(r.Capture), terminal.Dim)
	}
}

// firstSuspects are the causes that an engineer thinks of first, so the short report says which of them it is not.
var firstSuspects = []string{"slow-wait", "lock-contention", "gc-assist", "cpu-hotspot", "blocking-io", "scheduler-delay", "cpu-throttling"}

func (p *page) ruledOut(r *report.Report) string {
	var all []string
	for _, ruled := range r.RuledOut {
		// A check with a note is ruled out as a problem, but saying so beside its note would puzzle.
		noted := slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Check == ruled.Check && !f.Detail })
		switch {
		case p.verbose || (r.Requests == nil && len(r.RuledOut) <= len(firstSuspects) && !noted):
			all = append(all, fmt.Sprintf("%s (%s)", ruled.Check, ruled.Why))
		case !noted && len(r.Problems()) > 0 && slices.Contains(firstSuspects, ruled.Check):
			all = append(all, ruled.Check)
		}
	}
	return strings.Join(all, ", ")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
