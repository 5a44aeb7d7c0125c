package compare

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/report"
)

// Sides compares two sides, each of at least one run. It refuses those that have nothing in common.
func Sides(before, after Side) (*Result, error) {
	before, beforeCopies := before.withoutCopies()
	after, afterCopies := after.withoutCopies()
	r := &Result{
		Schema: report.Schema, Before: before.source(), After: after.source(),
		Metrics: []Metric{}, Interleaved: interleaved(before, after), Warnings: slices.Concat(beforeCopies, afterCopies, differences(before, after)),
		shortfalls: slices.Concat(before.shortfalls(), after.shortfalls()),
	}
	var pairs []pair
	was, is := before.benchmarks(), after.benchmarks()
	if r.failed = is.Failed; len(was.Benchmarks) > 0 && len(is.Benchmarks) > 0 {
		var warnings []string
		if pairs, warnings = pairUp(was, is); len(pairs) == 0 {
			return nil, fmt.Errorf("the sides have no benchmark in common: %s has %s, and %s has %s. Run the same benchmarks on both",
				before.Name, someNames(was.Benchmarks, false), after.Name, someNames(is.Benchmarks, false))
		}
		r.Warnings = append(r.Warnings, warnings...)
		r.Metrics = append(r.Metrics, benchmarkMetrics(pairs, was, is)...)
	} else if len(was.Benchmarks)+len(is.Benchmarks) == 0 {
		r.Metrics = append(r.Metrics, serviceMetrics(before, after)...)
	}
	r.Moved = moves(before, after, pairs)
	if len(r.Metrics)+len(r.Moved) == 0 {
		return nil, nothingInCommon(before, after)
	}
	judge(r.Metrics, r.Interleaved)
	r.Geomeans = geomeans(r.Metrics)
	r.Findings = sortFindings(before, after)
	r.Moved = slices.DeleteFunc(r.Moved, r.unchangedBenchmark)
	r.Trust = r.trust()
	r.Summary = r.summary()
	r.Warnings = append([]string{}, slices.Concat(r.Warnings, before.warnings(), after.warnings())...)
	return r, nil
}

func nothingInCommon(before, after Side) error {
	holds := func(s Side) string { return s.Name + " holds " + strings.Join(s.kinds(), ", ") }
	if slices.Equal(before.kinds(), after.kinds()) {
		return errors.New("the sides have no figures to compare: " + holds(before) + ". Give captures, profiles, GC logs or benchmark results")
	}
	return errors.New("the sides have nothing in common: " + holds(before) + ", and " + holds(after) + ". Give the same kind of evidence on both")
}

// unchangedBenchmark reports whether the timed runs show that a benchmark's one profile a side differs only by noise.
func (r *Result) unchangedBenchmark(moves Moves) bool {
	unit := map[string]string{"cpu": "ns/op", "allocated": "B/op"}[moves.Cost]
	return moves.Benchmark != "" && !slices.ContainsFunc(r.Metrics, func(m Metric) bool {
		return m.Package == moves.Package && m.Benchmark == moves.Benchmark && m.Unit == unit && m.Verdict != Same
	})
}

// runs returns the fewest and the most runs that a side has of any metric.
func (r *Result) runs() (fewest, most int) {
	fewest, most = min(r.Before.Runs, r.After.Runs), max(r.Before.Runs, r.After.Runs)
	for i, m := range r.Metrics {
		if i == 0 {
			fewest, most = len(m.BeforeRuns), 0
		}
		fewest, most = min(fewest, len(m.BeforeRuns), len(m.AfterRuns)), max(most, len(m.BeforeRuns), len(m.AfterRuns))
	}
	return fewest, most
}

func (r *Result) count(verdict Verdict, doubt Doubt) int {
	n := 0
	for _, m := range r.Metrics {
		if m.Verdict == verdict && m.Doubt == doubt && !m.context {
			n++
		}
	}
	return n
}

func (r *Result) ofBenchmarks() bool { return len(r.Metrics) > 0 && r.Metrics[0].Benchmark != "" }

