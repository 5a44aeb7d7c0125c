package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A wander gives the machine's slowness, as a logarithm of about unit size, for each of n runs in turn.
type wander func(r *rand.Rand, n int) []float64

func autoregressive(memory, step float64) wander {
	return func(r *rand.Rand, n int) []float64 {
		levels := []float64{r.NormFloat64()}
		for i := 1; i < n; i++ {
			levels = append(levels, memory*levels[i-1]+step*r.NormFloat64())
		}
		return levels
	}
}

func curve(shape func(r *rand.Rand) func(at float64) float64) wander {
	return func(r *rand.Rand, n int) []float64 {
		levels, at := make([]float64, n), shape(r)
		for i := range levels {
			levels[i] = at(float64(i))
		}
		return levels
	}
}

var wanders = []struct {
	name string
	wander
}{
	{"steady", autoregressive(0, 1)},
	{"autoregressive", autoregressive(0.8, 0.6)},
	{"random walk", autoregressive(1, 0.6)},
	{"trend", curve(func(r *rand.Rand) func(float64) float64 {
		slope := r.NormFloat64() / 4
		return func(at float64) float64 { return slope * at }
	})},
	{"wave", curve(func(r *rand.Rand) func(float64) float64 {
		period, phase := 8+32*r.Float64(), 2*math.Pi*r.Float64()
		return func(at float64) float64 { return 1.5 * math.Sin(2*math.Pi*at/period+phase) }
	})},
}

// A simulation is repeated comparisons on a drifting machine.
type simulation struct {
	wander
	runs, metrics int
	apart         bool // each metric is measured at a time of its own, as by go test -count
	interleaved   bool
	factor        float64 // what the after side does to the first metric
}

const trials = 400

// share returns how often accept holds of the judged metrics.
func (s simulation) share(accept func([]Metric) bool) float64 {
	r := rand.New(rand.NewPCG(uint64(s.runs), uint64(s.metrics)))
	accepted := 0
	for range trials {
		// The drift is of about 5%, and each run has noise of 1 to 4% of its own.
		levels, jitter := s.wander(r, 2*s.runs), 0.01+0.03*r.Float64()
		metrics := make([]Metric, s.metrics)
		for i := range metrics {
			if s.apart {
				levels = s.wander(r, 2*s.runs)
			}
			m := &metrics[i]
			m.Better = Higher
			for at, level := range levels {
				value := 100 * math.Exp(0.05*level+jitter*r.NormFloat64())
				before := at < s.runs
				if s.interleaved {
					before = at%4 == 0 || at%4 == 3
				}
				switch {
				case before:
					m.BeforeRuns = append(m.BeforeRuns, value)
				case i == 0:
					m.AfterRuns = append(m.AfterRuns, value*s.factor)
				default:
					m.AfterRuns = append(m.AfterRuns, value)
				}
			}
		}
		if judge(metrics, s.interleaved); accept(metrics) {
			accepted++
		}
	}
	return float64(accepted) / trials
}

func anyChanged(metrics []Metric) bool {
	return slices.ContainsFunc(metrics, func(m Metric) bool { return m.Verdict == Better || m.Verdict == Worse })
}

func firstBetter(metrics []Metric) bool { return metrics[0].Verdict == Better }

func TestIdenticalSidesAreSeldomCalledChanged(t *testing.T) {
	for _, w := range wanders {
		for _, s := range []simulation{
			{runs: 8, metrics: 1},
			{runs: 8, metrics: 20},
			{runs: 8, metrics: 20, apart: true},
			{runs: 8, metrics: 20, interleaved: true},
			{runs: 4, metrics: 20},
			{runs: 5, metrics: 20, apart: true},
			{runs: 12, metrics: 3},
		} {
			s.wander, s.factor = w.wander, 1
			name := fmt.Sprintf("%s, %d runs, %d metrics, apart %v, interleaved %v", w.name, s.runs, s.metrics, s.apart, s.interleaved)
			share := s.share(anyChanged)
			t.Logf("%5.1f%%  %s", 100*share, name)
			if share > policy.Alpha {
				t.Errorf("%s: called changed %.1f%% of the time", name, 100*share)
			}
		}
	}
}

func TestEightRunsCallADoubling(t *testing.T) {
	for _, w := range wanders {
		share := simulation{wander: w.wander, runs: 8, metrics: 20, factor: 2}.share(firstBetter)
		t.Logf("%5.1f%%  %s", 100*share, w.name)
		if share < 0.97 {
			t.Errorf("%s: a doubling was called better %.1f%% of the time", w.name, 100*share)
		}
	}
}

