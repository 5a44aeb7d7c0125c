package evidence

import (
	"cmp"
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Difference is a profile that was saved as one less another. It says what
// changed and not what a process did, so it is no part of any other evidence.
type Difference struct {
	Input     string
	Sample    string // its type, such as cpu
	Unit      string
	Functions []Change // the largest first, up or down
}

// A Change is how much more a culprit's stacks cost, or less if it is negative.
type Change struct {
	Function string
	Amount   float64
}

func newDifference(s snapshot) Difference {
	t := s.Types[s.Default]
	d := Difference{Input: s.part.Name, Sample: t.Name, Unit: t.Unit}
	var samples stack.Samples
	for _, sample := range s.Samples {
		samples = append(samples, stack.Sample{Stack: s.Stack(sample), Weight: float64(sample.Values[s.Default])})
	}
	for _, group := range samples.ByCulprit() {
		if group.Weight != 0 {
			d.Functions = append(d.Functions, Change{group.Samples[0].Stack.Culprit().Function, group.Weight})
		}
	}
	slices.SortStableFunc(d.Functions, func(a, b Change) int { return cmp.Compare(math.Abs(b.Amount), math.Abs(a.Amount)) })
	return d
}
