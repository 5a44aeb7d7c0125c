// Package render writes results as text, Markdown and JSON. It lays out what it
// is given, and neither computes a figure nor makes a finding.
package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/render/table"
	"github.com/lagwhy/lagwhy/internal/report"
)

// The lines of one screen, for a healthy service and for one with a problem.
const healthyLines, problemLines = 25, 40

// A budget says how much of each part the text shows.
type budget struct {
	routes, trees, steps int  // of the routes, so many have their call trees, of so many rows
	inFull, inBrief      int  // findings. A problem has at least its title, whatever the budget
	suspects             bool // name the first suspects that were ruled out
}

// budgets are tried in turn, until the report fits one screen.
var budgets = []budget{
	{routes: 4, trees: 2, steps: 5, inFull: 2, inBrief: 3, suspects: true},
	{routes: 4, trees: 2, steps: 5, inFull: 2, inBrief: 1},
	{routes: 2, trees: 2, steps: 4, inFull: 2, inBrief: 1},
	{routes: 2, trees: 1, steps: 4, inFull: 2},
	{routes: 2, trees: 1, steps: 4, inFull: 1},
	{routes: 1, trees: 1, steps: 3, inFull: 1},
}

const unlimited = 1 << 30

var everything = budget{unlimited, unlimited, unlimited, unlimited, unlimited, true}

// A page is text for a terminal, as it is written.
type page struct {
	strings.Builder
	terminal.Screen
	budget
	verbose bool
}

// Text writes the report for a terminal, the answer first. With verbose it
// gives every note in full, each finding's stack, and every reason for ruling a cause out.
func Text(w io.Writer, screen terminal.Screen, r *report.Report, verbose bool) error {
	if onlyLoad(r) {
		return LoadText(w, screen, r.Load)
	}
	tried, lines := budgets, healthyLines
	if len(r.Problems()) > 0 {
		lines = problemLines
	}
	switch {
	case verbose:
		tried = []budget{everything}
	case r.Benchmarks != nil || r.Fleet != nil: // their tables are as long as the user made them
		tried = budgets[:1]
	}
	var p *page
	for _, b := range tried {
		p = &page{Screen: screen, budget: b, verbose: verbose}
		if p.report(r); strings.Count(p.String(), "\n") <= lines {
			break
		}
	}
	return p.flush(w)
}

func (p *page) report(r *report.Report) {
	p.heading(r)
	p.fleet(r.Fleet)
	if r.Requests != nil && (len(r.Workers) == 0 || p.verbose) {
		b := p.budget
		if len(r.Problems()) < 2 && !p.verbose {
			b.trees = 1
		}
		p.table(routeTable(r.Requests, b))
		if more := len(r.Requests.Handlers) - b.routes; more > 0 {
			p.line("  ", p.Paint(terminal.Dim, "and "+units.Plural(more, "more route")+": see --verbose"))
		}
	}
	p.table(benchmarkTable(r.Benchmarks))
	p.table(workerTable(r.Workers, p.limit(5)))
	p.findings(r)
	p.holders(r)
	p.footer(r)
}

func (p *page) flush(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) table(t *table.Table) { p.WriteString(t.Text(p.Screen)) }

// limit returns n, unless the page is verbose.
func (p *page) limit(n int) int {
	if p.verbose {
		return unlimited
	}
	return n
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
	lines := []string{terminal.Clean(text)} // a line that fits keeps its wide gaps
	if terminal.Len(lines[0]) > p.Width-indent {
		lines = terminal.Wrap(lines[0], p.Width-indent)
	}
	for _, line := range lines {
		p.line(p.Paint(labelStyle, label), p.Paint(style, line))
		label, labelStyle = strings.Repeat(" ", indent), terminal.Plain
	}
}

func (p *page) heading(r *report.Report) {
	name, what, how := r.Heading()
	left, right := strings.Join(what, "  "), strings.Join(how, "   ")
	name = terminal.Truncate(name, p.Width)
	switch gap := p.Width - terminal.Len(name+"  "+left+right); {
	case gap >= 3:
		p.line(p.Paint(terminal.Bold, name), "  ", p.Paint(terminal.Dim, left), strings.Repeat(" ", min(gap, 6)), p.Paint(terminal.Bold, right))
		return
	case terminal.Len(name+"  "+left) <= p.Width:
		p.line(p.Paint(terminal.Bold, name), "  ", p.Paint(terminal.Dim, left))
	default:
		p.line(p.Paint(terminal.Bold, name))
		p.paragraph("", terminal.Plain, strings.Join(what, ", "), terminal.Dim)
	}
	if right != "" {
		p.paragraph("", terminal.Plain, right, terminal.Bold)
	}
}

const footerWidth = 14

func (p *page) footer(r *report.Report) {
	apart := sync.OnceFunc(func() { p.line() })
	labelled := func(label, text string, style terminal.Style) {
		apart()
		p.paragraph(terminal.Pad(label, footerWidth), style, text, terminal.Plain)
	}
	// Beside the routes' figures the rest are background, unless recording shaped them.
	for _, v := range r.Vitals() {
		if p.verbose || r.Requests == nil || len(r.Workers) > 0 || (v.Label == "Recording" && r.Recording.Felt) || v.Label == "Kernel" {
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
		apart()
		p.saved(r.Capture)
	}
}

// saved says where the capture is, and how to open it, in commands that are never wrapped.
func (p *page) saved(path string) {
	command := "lagwhy view " + terminal.ShellWord(path)
	label := func(text string) string {
		return p.Paint(terminal.Dim, terminal.Pad(text, min(footerWidth, p.Width/4)))
	}
	if footerWidth+terminal.Len(path+"   Explore: "+command) <= p.Width {
		p.line(label("Saved"), p.Paint(terminal.Plain, path), p.Paint(terminal.Dim, "   Explore: "), p.Paint(terminal.Plain, command))
		return
	}
	p.line(label("Saved"), p.Paint(terminal.Plain, path))
	p.line(label("Explore"), p.Paint(terminal.Plain, command))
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
		case p.suspects && !noted && len(r.Problems()) > 0 && slices.Contains(firstSuspects, ruled.Check):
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
