package render

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/compare"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A ComparisonPage is a comparison in words and rows. The text, the Markdown and the browser all draw it.
type ComparisonPage struct {
	Title    string        `json:"title"`
	Basis    string        `json:"basis"` // such as "8 runs a side, interleaved"
	Summary  string        `json:"summary"`
	Gate     []string      `json:"gate,omitempty"` // its summary, and what that speaks of
	Metrics  []ChangeTable `json:"metrics,omitempty"`
	Moves    []ChangeTable `json:"moves,omitempty"`
	Fates    []FateLine    `json:"fates,omitempty"`
	Trust    []string      `json:"trust,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
}

// A ChangeTable has at least one row.
type ChangeTable struct {
	Title string      `json:"title"`
	Rows  []ChangeRow `json:"rows"`
}

// A ChangeRow is one figure on both sides. Any cell may be empty.
type ChangeRow struct {
	Label   string            `json:"label"`
	Before  string            `json:"before"` // with its margin, such as "2.1 ms ±3%"
	After   string            `json:"after"`
	Change  string            `json:"change"`
	P       string            `json:"p"`
	Verdict string            `json:"verdict"`
	Better  compare.Direction `json:"better,omitempty"`
	Nested  bool              `json:"nested"` // it is a part of the row above
}

// A FateLine is a finding, and whether it is gone, new or remaining.
type FateLine struct {
	Fate     string          `json:"fate"`
	Severity report.Severity `json:"severity"`
	Summary  string          `json:"summary"`
	Detail   string          `json:"detail"`
}

// NewComparisonPage words a comparison.
func NewComparisonPage(c *report.Comparison) ComparisonPage {
	p := ComparisonPage{
		Title: c.Before.Name + " → " + c.After.Name, Basis: units.Plural(c.MostRuns, "run") + " a side", Summary: c.Summary,
		Fates: fateLines(c), Trust: c.Trust, Warnings: c.Warnings,
	}
	if c.FewestRuns != c.MostRuns {
		p.Basis = fmt.Sprintf("%d to %d runs a side", c.FewestRuns, c.MostRuns)
	}
	p.Basis += when(c.Interleaved, ", interleaved")
	if g := c.Gate; g != nil && g.Outcome == compare.Failed {
		p.Gate = append([]string{g.Summary}, g.Regressions...)
	} else if g != nil {
		p.Gate = append([]string{g.Summary}, g.Unjudged...)
	}
	for _, group := range compare.Groups(c.Metrics) {
		p.Metrics = append(p.Metrics, ChangeTable{group[0].Group, metricRows(c, group)})
	}
	for _, moves := range c.Moved {
		if len(moves.Functions) > 0 && !moves.Minor {
			p.Moves = append(p.Moves, moveTable(moves))
		}
	}
	return p
}

func metricRows(c *report.Comparison, group []compare.Metric) (rows []ChangeRow) {
	if group[0].Benchmark != "" && len(group) > 3 && !slices.ContainsFunc(group, func(m compare.Metric) bool { return !m.Constant() }) {
		return []ChangeRow{{Label: fmt.Sprintf("all %d benchmarks", len(group)), Change: "0%", Verdict: string(compare.Same)}}
	}
	for _, m := range group {
		if m.Name != "errors" || m.Before+m.After > 0 {
			rows = append(rows, metricRow(&m, c.MostRuns > 1))
		}
	}
	for _, mean := range c.Geomeans {
		if mean.Group == group[0].Group {
			rows = append(rows, ChangeRow{Label: "geometric mean", Change: units.Change(mean.Change),
				Before: compare.Format(mean.Before, mean.Unit), After: compare.Format(mean.After, mean.Unit)})
		}
	}
	return rows
}

const withinNoise = "within noise"

// metricRow gives no verdict without repeats: each would be the same doubt, which Trust gives once.
func metricRow(m *compare.Metric, repeated bool) ChangeRow {
	figure := func(median float64, interval *compare.Interval) string {
		if interval == nil || interval.Low == interval.High {
			return compare.Format(median, m.Unit)
		}
		return strings.TrimSpace(compare.Format(median, m.Unit) + " " + units.Margin(median, interval.Low, interval.High))
	}
	row := ChangeRow{Before: figure(m.Before, m.BeforeInterval), After: figure(m.After, m.AfterInterval), Change: m.ChangeText(), Better: m.Better}
	row.Label, row.Nested = strings.CutPrefix(m.Label, "  ")
	if m.P != nil && !m.Context && !m.Constant() {
		row.P = strings.Replace(fmt.Sprintf("p=%.3f", *m.P), "=0.000", "<0.001", 1)
	}
	switch {
	case m.Context || (!repeated && !m.Exact):
	case m.Doubt == compare.NoDirection:
		row.Verdict = "changed"
	case m.Verdict == compare.Same && m.Size() >= policy.NoticeableChange:
		row.Verdict = withinNoise
	case m.Verdict == compare.Unknown:
		row.Verdict = string(m.Doubt)
	default:
		row.Verdict = string(m.Verdict)
	}
	return row
}

func moveTable(moves compare.Moves) ChangeTable {
	const functionsShown, linesShown = 5, 3
	t := ChangeTable{Title: moves.Title + when(moves.Per != "", " per "+moves.Per)}
	what := "function"
	if moves.Cost == compare.Held {
		what = "holder"
	}
	if moves.Benchmark != "" {
		t.Title = strings.TrimPrefix(moves.Benchmark, "Benchmark") + ": " + t.Title
	} else {
		t.Title += ", by " + what
	}
	add := func(label string, nested bool, before, after float64) {
		t.Rows = append(t.Rows, ChangeRow{Label: label, Nested: nested, Before: compare.Format(before, moves.Unit), After: compare.Format(after, moves.Unit),
			Change: when(after > before, "+") + compare.Format(after-before, moves.Unit)})
	}
	for _, f := range moves.Functions[:min(len(moves.Functions), functionsShown)] {
		frame := stack.Frame{Function: f.Function, File: f.File}
		if add(cmp.Or(when(moves.Cost == compare.Held, f.Function), frame.Short()), false, f.Before, f.After); frame.Runtime() || (frame.Standard() && moves.Benchmark == "") {
			continue
		}
		for _, line := range f.Lines[:min(len(f.Lines), linesShown)] {
			if label := lineLabel(line); label != "" {
				add(label, true, line.Before, line.After)
			}
		}
	}
	add("all "+what+"s", false, moves.Before, moves.After)
	return t
}

func lineLabel(l compare.LineMove) string {
	place := stack.Frame{File: l.AfterFile, Line: l.AfterLine}.Position()
	if was := (stack.Frame{File: l.BeforeFile, Line: l.BeforeLine}).Position(); place == "" {
		place = was
	} else if was != "" && was != place {
		place = was + "→" + strings.TrimPrefix(place, path.Base(l.BeforeFile)+":")
	}
	return strings.TrimSpace(place + " " + stack.Frame{Function: l.Calls}.Short())
}

func fateLines(c *report.Comparison) (lines []FateLine) {
	cost := func(p *report.Presence) string { return units.Percent(p.Cost.Share) + " of " + p.Cost.Of }
	for _, f := range slices.Concat(c.Findings.Gone, c.Findings.New, c.Findings.Remaining) {
		fate, seen, runs, detail := "remaining", f.After, c.After.Runs, f.Check
		if f.Culprit != nil {
			detail += ", " + strings.TrimSpace(f.Culprit.Short()+" "+f.Culprit.Position())
		}
		switch {
		case f.After == nil:
			fate, seen, runs = "gone", f.Before, c.Before.Runs
		case f.Before == nil:
			fate = "new"
		case f.Before.Severity == report.Note && f.After.Severity == report.Note:
			continue // it says nothing of the change
		default:
			detail += ", " + cost(f.Before) + " → " + cost(f.After) + when(f.Before.Severity != f.After.Severity, ", was a "+string(f.Before.Severity))
		}
		detail += when(seen.Runs < runs, fmt.Sprintf(", in %d of %d runs", seen.Runs, runs)) + when(f.Before == nil && f.Severity == report.Problem, ", id "+f.ID)
		lines = append(lines, FateLine{fate, f.Severity, f.Summary, detail})
	}
	return lines
}