// trust says what the verdicts rest on, and how to settle those in doubt.
func (r *Result) trust() []string {
	tested := 0
	for _, m := range r.Metrics {
		if !m.context && !m.exact && m.follows == 0 && !m.constant() {
			tested++
		}
	}
	advice, turns := "Give a folder of %d runs a side, as --repeat makes.", "Run the sides in turn, one run at a time, to settle it."
	if r.ofBenchmarks() {
		advice, turns = "Take %d runs a side, with -count or --repeat.", "lagwhy bench --against runs the sides in turn, which settles it."
	}
	advice = fmt.Sprintf(advice, max(runsNeeded(tested), 8))
	notes := []string{}
	switch fewest, most := r.runs(); {
	case len(r.Metrics) == 0:
	case fewest == 1 && r.count(Unknown, TooFewRuns) > 0:
		notes = append(notes, "One run gives figures but no verdicts: the seconds of a run are not independent repeats. "+
			"Counts and bytes per request or op vary least between runs. Times and rates often move by 10% with no change "+
			"to the code, and the slowest requests by far more. "+advice)
	case r.count(Unknown, TooFewRuns) > 0:
		notes = append(notes, fmt.Sprintf("%s are too few to judge %s together. %s",
			units.Plural(fewest, "run"), units.Plural(tested, "metric"), advice))
	case most > 1 && tested > 0:
		notes = append(notes, fmt.Sprintf("Figures are medians, ± their 95%% interval. Each p is for its metric alone; "+
			"verdicts allow for testing %d at once.", tested))
	}
	if r.count(Unknown, MayBeChance) > 0 {
		notes = append(notes, `"May be chance": among so many metrics, a p that low turns up by luck. More runs settle it.`)
	}
	if r.count(Unknown, MayBeDrift) > 0 {
		notes = append(notes, `"May be drift": the sides differ, but by no more than the machine can wander between them. `+turns)
	}
	if !r.ofBenchmarks() && !slices.ContainsFunc(r.Metrics, func(m Metric) bool { return m.Name == "rate" }) {
		notes = append(notes, "The evidence does not say how much work each side did, so the figures compare only if the traffic was the same.")
	}
	return notes
}

// summary is the answer in a sentence.
func (r *Result) summary() string {
	var parts []string
	for _, verdict := range []Verdict{Worse, Better} {
		if largest := r.largest(verdict); largest != nil {
			parts = append(parts, fmt.Sprintf("%s %s, led by %s at %s.",
				units.Plural(r.count(verdict, ""), "metric"), verdict, largest.title(), largest.changeText()))
		}
	}
	if len(parts) == 0 {
		switch largest := r.largest(Unknown); {
		case largest != nil:
			parts = append(parts, "No change is proved. As measured: "+r.headlines(largest)+".")
		case r.count(Same, "") > 0:
			parts = append(parts, "No change beyond the noise.")
		default:
			parts = append(parts, "There is no metric to judge.")
		}
	}
	problems := func(findings []Finding) int {
		return len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Severity != report.Problem }))
	}
	if gone, arrived := problems(r.Findings.Gone), problems(r.Findings.New); gone+arrived > 0 && !r.ofBenchmarks() {
		parts = append(parts, fmt.Sprintf("%s gone, %d new.", units.Plural(gone, "problem"), arrived))
	}
	return strings.Join(parts, " ")
}

// headlines gives the changes in a service's main figures, or else that of other.
func (r *Result) headlines(other *Metric) string {
	var changes []string
	for _, m := range r.Metrics {
		if name, ok := map[string]string{"rate": "rate", "p99_ms": "p99", "cpu_per_request_ms": "CPU per request"}[m.Name]; ok {
			change := m.changeText()
			if change == "0%" {
				change = "unchanged"
			}
			changes = append(changes, name+" "+change)
		} else if m.Name == "error_share" && m.Before != m.After { // failing is often quicker than serving
			changes = append(changes, "failed requests "+units.Percent(m.Before)+" → "+units.Percent(m.After))
		}
	}
	return cmp.Or(strings.Join(changes, ", "), other.title()+" "+other.changeText())
}

// largest returns the metric of that verdict whose sides are in the greatest ratio.
// It prefers the times and rates that users feel, and then what is gated.
func (r *Result) largest(verdict Verdict) *Metric {
	ratio := func(m *Metric) float64 { return max(m.Before, m.After) / min(m.Before, m.After) }
	weight := func(m *Metric) int {
		switch {
		case m.Unit == "ns/op" || slices.Contains([]string{"rate", "p50_ms", "p99_ms"}, m.Name):
			return 2
		case m.Gated:
			return 1
		}
		return 0
	}
	var best *Metric
	for i := range r.Metrics {
		m := &r.Metrics[i]
		if m.Verdict != verdict || m.context {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(weight(m), weight(best)), cmp.Compare(ratio(m), ratio(best))) > 0 {
			best = m
		}
	}
	return best
}
