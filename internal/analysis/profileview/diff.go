package profileview

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A Differential sets two profiles side by side. They may be of different
// builds: stacks are matched by their functions' names alone.
type Differential struct {
	Before int64     `json:"before"` // the selected totals
	After  int64     `json:"after"`
	Rows   []DiffRow `json:"rows"` // the largest change in flat cost first
	Flame  Flame     `json:"flame"`
}

// A DiffRow is one function's cost on each side.
type DiffRow struct {
	Function string `json:"function"`
	Before   Cost   `json:"before"`
	After    Cost   `json:"after"`
}

// Compare returns the differential of two selections. The figures from before
// are multiplied by scale, which makes runs of unequal length comparable: pass
// 1, or the ratio of after's requests or duration to before's.
func Compare(before, after *Selection, scale float64) (Differential, error) {
	if before.Sample != after.Sample || before.Unit != after.Unit {
		return Differential{}, fmt.Errorf("%s cannot be compared with %s: give profiles of one kind", before.Sample, after.Sample)
	}
	d := Differential{Before: scaled(before.Selected, scale), After: after.Selected, Rows: []DiffRow{}}
	b := newFlameBuilder(after.Totals, identity)
	b.flame.Differential = true
	b.add(after, 1)
	b.add(before, -scale)
	d.Flame = b.finish()

	rows := map[string]DiffRow{}
	for name, cost := range after.costsByIdentity {
		rows[name] = DiffRow{Function: name, After: cost}
	}
	for name, cost := range before.costsByIdentity {
		rows[name] = DiffRow{name, Cost{scaled(cost.Flat, scale), scaled(cost.Cum, scale)}, rows[name].After}
	}
	for _, row := range rows {
		d.Rows = append(d.Rows, row)
	}
	slices.SortFunc(d.Rows, func(a, b DiffRow) int {
		return cmp.Or(cmp.Compare(abs(b.After.Flat-b.Before.Flat), abs(a.After.Flat-a.Before.Flat)),
			cmp.Compare(abs(b.After.Cum-b.Before.Cum), abs(a.After.Cum-a.Before.Cum)), cmp.Compare(a.Function, b.Function))
	})
	return d, nil
}

// identity names a function as every build and every source of evidence does.
func identity(frame profile.Frame) string { return stack.Identity(Name(frame)) }

func (s *Selection) costsByIdentity(yield func(string, Cost) bool) {
	groups, firsts := group(s.profile.Frames, identity)
	for i, cost := range s.costs(groups, len(firsts)) {
		if cost != (Cost{}) && !yield(identity(firsts[i]), cost) {
			return
		}
	}
}

func scaled(value int64, scale float64) int64 {
	if math.Abs(scale) == 1 {
		return value * int64(scale) // exact where a float64 is not
	}
	return int64(math.Round(float64(value) * scale))
}
