package profileview

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A Cost is what was measured in a place itself, and with all that it calls.
type Cost struct {
	Flat int64 `json:"flat"`
	Cum  int64 `json:"cum"`
}

func (c *Cost) add(other Cost) {
	c.Flat += other.Flat
	c.Cum += other.Cum
}

// A Row is a function, or one line of it.
type Row struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"` // only in a table by line
	Line     int    `json:"line,omitempty"`
	Cost
}

// A Table is every function or line that has a cost.
type Table struct {
	Totals
	// Cut is the part of Selected whose stacks lack their outer calls, and so are missing from those functions' Cum.
	Cut  int64 `json:"cut,omitempty"`
	Rows []Row `json:"rows"`
}

// costs sums the stacks into n groups, given each frame's group or -1. The
// innermost frame bears the flat cost, and a group counts once in each stack.
func (s *Selection) costs(groups []int32, n int) []Cost {
	costs := make([]Cost, n)
	lastSeen := make([]int32, n)
	var serial int32
	for frames, value := range s.stacks {
		serial++
		for depth, frame := range frames {
			if g := groups[frame]; g >= 0 && lastSeen[g] != serial {
				lastSeen[g] = serial
				costs[g].Cum += value
				if depth == 0 {
					costs[g].Flat += value
				}
			}
		}
	}
	return costs
}

// Table returns the cost of each function, or of each line, the largest flat cost first.
func (s *Selection) Table(byLine bool) Table {
	tally := Tally{ByLine: byLine}
	tally.Add(s)
	return tally.Table()
}

// A Tally adds up the tables of many selections of one sample type, and keeps none of their stacks.
type Tally struct {
	ByLine bool
	totals Totals
	cut    int64
	costs  map[stack.Frame]Cost
}

// Add adds a selection to the tally.
func (t *Tally) Add(s *Selection) {
	if t.costs == nil {
		t.costs, t.totals = map[stack.Frame]Cost{}, Totals{Sample: s.Sample, Unit: s.Unit}
	}
	t.totals.Total += s.Total
	t.totals.Selected += s.Selected
	t.totals.Shrunk += s.Shrunk
	t.totals.Footprint += s.Footprint
	groups, firsts := group(s.profile.Frames, t.place)
	costs := s.costs(groups, len(firsts))
	if s.profile.Form == profile.Flat {
		s.addCallees(costs, groups)
	}
	t.cut += s.cut()
	for i, cost := range costs {
		place := t.place(firsts[i])
		cost.add(t.costs[place])
		t.costs[place] = cost
	}
}

// addCallees gives each group the cumulative cost that a flat profile states.
func (s *Selection) addCallees(costs []Cost, groups []int32) {
	for _, sample := range s.samples {
		for _, frame := range sample.Stack {
			costs[groups[frame]].Cum += s.profile.Cumulative[s.profile.Frames[frame].Key()] - sample.Values[s.column]
		}
	}
}

// cut returns the cost of the stacks that the runtime cut short.
func (s *Selection) cut() (total int64) {
	isCut := cutTest(s.profile)
	for frames, value := range s.stacks {
		if isCut(frames) {
			total += abs(value)
		}
	}
	return total
}

func (t *Tally) place(frame profile.Frame) stack.Frame {
	if t.ByLine {
		return stack.Frame{Function: Name(frame), File: frame.File, Line: frame.Line}
	}
	return stack.Frame{Function: Name(frame)}
}

// Table returns the sum so far, the largest flat cost first.
func (t *Tally) Table() Table {
	table := Table{Totals: t.totals, Cut: t.cut, Rows: []Row{}}
	for place, cost := range t.costs {
		if cost != (Cost{}) {
			table.Rows = append(table.Rows, Row{place.Function, place.File, place.Line, cost})
		}
	}
	table.sort(func(c Cost) int64 { return c.Flat })
	return table
}

// SortByCum puts the largest cumulative cost first.
func (t Table) SortByCum() { t.sort(func(c Cost) int64 { return c.Cum }) }

func (t Table) sort(by func(Cost) int64) {
	slices.SortFunc(t.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(abs(by(b.Cost)), abs(by(a.Cost))), cmp.Compare(abs(b.Cum), abs(a.Cum)), cmp.Compare(abs(b.Flat), abs(a.Flat)),
			cmp.Compare(a.Function, b.Function), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

// Neighbours are a function's callers and callees, the costliest first.
type Neighbours struct {
	Function string `json:"function"`
	Cost
	Callers []Call `json:"callers"`
	Callees []Call `json:"callees"`
}

// A Call is the cost of the stacks in which one function calls another.
type Call struct {
	Function string `json:"function"`
	Value    int64  `json:"value"`
}

// Neighbours returns the callers and callees of the function with exactly this name.
func (s *Selection) Neighbours(function string) Neighbours {
	groups, firsts := group(s.profile.Frames, Name)
	target := int32(slices.IndexFunc(firsts, func(f profile.Frame) bool { return Name(f) == function }))
	n := Neighbours{Function: function}
	var callers, callees sums[int32]
	for frames, value := range s.stacks {
		callers.nextStack()
		callees.nextStack()
		found := false
		for depth, frame := range frames {
			if groups[frame] != target {
				continue
			}
			found = true
			if depth == 0 {
				n.Flat += value
			} else if callee := groups[frames[depth-1]]; callee != target {
				callees.add(callee, value)
			}
			if depth+1 < len(frames) && groups[frames[depth+1]] != target {
				callers.add(groups[frames[depth+1]], value)
			}
		}
		if found {
			n.Cum += value
		}
	}
	n.Callers, n.Callees = calls(callers, firsts), calls(callees, firsts)
	return n
}

func calls(totals sums[int32], functions []profile.Frame) []Call {
	list := []Call{}
	for function, total := range totals.totals {
		list = append(list, Call{Name(functions[function]), total.value})
	}
	slices.SortFunc(list, func(a, b Call) int {
		return cmp.Or(cmp.Compare(abs(b.Value), abs(a.Value)), cmp.Compare(a.Function, b.Function))
	})
	return list
}

// sums adds up values by key, and counts a key once in each stack however often it recurs.
type sums[K comparable] struct {
	totals map[K]*sum
	serial int
}

type sum struct {
	value    int64
	lastSeen int
}

func (s *sums[K]) nextStack() { s.serial++ }

func (s *sums[K]) add(key K, value int64) {
	total := s.totals[key]
	if total == nil {
		if s.totals == nil {
			s.totals = map[K]*sum{}
		}
		total = &sum{}
		s.totals[key] = total
	}
	if total.lastSeen != s.serial {
		total.value, total.lastSeen = total.value+value, s.serial
	}
}
