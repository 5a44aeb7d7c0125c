package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

const mostFunctions = 10

// moves compares the sides' profiles, for the whole program or for each of the paired benchmarks.
func moves(before, after Side, pairs []pair) []Moves {
	var all []Moves
	for _, m := range measures {
		whole := subject{measure: m}
		if moved, ok := moved(before.costs(whole), after.costs(whole), m); ok {
			all = append(all, moved)
		}
	}
	for _, p := range pairs {
		for _, m := range measures {
			was, is := before.costs(subject{m, p.before.Package, p.before.Name}), after.costs(subject{m, p.after.Package, p.after.Name})
			if moved, ok := moved(was, is, m); ok {
				moved.Package, moved.Benchmark = p.after.Package, p.after.Name
				all = append(all, moved)
			}
		}
	}
	return all
}

func (s Side) costs(of subject) []*cost {
	var costs []*cost
	for _, run := range s.Runs {
		if c := run.Costs[of]; c != nil {
			costs = append(costs, c)
		}
	}
	return costs
}

// A tally is an amount on each side, with the variance of the difference that sampling gives it.
type tally struct {
	amounts  [2]float64
	variance float64
}

func (t tally) move() float64 { return math.Abs(t.amounts[1] - t.amounts[0]) }

func (t tally) matters(total float64) bool { return policy.Moved(t.move(), total, t.variance) }

// A siteTally is a tally with the costliest line on each side.
type siteTally struct {
	tally
	files [2]string
	lines [2]map[int]float64
}

// moved lists the functions whose mean cost differs. It reports false if the sides do not both have the measure.
func moved(before, after []*cost, m measure) (Moves, bool) {
	if len(before) == 0 || len(after) == 0 {
		return Moves{}, false
	}
	result := Moves{Cost: m.name, Title: m.title, Unit: m.unit, Per: commonDivisor(slices.Concat(before, after)), Functions: []Move{}}
	sites := tallySites([2][]*cost{before, after}, result.Per)
	functions := map[string][]site{}
	for _, key := range slices.SortedFunc(maps.Keys(sites), func(a, b site) int {
		return cmp.Or(cmp.Compare(sites[b].move(), sites[a].move()), cmp.Compare(a.function, b.function), cmp.Compare(a.calls, b.calls))
	}) {
		functions[key.function] = append(functions[key.function], key)
		result.Before += sites[key].amounts[0]
		result.After += sites[key].amounts[1]
	}
	total := max(result.Before, result.After)
	for function, keys := range functions {
		var sum tally
		move := Move{Function: function, File: cmp.Or(sites[keys[0]].files[1], sites[keys[0]].files[0])}
		for _, key := range keys {
			s := sites[key]
			sum.amounts[0], sum.amounts[1], sum.variance = sum.amounts[0]+s.amounts[0], sum.amounts[1]+s.amounts[1], sum.variance+s.variance
			if s.matters(total) {
				move.Lines = append(move.Lines, LineMove{Calls: key.calls, BeforeFile: s.files[0], AfterFile: s.files[1],
					BeforeLine: costliest(s.lines[0]), AfterLine: costliest(s.lines[1]), Before: s.amounts[0], After: s.amounts[1]})
			}
		}
		if move.Before, move.After = sum.amounts[0], sum.amounts[1]; sum.matters(total) {
			result.Functions = append(result.Functions, move)
		}
	}
	slices.SortFunc(result.Functions, func(a, b Move) int {
		return cmp.Or(cmp.Compare(math.Abs(b.After-b.Before), math.Abs(a.After-a.Before)), cmp.Compare(a.Function, b.Function))
	})
	result.Functions = result.Functions[:min(len(result.Functions), mostFunctions)]
	return result, true
}

// followsTheLoad reports whether the cost is of one moment, and moved by no more than the load moves it.
func (m Moves) followsTheLoad() bool {
	least, momentary := map[string]float64{
		inUse.name: policy.HeapMove, goroutines.name: policy.GoroutineMove, contended.name: policy.LockMove, blocked.name: math.Inf(1),
	}[m.Cost]
	return momentary && (math.Abs(m.After-m.Before) < least || policy.Most(min(m.Before, m.After), max(m.Before, m.After)))
}

// commonDivisor returns the best thing to divide by that every run knows, or "".
func commonDivisor(costs []*cost) string {
	for _, per := range []string{"op", "request", "second"} {
		if !slices.ContainsFunc(costs, func(c *cost) bool { return c.divisors[per] <= 0 }) {
			return per
		}
	}
	return ""
}

func tallySites(sides [2][]*cost, per string) map[site]*siteTally {
	sites := map[site]*siteTally{}
	for side, runs := range sides {
		for _, run := range runs {
			weight := 1 / (run.divisors[per] * float64(len(runs)))
			for key, s := range run.sites {
				if s.amount <= 0 {
					continue
				}
				if sites[key] == nil {
					sites[key] = &siteTally{lines: [2]map[int]float64{{}, {}}}
				}
				t := sites[key]
				t.files[side] = s.file
				t.amounts[side] += s.amount * weight
				t.variance += s.amount * run.grain * weight * weight // samples arrive as a Poisson process
				for line, amount := range s.lines {
					t.lines[side][line] += amount * weight
				}
			}
		}
	}
	return sites
}

// costliest returns the line with the largest amount, or 0.
func costliest(lines map[int]float64) int {
	best := 0
	for _, line := range slices.Sorted(maps.Keys(lines)) {
		if lines[line] > lines[best] {
			best = line
		}
	}
	return best
}
