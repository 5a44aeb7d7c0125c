package compare

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/report"
)

// A Page is a comparison in the words and rows of the text, for a browser to draw.
type Page struct {
	Title    string      `json:"title"`
	Basis    string      `json:"basis"`
	Summary  string      `json:"summary"`
	Gate     []string    `json:"gate,omitempty"` // its summary, and what that speaks of
	Metrics  []PageTable `json:"metrics,omitempty"`
	Moves    []PageTable `json:"moves,omitempty"`
	Fates    []PageFate  `json:"fates,omitempty"`
	Trust    []string    `json:"trust,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`
}

// A PageTable is one table of a Page.
type PageTable struct {
	Title string    `json:"title"`
	Rows  []PageRow `json:"rows"`
}

// A PageRow is one line of a table. Any cell may be empty.
type PageRow struct {
	Label   string `json:"label"`
	Before  string `json:"before"`
	After   string `json:"after"`
	Change  string `json:"change"`
	P       string `json:"p"`
	Verdict string `json:"verdict"`
	Nested  bool   `json:"nested"`
}

// A PageFate is a finding, and whether it is gone, new or remaining.
type PageFate struct {
	Fate     string          `json:"fate"`
	Severity report.Severity `json:"severity"`
	Summary  string          `json:"summary"`
	Detail   string          `json:"detail"`
}

// Page lays the comparison out.
func (r *Result) Page() Page {
	page := Page{
		Title: r.title(), Basis: r.basis(), Summary: r.Summary, Trust: r.Trust, Warnings: r.Warnings,
		Metrics: pageTables(r.metricGrids()), Moves: pageTables(r.moveGrids()),
	}
	if r.Gate != nil {
		page.Gate = slices.Concat([]string{r.Gate.Summary}, r.Gate.lines())
	}
	for _, f := range r.fates() {
		page.Fates = append(page.Fates, PageFate{f.word, f.Severity, f.Summary, f.detail})
	}
	return page
}

func pageTables(grids []grid) []PageTable {
	var tables []PageTable
	for _, g := range grids {
		table := PageTable{Title: g.title}
		for _, r := range g.rows {
			table.Rows = append(table.Rows, PageRow{
				r.label, strings.TrimSpace(r.before + " " + r.beforeMargin), strings.TrimSpace(r.after + " " + r.afterMargin),
				r.change, r.p, r.verdict, r.nested,
			})
		}
		if len(table.Rows) > 0 {
			tables = append(tables, table)
		}
	}
	return tables
}
