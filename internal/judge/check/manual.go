package check

import (
	"fmt"
	"strings"
)

// A Section is one part of a check's page: a paragraph, or a list.
type Section struct {
	Heading string
	Text    string
	Items   []string
}

// Page returns the check's documentation, each paragraph on one line.
func (c *Check) Page() []Section {
	flow := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	page := []Section{{Heading: "Looks for", Text: flow(c.Doc.LooksFor)}, {Heading: "Measures", Text: flow(c.Doc.Measures)}}
	var needs []string
	for _, need := range c.Needs {
		needs = append(needs, need.What)
	}
	if len(needs) == 1 {
		page = append(page, Section{Heading: "Needs", Text: upperFirst(needs[0]) + "."})
	} else if len(needs) > 1 {
		page = append(page, Section{Heading: "Needs", Text: fmt.Sprintf("%s. It gives what it can from %s.", upperFirst(needs[0]), strings.Join(needs[1:], " or "))})
	}
	return append(page, Section{Heading: "Usual fixes", Items: c.Doc.Fixes})
}

// Manual returns docs/checks.md.
func Manual() string {
	var out strings.Builder
	out.WriteString("# Checks\n\n<!-- Generated from internal/judge/check: go test ./internal/judge/check -run Manual -update -->\n\n" +
		"`lagwhy explain CHECK` prints the same pages. [The report](report.md) says how findings are graded and ranked.\n\n| Check | Names |\n|---|---|\n")
	for _, c := range All {
		fmt.Fprintf(&out, "| [`%s`](#%[1]s) | %s |\n", c.Name, c.Doc.Title)
	}
	for _, c := range All {
		fmt.Fprintf(&out, "\n## %s\n", c.Name)
		for _, section := range c.Page() {
			fmt.Fprintf(&out, "\n%s\n", strings.TrimSpace("**"+section.Heading+".** "+section.Text))
			if len(section.Items) > 0 {
				fmt.Fprintf(&out, "\n- %s\n", strings.Join(section.Items, "\n- "))
			}
		}
	}
	return out.String()
}
