package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/report"
)

const findingIndent = "   "

// findings writes the first findings in full, and a line for each of the next few.
func (p *page) findings(r *report.Report) {
	const mostInFull, mostInBrief = 2, 3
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
		case p.verbose || i == 0 || (f.Severity == report.Problem && !f.Ignored && !f.Symptom && i < mostInFull):
			p.line()
			p.finding(i+1, f)
		case f.Detail:
			return
		case brief >= mostInBrief && f.Severity != report.Problem:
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

// title writes "1. PROBLEM  summary", with the finding's ID at the right where it fits.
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
	if gap := p.Width - terminal.Len(label+summary+f.ID); gap >= 2 {
		p.line(p.Paint(style, label), p.Paint(summaryStyle, summary), strings.Repeat(" ", gap), p.Paint(terminal.Dim, f.ID))
		return
	}
	p.paragraph(label, style, summary, summaryStyle)
	if !brief {
		p.line(findingIndent, p.Paint(terminal.Dim, f.ID))
	}
}

func (p *page) finding(number int, f *report.Finding) {
	p.title(number, f, false)
	p.body(f)
}

func (p *page) body(f *report.Finding) {
	for _, sentence := range f.Evidence {
		p.paragraph(findingIndent, terminal.Plain, sentence, terminal.Plain)
	}
	places := f.Places()
	roleWidth := 0
	for _, place := range places {
		roleWidth = max(roleWidth, terminal.Len(place.Role)+2)
	}
	if f.Call != nil {
		roleWidth = max(roleWidth, len(f.Call.Kind)+2)
		p.paragraph(findingIndent+terminal.Pad(f.Call.Kind, roleWidth), terminal.Dim, terminal.Truncate(f.Call.Text, p.limit(2*p.Width-40)), terminal.Plain)
	}
	for i, place := range places {
		// A module is named once, and a caller's line adds little to its position.
		if slices.ContainsFunc(places[:i], func(earlier report.Related) bool { return earlier.Module == place.Module }) {
			place.Version = ""
		}
		if (place.Role == "called by" || place.Role == "through") && !p.verbose {
			place.Source = ""
		}
		p.place(place, roleWidth)
	}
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

// place writes a function, its position and its module, on as many lines as they need, and then its source.
func (p *page) place(place report.Related, roleWidth int) {
	margin := findingIndent + strings.Repeat(" ", min(roleWidth, p.Width/8))
	line, used := findingIndent+p.Paint(terminal.Dim, terminal.Pad(place.Role, roleWidth)), len(findingIndent)+roleWidth
	for _, part := range []struct {
		text  string
		style terminal.Style
	}{{place.Short(), terminal.Bold}, {place.Position(), terminal.Cyan}, {place.Dependency(), terminal.Yellow}} {
		if part.text == "" {
			continue
		}
		if used+terminal.Len(part.text) > p.Width {
			p.line(line)
			line, used = margin, len(margin)
		}
		line, used = line+p.Paint(part.style, part.text)+"  ", used+terminal.Len(part.text)+2
	}
	p.line(line)
	// A deferred call is made at the closing brace, which shows nothing.
	if place.Source != "" && place.Source != "}" {
		gutter := findingIndent + terminal.PadLeft(strconv.Itoa(place.Line), len(margin)-len(findingIndent)-2) + " │ "
		p.line(p.Paint(terminal.Dim, gutter), p.Paint(terminal.Plain, terminal.Truncate(place.Source, p.Width-terminal.Len(gutter))))
	}
}
