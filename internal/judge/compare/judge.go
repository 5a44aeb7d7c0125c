package compare

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// judge fills in each metric's figures and verdict from its runs.
//
// A change must pass the U test, with Holm's correction for the number of
// metrics. That test takes runs to be exchangeable, which they are not if the
// machine drifts and one side ran after the other. Unless the sides were
// interleaved, a change must therefore also be more than drift could make.
func judge(metrics []Metric, interleaved bool) {
	var family []*Metric
	for i := range metrics {
		m := &metrics[i]
		m.summarise()
		switch {
		case m.Constant():
			m.Verdict = Same
		case m.Context:
			m.doubt(NoDirection)
		case m.Exact:
			m.decide()
		case m.leastP() > policy.Alpha:
			m.doubt(TooFewRuns)
		case m.follows == 0:
			family = append(family, m)
		}
	}
	drift := measureDrift(family)
	for _, m := range family {
		if m.Verdict = Same; *m.P <= policy.Alpha {
			m.doubt(TooFewRuns) // until it turns out to be testable
		}
	}
	tested := testable(family)
	slices.SortStableFunc(tested, func(a, b *Metric) int { return cmp.Compare(*a.P, *b.P) })
	significant := true
	for i, m := range tested {
		significant = significant && *m.P <= policy.Alpha/float64(len(tested)-i)
		switch {
		case *m.P > policy.Alpha:
		case !significant:
			m.doubt(MayBeChance)
		case !interleaved && drift.explains(m):
			m.doubt(MayBeDrift)
		default:
			m.decide()
		}
	}
	for i := range metrics {
		if m := &metrics[i]; m.Verdict == "" {
			m.follow(&metrics[m.follows-1])
		}
	}
}

// follow gives a verdict to a metric that restates another, and so adds no test of its own.
func (m *Metric) follow(other *Metric) {
	switch {
	case *m.P > policy.Alpha:
		m.Verdict = Same
	case other.Verdict == Better || other.Verdict == Worse:
		m.decide()
	default:
		m.doubt(cmp.Or(other.Doubt, MayBeChance))
	}
}

func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// summarise sets the figures that benchstat prints, in the way that it computes them.
func (m *Metric) summarise() {
	var assumption benchmath.Assumption = benchmath.AssumeNothing
	if m.Exact {
		assumption = benchmath.AssumeExact
	}
	before, after := sample(m.BeforeRuns), sample(m.AfterRuns)
	m.Before, m.BeforeInterval = centre(assumption.Summary(before, policy.Confidence))
	m.After, m.AfterInterval = centre(assumption.Summary(after, policy.Confidence))
	if change := (m.After - m.Before) / math.Abs(m.Before); m.After == m.Before {
		m.Change = new(0.0)
	} else if !math.IsInf(change, 0) {
		m.Change = &change
	}
	if !m.Exact && max(len(m.BeforeRuns), len(m.AfterRuns)) > 1 {
		m.P = new(assumption.Compare(before, after).P)
	}
}

func centre(s benchmath.Summary) (float64, *Interval) {
	if math.IsInf(s.Lo, 0) || math.IsInf(s.Hi, 0) {
		return s.Center, nil
	}
	return s.Center, &Interval{Low: s.Lo, High: s.Hi}
}

// Constant reports whether every run gave the same figure.
func (m *Metric) Constant() bool {
	differs := func(v float64) bool { return v != m.Before }
	return !slices.ContainsFunc(m.BeforeRuns, differs) && !slices.ContainsFunc(m.AfterRuns, differs)
}

func (m *Metric) doubt(why Doubt) { m.Verdict, m.Doubt = Unknown, why }

// decide gives the verdict on a difference that is known to be real.
func (m *Metric) decide() {
	switch {
	case m.After == m.Before:
		m.Verdict, m.Doubt = Same, ""
	case m.Better == "":
		m.doubt(NoDirection)
	case m.looksWorse():
		m.Verdict, m.Doubt = Worse, ""
	default:
		m.Verdict, m.Doubt = Better, ""
	}
}

func (m *Metric) looksWorse() bool {
	return (m.Better == Lower && m.After > m.Before) || (m.Better == Higher && m.After < m.Before)
}

// Size returns how large the change is, as a share of the figure before.
func (m *Metric) Size() float64 {
	if m.Change == nil {
		return math.Inf(1)
	}
	return math.Abs(*m.Change)
}

// leastP returns the p-value of two sides, of so many runs, that do not overlap at all.
func leastP(before, after int) float64 {
	// Of all the ways to deal the runs to the sides, two keep them apart.
	p := 2.0
	for i := 1; i <= before; i++ {
		p *= float64(i) / float64(after+i)
	}
	return p
}

func (m *Metric) leastP() float64 { return leastP(len(m.BeforeRuns), len(m.AfterRuns)) }

// runsNeeded returns the runs a side with which every one of so many metrics can be judged.
func runsNeeded(metrics int) int {
	runs := 1
	for leastP(runs, runs) > policy.Alpha/float64(max(metrics, 1)) {
		runs++
	}
	return runs
}

// testable returns as many metrics as the runs can support. Five runs a side
// cannot reach the level that twenty metrics call for, and can that of six.
// The choice is blind to which side a run is from, so it leaves the test sound.
func testable(family []*Metric) []*Metric {
	clarity := map[*Metric]float64{}
	for _, m := range family {
		clarity[m] = m.split()
	}
	candidates := slices.Clone(family)
	slices.SortStableFunc(candidates, func(a, b *Metric) int { return cmp.Compare(clarity[b], clarity[a]) })
	var chosen []*Metric
	weakest := 0.0
	for _, m := range candidates {
		if p := max(weakest, m.leastP()); p <= policy.Alpha/float64(len(chosen)+1) {
			chosen, weakest = append(chosen, m), p
		}
	}
	return chosen
}

// split says how clearly all the runs fall into two groups of the sides' sizes, from 0 to 1.
func (m *Metric) split() float64 {
	all := slices.Sorted(slices.Values(slices.Concat(m.BeforeRuns, m.AfterRuns)))
	gapAt := func(i int) float64 { return all[i] - all[i-1] }
	return max(gapAt(len(m.BeforeRuns)), gapAt(len(m.AfterRuns))) / (all[len(all)-1] - all[0])
}
