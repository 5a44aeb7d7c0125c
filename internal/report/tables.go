package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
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
		tables = append(tables, Table{"Benchmarks", r.Benchmarks.Table()})
	}
	if l := r.Load; l != nil {
		tables = append(tables, Table{"Load by target", l.TargetTable()}, Table{"Steps of the ramp", l.StepTable()})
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
	for _, row := range l.Summary() {
		vitals = append(vitals, Vital{row.Label, strings.ReplaceAll(strings.TrimSpace(row.Text), "   ", ", ")})
	}
	for _, note := range l.Notes {
		vitals = append(vitals, Vital{"Note", note})
	}
	return vitals
}

// Summary words the figures. Three spaces part the phrases of a line.
func (l *Load) Summary() []Vital {
	if !l.HasFigures() {
		return nil
	}
	requests := []string{units.Count(l.Requests), units.Number(l.Rate) + " replies/s", "no errors"}
	if l.Errors > 0 {
		requests[2] = fmt.Sprintf("%s (%s)", units.Plural(l.Errors, "error"), units.Percent(float64(l.Errors)/float64(l.Requests)))
	}
	if l.Connections > 0 {
		requests = append(requests, units.Plural(l.Connections, "connection"))
	}
	if l.Bytes > 0 && l.Replies > 0 {
		requests = append(requests, units.Bytes(float64(l.Bytes)/float64(l.Replies))+" a reply")
	}
	rows := []Vital{{"Requests", strings.Join(requests, "   ")}, {"Latency", "not measured: no request was answered"}}
	if l.HasLatency() {
		rows[1].Text = fmt.Sprintf("p50 %s   p90 %s   p99 %s   p99.9 %s   max %s", units.Millis(l.P50), units.Millis(l.P90), units.Millis(l.P99), units.Millis(l.P999), units.Millis(l.Max))
	}
	var statuses []string
	for _, name := range slices.Sorted(maps.Keys(l.Statuses)) {
		statuses = append(statuses, name+" × "+units.Count(l.Statuses[name]))
	}
	if len(statuses) > 0 {
		rows = append(rows, Vital{"Statuses", strings.Join(statuses, "   ")})
	}
	if s := l.Streams; s != nil {
		rows = append(rows, Vital{"Streams", fmt.Sprintf("%s in %s   first message p50 %s   p99 %s",
			units.Plural(s.Messages, "message"), units.Plural(s.Calls, "call"), units.Millis(s.First.P50), units.Millis(s.First.P99))})
	}
	if d := l.DNS; d != nil {
		text := fmt.Sprintf("%s lost   %s of them answered late   %s truncated", units.Count(d.Lost), units.Count(d.Late), units.Count(d.Truncated))
		if d.Stray > 0 {
			text += "   " + units.Plural(d.Stray, "stray packet")
		}
		rows = append(rows, Vital{"DNS", text})
	}
	label := "Errors"
	for _, cause := range l.Causes {
		rows, label = append(rows, Vital{label, fmt.Sprintf("%*s %s", len(units.Count(l.Causes[0].Count)), units.Count(cause.Count), cause.Cause)}), ""
	}
	return rows
}

// TargetTable lists the targets with the most errors and the slowest tails first.
func (l *Load) TargetTable() [][]string {
	const loadTargetRows, loadTargetCauses = 20, 2
	if len(l.Targets) == 0 {
		return nil
	}
	targets := slices.SortedStableFunc(slices.Values(l.Targets), func(a, b LoadTarget) int {
		return cmp.Or(cmp.Compare(b.Errors, a.Errors), cmp.Compare(b.P99, a.P99))
	})
	table := [][]string{{"requests", "errors", "p50", "p99", "target"}}
	for _, t := range targets[:min(len(targets), loadTargetRows)] {
		name := t.Name
		for _, cause := range t.Causes[:min(len(t.Causes), loadTargetCauses)] {
			name += "   " + cause.Cause + " × " + units.Count(cause.Count)
		}
		table = append(table, []string{units.Count(t.Requests), units.Count(t.Errors), timeOrDash(t.P50), timeOrDash(t.P99), name})
	}
	if more := len(targets) - loadTargetRows; more > 0 {
		table = append(table, []string{"", "", "", "", fmt.Sprintf("and %d more, which --format json lists", more)})
	}
	return table
}

// StepTable lists the rates that a ramp tried.
func (l *Load) StepTable() [][]string {
	if l.Search == nil || len(l.Search.Steps) == 0 {
		return nil
	}
	table := [][]string{{"req/s", "p50", "p99", "goal"}}
	for _, step := range slices.SortedFunc(slices.Values(l.Search.Steps), func(a, b LoadStep) int { return cmp.Compare(a.Rate, b.Rate) }) {
		verdict := "met"
		if !step.Met {
			verdict = "missed: " + step.Missed
		}
		table = append(table, []string{units.Number(step.Rate), timeOrDash(step.P50), timeOrDash(step.P99), verdict})
	}
	return table
}

func timeOrDash(ms float64) string {
	if ms == 0 {
		return "-"
	}
	return units.Millis(ms)
}
