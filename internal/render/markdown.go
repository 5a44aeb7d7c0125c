package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/markdown"
	"github.com/lagwhy/lagwhy/internal/report"
)

// Markdown writes the report for a pull request or an incident's notes.
func Markdown(w io.Writer, r *report.Report) error {
	if onlyLoad(r) {
		return LoadMarkdown(w, r.Load)
	}
	var out strings.Builder
	name, what, how := r.Heading()
	fmt.Fprintf(&out, "## lagwhy: %s\n\n%s\n", markdown.Text(name), markdown.Text(strings.Join(append(what, how...), " · ")))
	if r.Requests != nil {
		out.WriteString(routeTable(r.Requests, budget{routes: unlimited, trees: unlimited, steps: 8}).Markdown())
	}
	fleetMarkdown(&out, r.Fleet)
	out.WriteString(benchmarkTable(r.Benchmarks).Markdown() + workerTable(r.Workers, unlimited).Markdown())
	if r.Verdict != "" {
		fmt.Fprintf(&out, "\n%s\n", markdown.Text(r.Verdict))
	}
	for i := range r.Findings {
		findingMarkdown(&out, &r.Findings[i], i+1)
	}
	if m := r.Memory; m != nil && m.Held != nil {
		fmt.Fprintf(&out, "%s\n%s\n", holderTable(m, 10, false).Markdown(), m.Held.Sentence())
	}
	var figures, ruledOut, notMeasured []string
	for _, v := range r.Vitals() {
		figures = append(figures, v.Label+": "+v.Text)
	}
	for _, ruled := range r.RuledOut {
		ruledOut = append(ruledOut, ruled.Check+": "+ruled.Why)
	}
	for _, n := range r.NotMeasured {
		notMeasured = append(notMeasured, n.What+": "+n.How)
	}
	markdownList(&out, "Figures", figures)
	markdownList(&out, "Ruled out", ruledOut)
	markdownList(&out, "Not measured", notMeasured)
	markdownList(&out, "Warnings", r.Warnings)
	_, err := io.WriteString(w, out.String())
	return err
}

func findingMarkdown(out *strings.Builder, f *report.Finding, number int) {
	fmt.Fprintf(out, "\n### %d. %s%s: %s\n\n%s\n\n", number, f.Severity, when(f.Ignored, " (ignored)"), markdown.Text(f.Summary), markdown.Code(f.ID))
	for _, sentence := range f.Evidence {
		fmt.Fprintf(out, "- %s\n", markdown.Text(sentence))
	}
	if f.Call != nil {
		fmt.Fprintf(out, "- %s %s\n", f.Call.Kind, markdown.Code(f.Call.Text))
	}
	for _, place := range f.Places() {
		fmt.Fprintf(out, "- %s %s %s%s%s\n", markdown.Text(place.Role), markdown.Code(place.Short()), markdown.Text(place.Position()),
			when(place.Dependency() != "", " ("+markdown.Text(place.Dependency())+")"), when(place.Source != "", ": "+markdown.Code(place.Source)))
	}
	if f.Estimate != nil {
		fmt.Fprintf(out, "- %s\n", f.Estimate.Sentence())
	}
	if f.Fix != "" {
		fmt.Fprintf(out, "\n**Fix:** %s\n", markdown.Text(f.Fix))
	}
}

func markdownList(out *strings.Builder, title string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(out, "\n### %s\n\n", title)
	}
	for _, item := range items {
		fmt.Fprintf(out, "- %s\n", markdown.Text(item))
	}
}
