package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A Gate is the answer to "is this a regression?", for CI.
type Gate struct {
	Outcome     Outcome  `json:"outcome"`
	Threshold   float64  `json:"threshold"`
	Summary     string   `json:"summary"`
	Regressions []string `json:"regressions"`
	Unjudged    []string `json:"unjudged"` // what looks worse by more than the threshold, and is not proved
}

// An Outcome is a gate's decision.
type Outcome string

// The outcomes.
const (
	Passed    Outcome = "passed"
	Failed    Outcome = "failed"
	Undecided Outcome = "undecided"
)

// Check holds the result against a threshold, a share of each figure before.
// A regression is a gated metric that is worse by more than that, or a new
// problem. Ignore lists findings by ID or check, metrics by name, and benchmarks.
func (r *Result) Check(threshold float64, ignore []string) *Gate {
	g := &Gate{Threshold: threshold, Regressions: []string{}, Unjudged: []string{}}
	gated, judgeable := 0, 0
	for _, m := range r.Metrics {
		if !m.Gated || m.ignored(ignore) {
			continue
		}
		gated++
		if m.exact || m.leastP() <= alpha {
			judgeable++
		}
		if !m.looksWorse() || m.size() <= threshold {
			continue
		}
		line := fmt.Sprintf("%s: %s to %s (%s)", m.Name, figure(m.Before, m.Unit), figure(m.After, m.Unit), m.changeText())
		switch m.Verdict {
		case Worse:
			g.Regressions = append(g.Regressions, line)
		case Unknown:
			g.Unjudged = append(g.Unjudged, line+", "+string(m.Doubt))
		default:
			g.Unjudged = append(g.Unjudged, line+", within the noise")
		}
	}
	for _, f := range r.newProblems() {
		if !slices.Contains(ignore, f.ID) && !slices.Contains(ignore, f.Check) {
			g.Regressions = append(g.Regressions, fmt.Sprintf("new problem %s: %s", f.ID, f.Summary))
		}
	}

	limit := strings.TrimPrefix(signedPercent(threshold), "+")
	g.Outcome = Undecided
	switch {
	case len(g.Regressions) > 0:
		g.Outcome, g.Summary = Failed, "The gate failed: "+units.Plural(len(g.Regressions), "regression")+"."
	case slices.ContainsFunc(r.Metrics, func(m Metric) bool { return m.Name == "error_share" && max(m.Before, m.After) > 0.5 }):
		g.Summary = "The gate could not judge: most requests failed, so the figures describe failing and not serving."
	case gated == 0:
		g.Summary = "The gate could not judge: the sides share no metric that it looks at."
	case judgeable == 0:
		g.Summary = "The gate could not judge: there are too few runs to tell a regression from noise. Use 8 a side."
	case len(g.Unjudged) > 0:
		g.Summary = "The gate could not judge: some figures look worse by more than " + limit + ", and the runs do not prove it."
	case judgeable < gated:
		g.Summary = "The gate could not judge: " + units.Plural(gated-judgeable, "metric") + " had too few runs."
	default:
		g.Outcome, g.Summary = Passed, "The gate passed: nothing is worse by more than "+limit+"."
	}
	return g
}

func (m *Metric) ignored(ignore []string) bool {
	return slices.ContainsFunc(ignore, func(name string) bool {
		// A benchmark's name stands for its sub-benchmarks too, whatever their -N suffix.
		return name == m.Name || (m.Benchmark != "" && (name == m.Benchmark || name == withoutProcs(m.Benchmark) ||
			strings.HasPrefix(m.Benchmark, name+"/")))
	})
}

// newProblems returns the findings that have become problems. There are none
// when a problem has gone: under full load, the next bottleneck always takes
// its place. Nor are there for benchmarks, whose top cost is always a problem.
func (r *Result) newProblems() []Finding {
	if slices.ContainsFunc(r.Metrics, func(m Metric) bool { return m.Benchmark != "" }) {
		return nil
	}
	var arrived []Finding
	for _, f := range slices.Concat(r.Findings.Gone, r.Findings.New, r.Findings.Remaining) {
		was, is := f.Before.problem(r.Before.Runs), f.After.problem(r.After.Runs)
		if was && !is {
			return nil
		}
		if is && (f.Before == nil || f.Before.Severity != report.Problem) {
			arrived = append(arrived, f)
		}
	}
	return arrived
}

// problem reports whether the finding was a problem that most of a side's runs had.
func (p *Presence) problem(runs int) bool {
	return p != nil && p.Severity == report.Problem && 2*p.Runs > runs
}
