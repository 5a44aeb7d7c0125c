package render

import (
	"fmt"
	"strings"

	"slices"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/fleet"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/render/table"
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

func medianName(f *report.Fleet) string { return "median of " + units.Count(len(f.Instances)) }

var fleetColumns = []struct{ key, title string }{
	{"rate", "requests"}, {"p50_ms", "p50"}, {"p99_ms", "p99"}, {"cpus", "CPUs"},
	{"in_use_bytes", "heap"}, {"goroutines", "goroutines"}, {"gc_cpu_share", "GC"},
}

// fleetTable has at most limit instances with the outliers first, and
// the median. When not all fit, the median stands for those that are like it.
func fleetTable(f *report.Fleet, limit int) *table.Table {
	rows := [][]string{{"Instance"}}
	for _, column := range fleetColumns {
		if _, measured := f.Median[column.key]; measured {
			rows[0] = append(rows[0], column.title)
		}
	}
	add := func(name string, figures map[string]float64) {
		row := []string{name}
		for _, column := range fleetColumns {
			if value, ok := figures[column.key]; ok {
				row = append(row, fleet.Format(column.key, value))
			} else if _, measured := f.Median[column.key]; measured {
				row = append(row, "-")
			}
		}
		rows = append(rows, row)
	}
	rest := slices.Clone(f.Instances)
	for _, o := range f.Outliers[:min(len(f.Outliers), limit)] {
		if i := slices.IndexFunc(rest, func(in report.FleetInstance) bool { return in.Name == o.Name }); i >= 0 {
			add("▸ "+o.Name, rest[i].Figures)
			rest = slices.Delete(rest, i, i+1)
		}
	}
	if len(f.Instances) <= limit {
		for _, in := range rest {
			add("  "+in.Name, in.Figures)
		}
	}
	if len(f.Instances) >= policy.FewestPeers {
		add("  "+medianName(f), f.Median)
	}
	return figureTable(len(rows[0])-1, table.Optional).Fill(0, rows)
}
