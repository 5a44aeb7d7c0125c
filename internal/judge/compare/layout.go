package compare

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/report"
)

// What the text and the Markdown both show, in words and rows.

// A row is one line of a table. Any cell may be empty.
type row struct {
	label                string
	before, beforeMargin string
	after, afterMargin   string
	change, p, verdict   string
	style                terminal.Style // of the change and the verdict
	nested               bool           // it is a part of the row above
}

type grid struct {
	title string
	rows  []row
}

func (r *Result) title() string { return r.Before.Name + " → " + r.After.Name }

// basis says what the comparison rests on: "8 runs a side, interleaved".
func (r *Result) basis() string {
	fewest, most := r.runs()
	basis := units.Plural(most, "run") + " a side"
	if fewest != most {
		basis = fmt.Sprintf("%d to %d runs a side", fewest, most)
	}
	if r.Interleaved {
		basis += ", interleaved"
	}
	return basis
}

func (r *Result) metricGrids() []grid {
	var grids []grid
	_, most := r.runs()
	for _, group := range groups(r.Metrics) {
		g := grid{title: group[0].Group}
		if r.ofBenchmarks() && len(group) > 3 && !slices.ContainsFunc(group, func(m Metric) bool { return !m.constant() }) {
			g.rows = []row{{label: fmt.Sprintf("all %d benchmarks", len(group)), change: "0%", verdict: string(Same), style: terminal.Dim}}
			grids = append(grids, g)
			continue
		}
		for _, m := range group {
			if m.Name != "errors" || m.Before+m.After > 0 {
				g.rows = append(g.rows, m.row(most > 1))
			}
		}
		for _, mean := range r.Geomeans {
			if mean.Group == g.title {
				g.rows = append(g.rows, row{label: "geometric mean", before: figure(mean.Before, mean.Unit),
					after: figure(mean.After, mean.Unit), change: changeText(mean.Change)})
			}
		}
		grids = append(grids, g)
	}
	return grids
}

// row lays the metric out. With no repeats, every verdict would be the same doubt, which Trust gives once.
func (m *Metric) row(repeated bool) row {
	r := row{
		change: m.changeText(), p: m.pText(),
		before: figure(m.Before, m.Unit), beforeMargin: margin(m.Before, m.BeforeInterval),
		after: figure(m.After, m.Unit), afterMargin: margin(m.After, m.AfterInterval),
		style: map[Verdict]terminal.Style{Better: terminal.Green, Worse: terminal.Red, Same: terminal.Dim}[m.Verdict],
	}
	r.label, r.nested = strings.CutPrefix(m.Label, "  ")
	switch {
	case m.context || (!repeated && !m.exact):
	case m.Doubt == NoDirection:
		r.verdict = "changed"
	case m.Verdict == Same && m.size() >= 0.1:
		r.verdict = "within noise"
	case m.Verdict == Unknown:
		r.verdict = string(m.Doubt)
	default:
		r.verdict = string(m.Verdict)
	}
	return r
}

func (r *Result) moveGrids() []grid {
	const functionsShown, linesShown = 5, 3
	var grids []grid
	for _, moves := range r.Moved {
		if len(moves.Functions) == 0 || r.minor(moves) {
			continue
		}
		g := grid{title: moves.title()}
		line := func(label string, before, after float64) row {
			r := row{label: label, before: figure(before, moves.Unit), after: figure(after, moves.Unit), change: figure(after-before, moves.Unit)}
			if after > before {
				r.change = "+" + r.change
			}
			return r
		}
		for _, f := range moves.Functions[:min(len(moves.Functions), functionsShown)] {
			g.rows = append(g.rows, line(stack.Frame{Function: f.Function}.Short(), f.Before, f.After))
			if frame := (stack.Frame{Function: f.Function, File: f.File}); frame.Runtime() || (frame.Standard() && moves.Benchmark == "") {
				continue
			}
			for _, l := range f.Lines[:min(len(f.Lines), linesShown)] {
				if label := l.label(); label != "" {
					nested := line(label, l.Before, l.After)
					nested.nested = true
					g.rows = append(g.rows, nested)
				}
			}
		}
		g.rows = append(g.rows, line("all functions", moves.Before, moves.After))
		grids = append(grids, g)
	}
	return grids
}

// minor reports whether moves are left to the JSON: beside requests, what is
// held or blocked at one moment mostly follows from the load.
func (r *Result) minor(moves Moves) bool {
	if !slices.ContainsFunc(r.Metrics, func(m Metric) bool { return m.Name == "rate" }) {
		return false
	}
	larger, move := max(moves.Before, moves.After), math.Abs(moves.After-moves.Before)
	switch moves.Cost {
	case "blocked":
		return true
	case "in_use":
		return move < larger/2 || move < 16<<20
	case "goroutines":
		return move < larger/2 || move < 100
	case "contended":
		return move < larger/2 || move < 0.1
	}
	return false
}

func (m Moves) title() string {
	title := measures[slices.IndexFunc(measures, func(of measure) bool { return of.name == m.Cost })].title
	if m.Per != "" {
		title += " per " + m.Per
	}
	if m.Benchmark != "" {
		return strings.TrimPrefix(m.Benchmark, "Benchmark") + ": " + title
	}
	return title + ", by function"
}

func (l LineMove) label() string {
	place := stack.Frame{File: l.AfterFile, Line: l.AfterLine}.Position()
	if was := (stack.Frame{File: l.BeforeFile, Line: l.BeforeLine}).Position(); place == "" {
		place = was
	} else if was != "" && was != place {
		place = was + "→" + strings.TrimPrefix(place, path.Base(l.BeforeFile)+":")
	}
	return strings.TrimSpace(place + " " + stack.Frame{Function: l.Calls}.Short())
}

// A fate is one finding and what became of it.
type fate struct {
	word string
	Finding
	detail string
}

func (r *Result) fates() []fate {
	var fates []fate
	for i, findings := range [][]Finding{r.Findings.Gone, r.Findings.New, r.Findings.Remaining} {
		for _, f := range findings {
			details := []string{f.Check}
			if c := f.Culprit; c != nil {
				frame := stack.Frame{Function: c.Function, File: c.File, Line: c.Line}
				details = append(details, strings.TrimSpace(frame.Short()+" "+frame.Position()))
			}
			if f.Before != nil && f.After != nil {
				details = append(details, f.Before.cost()+" → "+f.After.cost())
				if f.Before.Severity != f.After.Severity {
					details = append(details, "was a "+string(f.Before.Severity))
				}
			}
			if seen, runs := f.seen(r); seen < runs {
				details = append(details, fmt.Sprintf("in %d of %d runs", seen, runs))
			}
			if f.Before == nil && f.Severity == report.Problem {
				details = append(details, "id "+f.ID)
			}
			fates = append(fates, fate{[]string{"gone", "new", "remaining"}[i], f, strings.Join(details, ", ")})
		}
	}
	return fates
}

func (p *Presence) cost() string { return units.Percent(p.Cost.Share) + " of " + p.Cost.Of }

func (f Finding) seen(r *Result) (seen, runs int) {
	if f.After != nil {
		return f.After.Runs, r.After.Runs
	}
	return f.Before.Runs, r.Before.Runs
}

// lines lists what the gate's summary speaks of.
func (g *Gate) lines() []string {
	if g.Outcome == Failed {
		return g.Regressions
	}
	return g.Unjudged
}
