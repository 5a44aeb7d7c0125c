package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A Gate is the answer to "is this a regression?", for CI.
type Gate struct {
	Outcome     Outcome  `json:"outcome"`
	Threshold   float64  `json:"threshold"`
	Summary     string   `json:"summary"`
	Regressions []string `json:"regressions"`
	Unjudged    []string `json:"unjudged"` // what looks worse by more than the threshold, and is not proved

	Doubt string `json:"-"` // why it is Undecided, with the next step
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
	gated, untested := 0, 0
	for _, m := range r.Metrics {
		if !m.Gated || m.ignored(ignore) {
			continue
		}
		suspect := m.looksWorse() && m.Size() > threshold
		if gated++; (!m.Exact && m.leastP() > policy.Alpha) || (suspect && m.Doubt == TooFewRuns) {
			untested++
		}
		if !suspect {
			continue
		}
		line := fmt.Sprintf("%s: %s to %s (%s)", m.Name, Format(m.Before, m.Unit), Format(m.After, m.Unit), m.ChangeText())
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

	limit := strings.TrimPrefix(units.SignedPercent(threshold), "+")
	if len(g.Regressions) > 0 {
		g.Outcome, g.Summary = Failed, "The gate failed: "+units.Plural(len(g.Regressions), "regression")+"."
	} else if g.Doubt = r.doubt(gated, untested, ignore); g.Doubt != "" {
		g.Outcome, g.Summary = Undecided, "The gate could not judge: "+g.Doubt+"."
	} else if len(g.Unjudged) > 0 {
		g.Outcome, g.Summary = Passed, "The gate passed: nothing is proved to be worse by more than "+limit+"."
	} else {
		g.Outcome, g.Summary = Passed, "The gate passed: nothing is worse by more than "+limit+"."
	}
	return g
}

// doubt says why finding no regression proves nothing, or returns "".
func (r *Result) doubt(gated, untested int, ignore []string) string {
	for _, name := range r.failed {
		if !isIgnored(name, ignore) {
			return name + " failed on the after side. Mend it, or add --ignore " + name
		}
	}
	switch shortfalls := append(r.before.shortfalls(), r.after.shortfalls()...); {
	case len(shortfalls) > 0:
		return shortfalls[0]
	case slices.ContainsFunc(r.Metrics, func(m Metric) bool { return m.Name == "error_share" && policy.Most(max(m.Before, m.After), 1) }):
		return "most requests failed, so the figures describe failing and not serving. Check the load's URL and the service's log"
	case gated == 0:
		return "the sides share no metric that it looks at. Give the same kind of evidence on both"
	case untested == gated:
		return "there are too few runs to tell a regression from noise. Use 8 a side"
	case untested > 0:
		return units.Plural(untested, "metric") + " had too few runs. Use 8 a side"
	}
	return ""
}

func (m *Metric) ignored(ignore []string) bool {
	return slices.Contains(ignore, m.Name) || (m.Benchmark != "" && isIgnored(m.Benchmark, ignore))
}

// isIgnored lets a benchmark's name stand for its sub-benchmarks too, whatever their -N suffix.
func isIgnored(benchmark string, ignore []string) bool {
	return slices.ContainsFunc(ignore, func(name string) bool {
		return name == benchmark || name == withoutProcs(benchmark) || strings.HasPrefix(benchmark, name+"/")
	})
}

// shortfalls says how the side's runs are less than was asked for.
func (s Side) shortfalls() (reasons []string) {
	for _, run := range s.Runs {
		for _, shortfall := range run.Shortfalls {
			// Benchmarks are compared by their timed runs, and not by their profiles.
			if run.Benchmarks == nil || shortfall.Kind != capture.EvidenceMissing {
				reasons = append(reasons, "in "+s.Name+", "+shortfall.Why)
			}
		}
	}
	return reasons
}

// newProblems returns the findings that have become problems. Benchmarks have
// none, since their top cost is always a problem. When a bottleneck has gone, the
// next one is not new either: it was there behind it, and the metrics decide.
func (r *Result) newProblems() []*Presence {
	if r.ofBenchmarks() {
		return nil
	}
	var arrived []*Presence
	relieved := false
	for _, f := range r.Fates {
		was, is := f.Before.problem(r.before), f.After.problem(r.after)
		relieved = relieved || (was && !is && f.Before.bottleneck())
		if is && (f.Before == nil || !f.Before.Problem) {
			arrived = append(arrived, f.After)
		}
	}
	return slices.DeleteFunc(arrived, func(p *Presence) bool { return relieved && p.bottleneck() })
}

// problem reports whether the finding was a problem that most of a side's runs had.
func (p *Presence) problem(of Side) bool {
	return p != nil && p.Problem && policy.Most(p.Runs, len(of.Runs))
}

// bottleneck reports whether the finding is a share of time, which grows when another
// shrinks, and which the gated metrics see. Neither is true of a leak, a limit or a failure.
func (p *Presence) bottleneck() bool {
	return slices.Contains([]policy.Measure{policy.Latency, policy.Tail, policy.CPU, policy.Time}, p.Cost.Of)
}