func TestInterleavingFindsSmallerChanges(t *testing.T) {
	s := simulation{wander: autoregressive(0.8, 0.6), runs: 8, metrics: 5, factor: 1.2}
	apart := s.share(firstBetter)
	s.interleaved = true
	together := s.share(firstBetter)
	t.Logf("a gain of 20%% is called %.0f%% of the time, and %.0f%% interleaved", 100*apart, 100*together)
	if together < 0.9 || together <= apart {
		t.Error("interleaving did not help")
	}
}

func TestFewRunsJudgeTheClearestMetrics(t *testing.T) {
	if share := (simulation{wander: autoregressive(0, 1), runs: 4, metrics: 20, factor: 2}).share(firstBetter); share < 0.9 {
		t.Errorf("four runs a side called a doubling %.0f%% of the time", 100*share)
	}
}

func TestVerdicts(t *testing.T) {
	steady := []float64{100, 101, 99, 100.5, 99.5, 101.5, 98.5, 100.2}
	times := func(factor float64) []float64 {
		runs := slices.Clone(steady)
		for i := range runs {
			runs[i] *= factor
		}
		return runs
	}
	for name, c := range map[string]struct {
		Metric
		verdict Verdict
		doubt   Doubt
	}{
		"one run":         {Metric{Better: Lower, BeforeRuns: []float64{10}, AfterRuns: []float64{1}}, Unknown, TooFewRuns},
		"one equal run":   {Metric{Better: Lower, BeforeRuns: []float64{0}, AfterRuns: []float64{0}}, Same, ""},
		"one exact run":   {Metric{Better: Lower, BeforeRuns: []float64{10}, AfterRuns: []float64{11}, Exact: true}, Worse, ""},
		"three runs":      {Metric{Better: Lower, BeforeRuns: steady[:3], AfterRuns: times(2)[:3]}, Unknown, TooFewRuns},
		"slower":          {Metric{Better: Lower, BeforeRuns: steady, AfterRuns: times(1.1)}, Worse, ""},
		"disturbed run":   {Metric{Better: Lower, BeforeRuns: steady, AfterRuns: append(times(1.1), 300)}, Worse, ""},
		"within noise":    {Metric{Better: Lower, BeforeRuns: steady, AfterRuns: times(1.002)}, Same, ""},
		"no direction":    {Metric{BeforeRuns: steady, AfterRuns: times(2)}, Unknown, NoDirection},
		"up from zero":    {Metric{Better: Lower, BeforeRuns: times(0), AfterRuns: steady}, Worse, ""},
		"one less":        {Metric{Better: Lower, BeforeRuns: []float64{9, 9, 9, 9}, AfterRuns: []float64{8, 8, 8, 8}}, Better, ""},
		"a steady climb":  {Metric{Better: Lower, BeforeRuns: []float64{90, 91, 92, 93, 94, 95}, AfterRuns: []float64{96, 97, 98, 99, 100, 101}}, Unknown, MayBeDrift},
		"less than zeros": {Metric{Better: Higher, BeforeRuns: times(-1), AfterRuns: times(-2)}, Worse, ""},
	} {
		metrics := []Metric{c.Metric}
		if judge(metrics, false); metrics[0].Verdict != c.verdict || metrics[0].Doubt != c.doubt {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, metrics[0].Verdict, metrics[0].Doubt, c.verdict, c.doubt)
		}
	}
}

func TestSwappingSidesSwapsVerdicts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runs := func(label string) []float64 {
			level := rapid.Float64Range(0, 100).Draw(t, label+" level")
			return rapid.SliceOfN(rapid.Float64Range(level, level+5), 6, 6).Draw(t, label)
		}
		a, b := runs("a"), runs("b")
		forward := []Metric{{Better: Lower, BeforeRuns: a, AfterRuns: b}}
		backward := []Metric{{Better: Lower, BeforeRuns: b, AfterRuns: a}}
		judge(forward, false)
		judge(backward, false)
		opposite := map[Verdict]Verdict{Better: Worse, Worse: Better, Same: Same, Unknown: Unknown}
		if backward[0].Verdict != opposite[forward[0].Verdict] {
			t.Fatalf("%s one way and %s the other", forward[0].Verdict, backward[0].Verdict)
		}
	})
}
