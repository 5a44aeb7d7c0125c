package check

import (
	"cmp"
	"slices"
)

// weights make shares of different measures comparable. What every request pays
// now comes before what a few pay, and that before what will hurt later.
var weights = map[Measure]float64{Latency: 1, CPU: 1, Limit: 1, Time: 0.9, Tail: 0.85, Growth: 0.6, Memory: 0.3}

func (c Cost) score() float64 { return weights[c.Of] * c.Share }

// maxNotes keeps what is merely worth knowing from burying the problems.
const maxNotes = 12

func rank(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.tier(), a.tier()), cmp.Compare(b.Cost.score(), a.Cost.score()))
	})
	type identity struct{ check, function string }
	seen, notes := map[identity]bool{}, 0
	return slices.DeleteFunc(findings, func(f Finding) bool {
		id := identity{f.Check, f.Culprit.Function}
		repeated := seen[id]
		seen[id] = true
		if !f.Problem && !repeated {
			notes++
		}
		return repeated || (!f.Problem && notes > maxNotes)
	})
}

// tier puts problems before notes, and among problems puts causes before a backlog that they made.
func (f *Finding) tier() int {
	switch {
	case !f.Problem:
		return 0
	case f.marks.has(symptom):
		return 1
	}
	return 2
}
