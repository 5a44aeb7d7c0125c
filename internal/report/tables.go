package report

import (
	"slices"
	"strings"
)

// A Table is figures in words. Its first row heads the columns.
type Table struct {
	Title string     `json:"title"`
	Rows  [][]string `json:"rows"`
}

// Tables returns the tables of the benchmarks and the load, for a page.
func (r *Report) Tables() []Table {
	var tables []Table
	if r.Benchmarks != nil {
		tables = append(tables, Table{"Benchmarks", r.Benchmarks.table()})
	}
	if l := r.Load; l != nil {
		tables = append(tables, Table{"Load by target", loadTargetTable(l)}, Table{"Steps of the ramp", loadStepTable(l)})
	}
	return slices.DeleteFunc(tables, func(t Table) bool { return len(t.Rows) < 2 })
}

// Vitals sums up the load, for a page.
func (l *Load) Vitals() []Vital {
	if !l.HasFigures() {
		return nil
	}
	var vitals []Vital
	if l.Search != nil {
		vitals = append(vitals, Vital{"Ramp", l.Search.Verdict()})
	}
	if why, failed := l.MostlyFailed(); failed {
		vitals = append(vitals, Vital{"Failed", why})
	}
	for _, row := range loadSummary(l) {
		vitals = append(vitals, Vital{row.label, strings.ReplaceAll(strings.TrimSpace(row.text), "   ", ", ")})
	}
	for _, note := range l.Notes {
		vitals = append(vitals, Vital{"Note", note})
	}
	return vitals
}
