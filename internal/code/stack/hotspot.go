package stack

import "slices"

// A Spot is a function that holds a cost, with what it calls.
type Spot struct {
	Frame   Frame // at the line that holds the most
	Stack   Stack // the heaviest stack through that line
	Weight  float64
	Samples Samples
}

// SpotAt returns the spot of one function. Its weight is 0 if no sample has it.
func (samples Samples) SpotAt(function string) Spot {
	under := samples.Under(function)
	lines := GroupBy(under, func(s Stack) (Frame, bool) { return s[s.Index(function)], true })
	if len(lines) == 0 {
		return Spot{}
	}
	// What the compiler generated and inlined, such as a struct's ==, has the function's name and line 1.
	best := lines[max(slices.IndexFunc(lines, func(g Group[Frame]) bool { return g.Key.Line > 1 }), 0)]
	return Spot{Frame: best.Key, Stack: best.Samples.Heaviest(), Weight: under.Total(), Samples: under}
}

// Hotspot returns the deepest function outside the standard library that still
// holds most of the cost of such code. Where the cost forks, it follows a
// branch that outweighs its caller's own work and is a quarter of the whole.
func (samples Samples) Hotspot() (Spot, bool) {
	costs, total := samples.functionCosts()
	best := deepestAbove(costs, total/2)
	if best == nil {
		return Spot{}, false
	}
	for range len(costs) { // recursion can lead round in a circle
		callee, weight := best.heaviestCallee()
		if weight <= best.self || weight < total/4 {
			break
		}
		best = costs[callee]
	}
	return samples.SpotAt(best.function), true
}

// Trunk returns the deepest function outside the standard library that holds the given share of the cost of such code.
func (samples Samples) Trunk(share float64) (Spot, bool) {
	costs, total := samples.functionCosts()
	best := deepestAbove(costs, share*total)
	if best == nil || best.cum <= share*total {
		return Spot{}, false
	}
	return samples.SpotAt(best.function), true
}

// deepestAbove returns the deepest function that costs more than least, or failing that the dearest.
func deepestAbove(costs map[string]*functionCost, least float64) (best *functionCost) {
	for _, c := range costs {
		if best == nil || c.outranks(best, least) {
			best = c
		}
	}
	return best
}

// A functionCost counts only frames outside the standard library: self
// includes the library calls that the function makes.
type functionCost struct {
	function          string
	self, cum, depths float64
	callees           map[string]float64
	lastSample        int
}

func (samples Samples) functionCosts() (costs map[string]*functionCost, total float64) {
	costs = map[string]*functionCost{}
	for n, sample := range samples {
		callee, depth := "", len(sample.Stack)+1
		for _, f := range sample.Stack {
			depth--
			if f.Function == "" || f.Standard() || f.Wrapper() {
				continue
			}
			c := costs[f.Function]
			if c == nil {
				c = &functionCost{function: f.Function, callees: map[string]float64{}, lastSample: -1}
				costs[f.Function] = c
			}
			if c.lastSample != n {
				c.lastSample = n
				c.cum += sample.Weight
				c.depths += sample.Weight * float64(depth)
				if callee == "" {
					c.self += sample.Weight
					total += sample.Weight
				} else {
					c.callees[callee] += sample.Weight
				}
			}
			callee = f.Function
		}
	}
	return costs, total
}

// outranks prefers the deeper of two functions that hold most of total, and otherwise the heavier.
func (c *functionCost) outranks(other *functionCost, least float64) bool {
	mine, theirs := c.cum, other.cum
	if c.cum > least && other.cum > least {
		mine, theirs = c.depths/c.cum, other.depths/other.cum
	}
	return mine > theirs || (mine == theirs && c.function < other.function)
}

func (c *functionCost) heaviestCallee() (callee string, weight float64) {
	for function, w := range c.callees {
		if w > weight || (w == weight && function < callee) {
			callee, weight = function, w
		}
	}
	return callee, weight
}
