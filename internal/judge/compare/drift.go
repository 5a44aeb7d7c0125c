package compare

import (
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// drift is how closely each run followed the one before it, from 0 to 1. It is
// a property of the machine, so it is averaged over all the metrics: one
// metric's few runs say little about it.
type drift float64

func measureDrift(metrics []*Metric) drift {
	sum, count := 0.0, 0.0
	for _, m := range metrics {
		if s := m.scatter(); s.deviation > 0 {
			sum += s.correlation
			count++
		}
	}
	return drift(max(sum/max(count, 1), 0))
}

// explains reports whether the machine's drift could have made the metric's change.
func (d drift) explains(m *Metric) bool {
	s := m.scatter()
	return !policy.BeyondDrift(m.Before, m.After) && s.gap <= policy.DriftAllowance(min(len(m.BeforeRuns), len(m.AfterRuns)), float64(d))*s.deviation
}

// scatter describes a metric's runs, as logarithms if all are positive.
type scatter struct {
	gap         float64 // between the sides' medians
	deviation   float64 // of a run within its side
	correlation float64 // of a run with the next in its side
}

func (m *Metric) scatter() scatter {
	sides := [2][]float64{slices.Clone(m.BeforeRuns), slices.Clone(m.AfterRuns)}
	positive := min(slices.Min(sides[0]), slices.Min(sides[1])) > 0
	var medians [2]float64
	var distances []float64
	for s, runs := range sides {
		if positive {
			for i := range runs {
				runs[i] = math.Log(runs[i])
			}
		}
		medians[s] = median(runs)
		for i := range runs {
			runs[i] -= medians[s]
			distances = append(distances, math.Abs(runs[i]))
		}
	}
	// Far-off runs are pulled in. Figures that are mostly equal give no scale for that.
	limit := policy.Disturbed * median(distances)
	if limit == 0 {
		limit = math.Inf(1)
	}
	squares, steps := 0.0, 0.0
	for _, runs := range sides {
		mean := 0.0
		for i := range runs {
			runs[i] = min(max(runs[i], -limit), limit)
			mean += runs[i] / float64(len(runs))
		}
		for i, run := range runs {
			squares += (run - mean) * (run - mean)
			if i > 0 {
				steps += (run - runs[i-1]) * (run - runs[i-1])
			}
		}
	}
	s := scatter{gap: math.Abs(medians[1] - medians[0])}
	if squares > 0 {
		s.deviation = math.Sqrt(squares / float64(len(distances)-2))
		s.correlation = 1 - steps/(2*squares) // von Neumann's ratio
	}
	return s
}
