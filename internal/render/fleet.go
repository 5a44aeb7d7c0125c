package render

import (
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/report"
)

// fleet writes who differs and how, the instances' figures, and who is missing. f may be nil.
func (p *page) fleet(f *report.Fleet) {
	if f == nil {
		return
	}
	if len(f.Outliers) == 0 {
		p.line()
		p.paragraph("", terminal.Plain, f.Verdict(), terminal.Plain)
	}
	more := func(shown, all int, noun string) {
		if all > shown {
			p.line(findingIndent, p.Paint(terminal.Dim, "and "+units.Plural(all-shown, noun)+": see --verbose"))
		}
	}
	for _, o := range f.Outliers[:min(len(f.Outliers), p.limit(3))] {
		p.line()
		p.paragraph("OUTLIER  ", terminal.Yellow, o.Name+" differs from its peers", terminal.Bold)
		shown := ""
		for _, d := range o.Differences[:min(len(o.Differences), p.limit(6))] {
			again := d.Function != nil && d.Function.Function == shown
			p.paragraph(findingIndent, terminal.Plain, d.Summary+when(again, " (the same function)")+".", terminal.Plain)
			if d.Function != nil && !again {
				frame := *d.Function
				frame.Source, shown = "", frame.Function // the finding shows the source
				p.places(nil, []report.Related{{Role: "  in", Frame: frame}})
			}
		}
		more(p.limit(6), len(o.Differences), "other difference")
		p.line(findingIndent, p.Paint(terminal.Dim, "Its own report: lagwhy analyze "+terminal.ShellWord(o.Capture)))
	}
	more(p.limit(3), len(f.Outliers), "other outlier")
	p.table(fleetTable(f, p.limit(8)))

	silences := f.Silences()
	if len(silences)+len(f.Mixed) > 0 {
		p.line()
	}
	for _, s := range silences {
		p.paragraph(terminal.Pad("No answer", footerWidth), terminal.Yellow, s.Sentence(), terminal.Plain)
	}
	for _, s := range f.Mixed[:min(len(f.Mixed), p.limit(3))] {
		p.paragraph(terminal.Pad("Mixed", footerWidth), terminal.Dim, s.Sentence(), terminal.Plain)
	}
	more(p.limit(3), len(f.Mixed), "other setting")
}

func fleetMarkdown(out *strings.Builder, f *report.Fleet) {
	if f == nil {
		return
	}
	if len(f.Outliers) == 0 {
		fmt.Fprintf(out, "\n%s\n", f.Verdict())
	}
	for _, o := range f.Outliers {
		fmt.Fprintf(out, "\n### Outlier: %s\n\n", markdown.Text(o.Name))
		for _, d := range o.Differences {
			fmt.Fprintf(out, "- %s", markdown.Text(d.Summary))
			if d.Function != nil {
				fmt.Fprintf(out, ": %s %s", markdown.Code(d.Function.Short()), markdown.Text(d.Function.Position()))
			}
			out.WriteString("\n")
		}
	}
	out.WriteString(fleetTable(f, 30).Markdown())
	var silences, mixed []string
	for _, s := range f.Silences() {
		silences = append(silences, s.Sentence())
	}
	for _, s := range f.Mixed {
		mixed = append(mixed, s.Sentence())
	}
	markdownList(out, "No answer", silences)
	markdownList(out, "Mixed", mixed)
}
