package route

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Node is a line of the application and all that requests do under it. A
// leaf is a step, and any other node's time is the sum of its children's.
type Node struct {
	Frame stack.Frame // zero for the root, and for a step that is at no line
	Step  *Step       // nil unless it is a leaf

	Typical, Slowest Figure
	// Spread is among all the requests that come to it, and TypicalSpread among the typical ones.
	Spread, TypicalSpread Spread
	Children              []*Node // in the order in which requests first come to them
}

// A Figure is the mean of some requests.
type Figure struct {
	Time  time.Duration
	Count float64 // at a leaf, how often each makes the step
}

// A Spread is p10 and p90 of a time.
type Spread struct{ Low, High time.Duration }

// Leaves returns the steps under n, in order.
func (n *Node) Leaves() []*Node {
	if n.Step != nil {
		return []*Node{n}
	}
	var leaves []*Node
	for _, child := range n.Children {
		leaves = append(leaves, child.Leaves()...)
	}
	return leaves
}

// A treeBuilder merges one route's paths.
type treeBuilder struct {
	route    *Route
	root     *Node
	branches map[*Step][]*Node // from the root to the step's leaf
}

func newTree(route *Route, steps *Steps) *Node {
	b := treeBuilder{route: route, root: &Node{}, branches: map[*Step][]*Node{}}
	for _, cohort := range []struct {
		requests critpath.Sample
		figure   func(*Node) *Figure
	}{
		{route.Typical, func(n *Node) *Figure { return &n.Typical }},
		{route.Slowest, func(n *Node) *Figure { return &n.Slowest }},
	} {
		count := cohort.requests.Count()
		for _, r := range cohort.requests {
			for _, part := range steps.Parts(r) {
				branch := b.branch(part.Step)
				for _, n := range branch {
					cohort.figure(n).Time += time.Duration(math.Round(part.Time * r.Weight / count))
				}
				cohort.figure(branch[len(branch)-1]).Count += part.Count * r.Weight / count
			}
		}
	}
	b.measureSpread(steps, route.All, func(n *Node) *Spread { return &n.Spread })
	b.measureSpread(steps, route.Typical, func(n *Node) *Spread { return &n.TypicalSpread })
	b.placeRunning()
	return b.root
}

func (b *treeBuilder) branch(step *Step) []*Node {
	if branch := b.branches[step]; branch != nil {
		return branch
	}
	// The middleware outside the route's function is the same for all its steps.
	callers := step.Callers()
	if i := callers.Index(b.route.Function); i >= 0 {
		callers = callers[:i+1]
	} else if !step.Helped && !step.Shared {
		callers = callers[:min(len(callers), 2)]
	}
	branch := []*Node{b.root}
	for i := len(callers) - 1; i > 0; i-- {
		parent := branch[len(branch)-1]
		at := slices.IndexFunc(parent.Children, func(n *Node) bool { return n.Step == nil && n.Frame == callers[i] })
		if at < 0 {
			at, parent.Children = len(parent.Children), append(parent.Children, &Node{Frame: callers[i]})
		}
		branch = append(branch, parent.Children[at])
	}
	leaf, parent := &Node{Frame: step.Frame(), Step: step}, branch[len(branch)-1]
	parent.Children, b.branches[step] = append(parent.Children, leaf), append(branch, leaf)
	return b.branches[step]
}

func (b *treeBuilder) measureSpread(steps *Steps, requests critpath.Sample, spread func(*Node) *Spread) {
	type visit struct {
		time   time.Duration
		weight float64
		by     *critpath.Request
	}
	visits := map[*Node][]visit{}
	for _, r := range requests {
		for _, part := range steps.Parts(r) {
			for _, n := range b.branches[part.Step] {
				if all := visits[n]; len(all) > 0 && all[len(all)-1].by == r {
					all[len(all)-1].time += time.Duration(part.Time)
				} else {
					visits[n] = append(all, visit{time.Duration(part.Time), r.Weight, r})
				}
			}
		}
	}
	for n, all := range visits {
		slices.SortFunc(all, func(a, b visit) int { return cmp.Compare(a.time, b.time) })
		total, below := 0.0, 0.0
		for _, v := range all {
			total += v.weight
		}
		for _, v := range all {
			if below < 0.1*total {
				spread(n).Low = v.time
			}
			if below < 0.9*total {
				spread(n).High = v.time
			}
			below += v.weight
		}
	}
}

// fewestToPlace is the least samples from which running is put at a line.
const fewestToPlace = 5

// placeRunning gives running the line that most of the route's samples are under, if there is one.
func (b *treeBuilder) placeRunning() {
	i := slices.IndexFunc(b.root.Children, func(n *Node) bool { return n.Step != nil && n.Step.Kind == Running })
	samples := Samples(b.route.All)
	if spot, ok := samples.Hotspot(); i >= 0 && ok && spot.Weight >= max(fewestToPlace, samples.Total()/2) {
		b.root.Children[i].Frame = spot.Frame
	}
}
