package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Sides compares two sides. It refuses those that have nothing in common.
func Sides(before, after Side) (*Result, error) {
	r := &Result{before: before, after: after, Metrics: []Metric{}, Interleaved: interleaved(before, after), Warnings: differences(before, after)}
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
	r.Fates = fates(before, after)
	r.Moved = slices.DeleteFunc(r.Moved, r.unchangedBenchmark)
	for i := range r.Moved {
		r.Moved[i].Minor = r.countsRequests() && r.Moved[i].followsTheLoad()
	}
	r.Trust, r.Summary = r.trust(), r.summary()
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

// Runs returns the fewest and the most runs that a side has of any metric.
func (r *Result) Runs() (fewest, most int) {
	fewest, most = min(len(r.before.Runs), len(r.after.Runs)), max(len(r.before.Runs), len(r.after.Runs))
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
		if m.Verdict == verdict && m.Doubt == doubt && !m.Context {
			n++
		}
	}
	return n
}

func (r *Result) ofBenchmarks() bool { return len(r.Metrics) > 0 && r.Metrics[0].Benchmark != "" }

func (r *Result) countsRequests() bool {
	return slices.ContainsFunc(r.Metrics, func(m Metric) bool { return m.Name == "rate" })
}
