package compare

import (
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A Side is the independent runs of one version: at least one, in the order in which they ran, as far as that is known.
type Side struct {
	Name string
	Runs []Run
}

// A Run is what one diagnosis gives a comparison.
type Run struct {
	Start, End time.Time // zero if unknown
	Conditions Conditions
	Kinds      []string // of its evidence
	Shortfalls []capture.Shortfall
	Figures    map[Figure]float64            // without those that were not measured
	Slowest    map[critpath.Activity]float64 // milliseconds of the slowest requests; nil without any
	Benchmarks *benchmark.Set
	Costs      Costs
	Findings   []Sighting // in rank order
}

func (s Side) timed() bool {
	return !slices.ContainsFunc(s.Runs, func(r Run) bool { return r.Start.IsZero() })
}

// interleaved reports whether the sides took turns: no stretch of one side's
// runs is longer than two, or each is one capture and they ran side by side.
func interleaved(before, after Side) bool {
	if !before.timed() || !after.timed() {
		return false
	}
	if len(before.Runs) == 1 && len(after.Runs) == 1 {
		a, b := before.Runs[0], after.Runs[0]
		return a.Benchmarks != nil && !a.Start.Equal(b.Start) && a.Start.Before(b.End) && b.Start.Before(a.End)
	}
	type turn struct {
		at   time.Time
		side int
	}
	var turns []turn
	for i, side := range []Side{before, after} {
		for _, run := range side.Runs {
			turns = append(turns, turn{run.Start, i})
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return a.at.Compare(b.at) })
	for i := 2; i < len(turns); i++ {
		if turns[i].side == turns[i-1].side && turns[i].side == turns[i-2].side {
			return false
		}
	}
	return len(turns) >= policy.FewestTurns
}

// kinds lists the kinds of evidence that the side holds.
func (s Side) kinds() []string {
	var kinds []string
	for _, run := range s.Runs {
		for _, kind := range run.Kinds {
			if !slices.Contains(kinds, kind) && kind != string(capture.Source) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}
