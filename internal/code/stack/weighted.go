package stack

import (
	"cmp"
	"slices"
)

// A Sample is a stack and what it cost, in the unit of its source.
type Sample struct {
	Stack  Stack
	Weight float64
}

// Samples are weighted stacks. No method changes its receiver.
type Samples []Sample

// Total returns the sum of the weights.
func (samples Samples) Total() float64 {
	total := 0.0
	for _, s := range samples {
		total += s.Weight
	}
	return total
}

// Where returns the samples whose stack is accepted by keep.
func (samples Samples) Where(keep func(Stack) bool) Samples {
	var kept Samples
	for _, s := range samples {
		if keep(s.Stack) {
			kept = append(kept, s)
		}
	}
	return kept
}

// Under returns the samples that have function on their stack.
func (samples Samples) Under(function string) Samples {
	return samples.Where(func(s Stack) bool { return s.Has(function) })
}

// Heaviest returns the stack with the most weight, equal stacks counted together.
func (samples Samples) Heaviest() Stack {
	groups := GroupBy(samples, func(s Stack) (string, bool) { return s.Key(), true })
	if len(groups) == 0 {
		return nil
	}
	return groups[0].Samples[0].Stack
}

// A Group is the samples that share a key.
type Group[K comparable] struct {
	Key     K
	Weight  float64
	Samples Samples
}

// GroupBy groups the samples for which key returns true, heaviest group first.
func GroupBy[K comparable](samples Samples, key func(Stack) (K, bool)) []Group[K] {
	var groups []Group[K]
	index := map[K]int{}
	for _, s := range samples {
		k, ok := key(s.Stack)
		if !ok {
			continue
		}
		i, seen := index[k]
		if !seen {
			i = len(groups)
			index[k] = i
			groups = append(groups, Group[K]{Key: k})
		}
		groups[i].Weight += s.Weight
		groups[i].Samples = append(groups[i].Samples, s)
	}
	slices.SortStableFunc(groups, func(a, b Group[K]) int { return cmp.Compare(b.Weight, a.Weight) })
	return groups
}

// ByCulprit groups samples by their culprit's function, heaviest first.
func (samples Samples) ByCulprit() []Group[string] {
	return GroupBy(samples, func(s Stack) (string, bool) { return s.Culprit().Function, len(s) > 0 })
}
