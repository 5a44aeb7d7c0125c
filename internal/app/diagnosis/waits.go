package diagnosis

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/waits"
	"github.com/lagwhy/lagwhy/internal/judge/check"
	"github.com/lagwhy/lagwhy/internal/report"
)

// mostVictims bounds the groups of victims in a wait graph. The finding counts them all.
const mostVictims = 8

func (r *Result) waitGraph(k *waits.Knot) *report.WaitGraph {
	graph := &report.WaitGraph{Edges: []report.WaitEdge{}}
	var parties []*waits.Party
	add := func(p *waits.Party, part string, depth int) {
		parties = append(parties, p)
		graph.Nodes = append(graph.Nodes, report.WaitNode{
			Frame: r.frameWithSource(p.Frame()), Count: p.Count, Doing: check.Doing(r.Evidence.Waits, p), Part: part, Depth: depth,
		})
	}
	link := func(l waits.Link, cycle bool) {
		edge := report.WaitEdge{From: slices.Index(parties, l.From), To: slices.Index(parties, l.To), Cycle: cycle, Guessed: l.Guessed()}
		switch {
		case l.Guessed():
			edge.Label = "seems to hold it"
		case l.Hold != nil:
			edge.Label = "locked at " + l.Taken()[0].Position()
		case l.From.Op.IsLock():
			edge.Label = "is next for it"
		case l.Use.Function != "":
			edge.Label = "would answer at " + l.Use.Position()
		default:
			edge.Label = "is its worker"
		}
		graph.Edges = append(graph.Edges, edge)
	}

	behind := slices.Clone(k.Behind)
	slices.SortStableFunc(behind, func(a, b waits.Link) int { return b.From.Count - a.From.Count })
	if k.Shape == waits.Cycle {
		for _, l := range k.Path {
			add(l.From, "cycle", 0)
		}
		for _, l := range k.Path {
			link(l, true)
		}
	} else {
		for _, p := range append([]*waits.Party{k.Root}, k.Alike[:min(len(k.Alike), mostVictims)]...) {
			add(p, "cause", 0)
		}
		behind = append(slices.Clone(k.Path), behind...)
	}
	// A victim is drawn once what it waits for is.
	for range max(mostVictims, len(k.Path)) {
		if i := slices.IndexFunc(behind, func(l waits.Link) bool { return slices.Contains(parties, l.To) && !slices.Contains(parties, l.From) }); i >= 0 {
			add(behind[i].From, "victim", graph.Nodes[slices.Index(parties, behind[i].To)].Depth+1)
			link(behind[i], false)
		}
	}
	return graph
}
