package profileview

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview/layout"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

// DefaultNodes is how many functions a call graph shows unless told otherwise.
const DefaultNodes = 60

const (
	minNodeShare = 0.005
	minEdgeShare = 0.001
	edgesPerNode = 3 // on average; more cannot be followed by eye

	// A node's box fits two lines of a monospaced font at 12 px.
	maxLabel      = 44
	minLabel      = 24 // the line of figures
	columnWidth   = 7.3
	labelPadding  = 16
	nodeHeight    = 40
	maxGraphNodes = 500
)

// A Graph is the costliest functions and the calls between them, laid out in pixels with callers above.
type Graph struct {
	Totals
	Width   float64 `json:"width"`
	Height  float64 `json:"height"`
	Nodes   []Node  `json:"nodes"`
	Edges   []Edge  `json:"edges"`
	Dropped int     `json:"dropped"` // functions that are not shown
}

// A Node is a function in a call graph.
type Node struct {
	FlameFrame
	Label string `json:"label"` // Short, cut to fit the box
	Cost
	layout.Box
}

// An Edge is a call from one node to another.
type Edge struct {
	From     int   `json:"from"`
	To       int   `json:"to"`
	Value    int64 `json:"value"`
	Indirect bool  `json:"indirect,omitempty"` // it passes through functions that are not shown
	// Points lead from the caller's border to the callee's. Between two that
	// differ in X there is no box, so a curve may join them.
	Points []layout.Point `json:"points"`
}

// Graph returns the call graph of up to maxNodes functions.
func (s *Selection) Graph(maxNodes int) Graph {
	groups, firsts := group(s.profile.Frames, Name)
	costs := s.costs(groups, len(firsts))
	var ranked []int
	for i, cost := range costs {
		if cost != (Cost{}) {
			ranked = append(ranked, i)
		}
	}
	// Flat cost counts extra, or a long chain of callers would crowd out the work at its end.
	weight := func(i int) float64 { return float64(abs(costs[i].Cum)) + 8*float64(abs(costs[i].Flat)) }
	slices.SortFunc(ranked, func(a, b int) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(Name(firsts[a]), Name(firsts[b])))
	})

	g := Graph{Totals: s.Totals, Nodes: []Node{}}
	nodeOf := slices.Repeat([]int{-1}, len(firsts))
	for _, i := range ranked {
		if len(g.Nodes) >= min(maxNodes, maxGraphNodes) || float64(max(abs(costs[i].Cum), abs(costs[i].Flat))) < minNodeShare*float64(s.Selected) {
			g.Dropped++
			continue
		}
		nodeOf[i] = len(g.Nodes)
		node := Node{FlameFrame: describe(firsts[i]), Cost: costs[i]}
		node.Label = terminal.Truncate(node.Short, maxLabel)
		node.Width, node.Height = columnWidth*float64(max(terminal.Len(node.Label), minLabel))+labelPadding, nodeHeight
		g.Nodes = append(g.Nodes, node)
	}
	g.Edges = s.edges(func(frame int32) int { return nodeOf[groups[frame]] }, len(g.Nodes))
	g.arrange()
	return g
}

// edges returns the calls between nodes that are worth drawing, the heaviest first.
func (s *Selection) edges(nodeOf func(frame int32) int, nodes int) []Edge {
	var totals sums[int]
	direct := make([]bool, nodes*nodes)
	for frames, value := range s.stacks {
		totals.nextStack()
		callee, adjacent := -1, false
		for _, frame := range frames {
			caller := nodeOf(frame)
			if caller < 0 {
				adjacent = false
				continue
			}
			if callee >= 0 && callee != caller {
				pair := caller*nodes + callee
				totals.add(pair, value)
				direct[pair] = direct[pair] || adjacent
			}
			callee, adjacent = caller, true
		}
	}
	all := []Edge{}
	for pair, total := range totals.totals {
		all = append(all, Edge{From: pair / nodes, To: pair % nodes, Value: total.value, Indirect: !direct[pair]})
	}
	slices.SortFunc(all, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(abs(b.Value), abs(a.Value)), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	kept, reached := all[:0], make([]bool, nodes)
	for _, e := range all {
		// Every function keeps its main caller.
		if !reached[e.To] || len(kept) < edgesPerNode*nodes && float64(abs(e.Value)) >= minEdgeShare*float64(s.Selected) {
			kept, reached[e.To] = append(kept, e), true
		}
	}
	return kept
}

func (g *Graph) arrange() {
	boxes, links := make([]layout.Box, len(g.Nodes)), make([]layout.Link, len(g.Edges))
	for i, node := range g.Nodes {
		boxes[i] = node.Box
	}
	for i, e := range g.Edges {
		links[i] = layout.Link{From: e.From, To: e.To, Weight: float64(abs(e.Value)) / float64(max(g.Selected, 1))}
	}
	drawing := layout.Arrange(boxes, links)
	g.Width, g.Height = drawing.Width, drawing.Height
	for i := range g.Nodes {
		g.Nodes[i].Box = drawing.Boxes[i]
	}
	for i := range g.Edges {
		g.Edges[i].Points = drawing.Routes[i]
	}
}
