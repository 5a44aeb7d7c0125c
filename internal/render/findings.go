package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/render/table"
	"github.com/lagwhy/lagwhy/internal/report"
)

const findingIndent = "   "

// findings writes the first findings in full, and a line for each of the next few.
func (p *page) findings(r *report.Report) {
	if r.Verdict != "" {
		p.line()
		p.paragraph("", terminal.Plain, r.Verdict, terminal.Green)
	}
	brief := 0
	for i := range r.Findings {
		f := &r.Findings[i]
		switch {
		case i == 0 && f.Answer && !p.verbose:
			p.body(f) // the verdict is its title
		case p.verbose || i == 0 || (f.Severity == report.Problem && !f.Ignored && !f.Symptom && i < p.inFull):
			p.line()
			p.finding(i+1, f)
		case f.Detail:
			return
		case brief >= p.inBrief && f.Severity != report.Problem:
			p.line(findingIndent, p.Paint(terminal.Dim, "and "+units.Count(len(r.Findings)-i)+" more: see --verbose"))
			return
		default:
			if brief++; brief == 1 {
				p.line()
			}
			p.title(i+1, f, true)
		}
	}
}

// title writes "1. PROBLEM  summary", with the finding's ID at the right of its last line.
// A brief one has its ID only if that takes no more lines.
func (p *page) title(number int, f *report.Finding, brief bool) {
	label, style := strings.ToUpper(string(f.Severity)), terminal.Cyan
	if f.Ignored {
		label = "IGNORED"
	} else if f.Severity == report.Problem {
		style = terminal.Red
	}
	label, summary, summaryStyle := fmt.Sprintf("%d. %s  ", number, label), f.Summary, terminal.Bold
	if brief {
		summaryStyle = terminal.Plain
		if f.Culprit != nil && f.Culprit.Position() != "" {
			summary += " (" + f.Culprit.Position() + ")"
		}
		summary += when(len(f.Instances) > 0, ", on "+units.Plural(len(f.Instances), "instance"))
	}
	room := p.Width - len(label)
	lines, fits := wrapBeside(terminal.Clean(summary), room, terminal.Len(f.ID)+2)
	if plain := terminal.Wrap(terminal.Clean(summary), room); !fits || (brief && len(lines) > len(plain)) {
		if lines, fits = plain, !brief; fits {
			lines = append(lines, "")
		}
	}
	for i, line := range lines {
		id := when(fits && i == len(lines)-1, f.ID)
		p.line(p.Paint(style, label), p.Paint(summaryStyle, line), strings.Repeat(" ", max(room-terminal.Len(line+id), 0)), p.Paint(terminal.Dim, id))
		label, style = strings.Repeat(" ", len(label)), terminal.Plain
	}
}

// wrapBeside wraps text so that its last line leaves some room, in as few lines as can be, and those of even length.
func wrapBeside(text string, width, room int) (best []string, ok bool) {
	for narrower := width; narrower >= width/2; narrower-- {
		lines := terminal.Wrap(text, narrower)
		if terminal.Len(lines[len(lines)-1])+room <= width && (best == nil || len(lines) <= len(best)) {
			best = lines
		}
	}
	return best, best != nil
}

func (p *page) finding(number int, f *report.Finding) {
	p.title(number, f, false)
	p.body(f)
}

func (p *page) body(f *report.Finding) {
	for _, sentence := range f.Evidence {
		p.paragraph(findingIndent, terminal.Plain, sentence, terminal.Plain)
	}
	p.places(f.Call, f.Places())
	if f.Estimate != nil {
		p.paragraph(findingIndent, terminal.Plain, f.Estimate.Sentence(), terminal.Plain)
	}
	if f.Fix != "" {
		p.paragraph(findingIndent+"Fix: ", terminal.Green, f.Fix, terminal.Plain)
	}
	if p.verbose {
		for _, frame := range f.Stack {
			p.line(findingIndent, "  ", p.Paint(terminal.Dim, frame.Function+"  "+frame.Position()))
		}
	}
}

// places writes a call, and a row for each function with its source under it. Each module is named
// once: beside its first function if all of them fit there, and else in a row of its own.
func (p *page) places(call *report.Call, places []report.Related) {
	t := table.New(table.Text, table.Name, table.Text, table.Text)
	roleWidth := 0
	if call != nil {
		roleWidth = len(call.Kind)
	}
	var modules []string
	for _, place := range places {
		module := when(!slices.Contains(modules, place.Dependency()), place.Dependency())
		if roleWidth = max(roleWidth, terminal.Len(place.Role)); module != "" {
			modules = append(modules, module)
		}
		t.Add(0, table.Cell{Text: place.Role, Style: terminal.Dim}, table.Cell{Text: place.Short(), Shorter: place.Shorter(), Style: terminal.Bold},
			table.Cell{Text: place.Position(), Style: terminal.Cyan}, table.Cell{Text: module, Style: terminal.Yellow})
	}
	screen := p.Screen
	screen.Width -= len(findingIndent)
	pad := func(role string) string { return terminal.Pad(role, roleWidth) }
	for _, row := range t.Rows {
		row.Cells[0].Text = pad(row.Cells[0].Text)
	}
	if t.Width() <= screen.Width || len(modules) == 0 {
		modules = nil
	} else {
		roleWidth = max(roleWidth, len("module"))
		for _, row := range t.Rows {
			row.Cells[0].Text, row.Cells[3].Text = pad(row.Cells[0].Text), ""
		}
	}
	if call != nil {
		p.paragraph(findingIndent+pad(call.Kind)+"  ", terminal.Dim, terminal.Truncate(call.Text, p.limit(2*p.Width-40)), terminal.Plain)
	}
	for i, row := range t.Lines(screen) {
		p.line(findingIndent, strings.ReplaceAll(row, "\n", "\n"+findingIndent))
		// A caller's line adds little to its position, and a deferred call is made at the closing brace.
		if place := places[i]; place.Source != "" && place.Source != "}" && (p.verbose || (place.Role != "called by" && place.Role != "through")) {
			gutter := findingIndent + terminal.PadLeft(strconv.Itoa(place.Line), roleWidth-1) + " │ "
			p.line(p.Paint(terminal.Dim, gutter), p.Paint(terminal.Plain, terminal.Truncate(place.Source, p.Width-terminal.Len(gutter))))
		}
	}
	if modules != nil {
		p.paragraph(findingIndent+pad("module")+"  ", terminal.Dim, strings.Join(modules, ", "), terminal.Yellow)
	}
}
