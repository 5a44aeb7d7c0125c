package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// trust says what the verdicts rest on, and how to settle those in doubt.
func (r *Result) trust() []string {
	tested := 0
	for _, m := range r.Metrics {
		if !m.Context && !m.Exact && m.follows == 0 && !m.Constant() {
			tested++
		}
	}
	advice, turns := "Give a folder of %d runs a side, as --repeat makes.", "Run the sides in turn, one run at a time, to settle it."
	if r.ofBenchmarks() {
		advice, turns = "Take %d runs a side, with -count or --repeat.", "lagwhy bench --against runs the sides in turn, which settles it."
	}
	advice = fmt.Sprintf(advice, max(runsNeeded(tested), policy.EnoughRuns))
	notes := []string{}
	switch fewest, most := r.Runs(); {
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
	if !r.ofBenchmarks() && !r.countsRequests() {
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
				units.Plural(r.count(verdict, ""), "metric"), verdict, largest.title(), largest.ChangeText()))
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
	if holder := r.grownHolder(); holder != nil {
		parts = append(parts, fmt.Sprintf("%s grew most, from %s to %s.", holder.Function, units.Bytes(holder.Before), units.Bytes(holder.After)))
	}
	gone, arrived := 0, 0
	for _, f := range r.Fates {
		if f.After == nil && f.Before.Problem {
			gone++
		} else if f.Before == nil && f.After.Problem {
			arrived++
		}
	}
	if gone+arrived > 0 && !r.ofBenchmarks() {
		parts = append(parts, fmt.Sprintf("%s gone, %d new.", units.Plural(gone, "problem"), arrived))
	}
	return strings.Join(parts, " ")
}

// grownHolder returns the holder that gained most, or nil if none gained enough to speak of.
func (r *Result) grownHolder() *Move {
	for _, moves := range r.Moved {
		grew := slices.IndexFunc(moves.Functions, func(m Move) bool { return m.After-m.Before >= policy.SmallestLeak })
		if moves.Cost == Held && grew >= 0 {
			return &moves.Functions[grew]
		}
	}
	return nil
}

// headlines gives the changes in a service's main figures, or else that of other.
func (r *Result) headlines(other *Metric) string {
	var changes []string
	for _, m := range r.Metrics {
		if name, ok := map[string]string{"rate": "rate", "p99_ms": "p99", "cpu_per_request_ms": "CPU per request"}[m.Name]; ok {
			change := m.ChangeText()
			if change == "0%" {
				change = "unchanged"
			}
			changes = append(changes, name+" "+change)
		} else if m.Name == "error_share" && m.Before != m.After { // failing is often quicker than serving
			changes = append(changes, "failed requests "+units.Percent(m.Before)+" → "+units.Percent(m.After))
		}
	}
	return cmp.Or(strings.Join(changes, ", "), other.title()+" "+other.ChangeText())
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
		if m.Verdict != verdict || m.Context {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(weight(m), weight(best)), cmp.Compare(ratio(m), ratio(best))) > 0 {
			best = m
		}
	}
	return best
}
