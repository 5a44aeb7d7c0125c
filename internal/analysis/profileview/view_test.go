package profileview_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

type (
	cost  = profileview.Cost
	query = profileview.Query
)

type fataler interface{ Fatal(...any) }

func folded(t fataler, lines ...string) *profile.Profile {
	p, err := profile.Read(strings.NewReader(strings.Join(lines, "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func selected(t fataler, p *profile.Profile, q query) *profileview.Selection {
	s, err := profileview.Select(p, q)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestRecursionCountsOnce(t *testing.T) {
	s := selected(t, folded(t, "main;walk;visit;walk;visit 5", "main;walk;walk 2", "main;other 1"), query{})
	want := []profileview.Row{
		{Function: "visit", Cost: cost{Flat: 5, Cum: 5}}, {Function: "walk", Cost: cost{Flat: 2, Cum: 7}},
		{Function: "other", Cost: cost{Flat: 1, Cum: 1}}, {Function: "main", Cost: cost{Cum: 8}},
	}
	if diff := cmp.Diff(want, s.Table(false).Rows); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(profileview.Neighbours{
		Function: "walk", Cost: want[1].Cost,
		Callers: []profileview.Call{{Function: "main", Value: 7}, {Function: "visit", Value: 5}}, Callees: []profileview.Call{{Function: "visit", Value: 5}},
	}, s.Neighbours("walk")); diff != "" {
		t.Error(diff)
	}
}

func TestGrowthAndShrinkageStayApart(t *testing.T) {
	s := selected(t, folded(t, "main;grew 5", "main;shrank -5"), query{})
	if s.Total != 10 || s.Shrunk != 5 || s.Share(-5) != -0.5 {
		t.Errorf("%+v", s.Totals)
	}
	if root := s.Flame().Boxes(0)[0]; root.Value != 5 || root.Base != 5 || root.Width != 1 {
		t.Errorf("%+v", root)
	}
}

func TestFilters(t *testing.T) {
	p := folded(t, "main;x.(*T).Run;read 1", "main;x.(*T).Run;write 2", "main;idle 4")
	p.Samples[0].Labels = []profile.Label{{Key: "route", Text: "/a"}, {Key: "bytes", Number: 64}}
	p.Samples[1].Labels = []profile.Label{{Key: "route", Text: "/ab"}}
	for _, test := range []struct {
		query query
		want  int64
	}{
		{query{Focus: "x.(*T).Run"}, 3},
		{query{Focus: `x\.\(\*T\)`}, 3},
		{query{Focus: "(*T).Run$|(*U[...]).F|idle"}, 7},
		{query{Focus: "Run$", Ignore: "^read|none"}, 2},
		{query{Labels: []string{"route=/a"}}, 1},
		{query{Labels: []string{"route=/a.*"}, IgnoreLabels: []string{"bytes=64"}}, 2},
	} {
		if s := selected(t, p, test.query); s.Selected != test.want || s.Total != 7 {
			t.Errorf("%+v selected %d of %d, want %d", test.query, s.Selected, s.Total, test.want)
		}
	}
	for _, bad := range []query{{Focus: "(("}, {Labels: []string{"route"}}, {Sample: "cpu"}} {
		if _, err := profileview.Select(p, bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestCompareMatchesFunctionsAcrossBuilds(t *testing.T) {
	before, after := folded(t, "main;x.F[go.shape.int] 4", "main;gone 20"), folded(t, "main;x.F[...] 2", "main;fresh 3")
	d, err := profileview.Compare(selected(t, before, query{}), selected(t, after, query{}), 0.5)
	if err != nil {
		t.Fatal(err)
	}
	changes := map[string]float64{}
	for _, box := range d.Flame.Boxes(0)[1:] {
		changes[box.Frame.Function] = box.Change()
	}
	if diff := cmp.Diff(map[string]float64{"x.F[...]": 0, "gone": -1, "fresh": 1}, changes); diff != "" {
		t.Error(diff)
	}
	if d.Before != 12 || d.After != 5 || d.Rows[0] != (profileview.DiffRow{Function: "gone", Before: cost{Flat: 10, Cum: 10}}) {
		t.Errorf("%+v", d)
	}
}

func TestCutStacksGetTheirOwnRoot(t *testing.T) {
	p := folded(t, "worker;parse 1", "worker"+strings.Repeat(";parse", 62)+" 1", "parse"+strings.Repeat(";parse", 63)+" 2")
	p.Kind = profile.CPU
	roots := map[string]int64{}
	for _, box := range selected(t, p, query{}).Flame().Boxes(0) {
		if box.Depth == 0 {
			roots[box.Frame.Function] = box.Value
		}
	}
	if diff := cmp.Diff(map[string]int64{"worker": 2, profileview.CutRoot: 2}, roots); diff != "" {
		t.Error(diff)
	}
}

func randomSelection(t *rapid.T) *profileview.Selection {
	lines := []string{"root;leaf 1"}
	for _, calls := range rapid.SliceOf(rapid.SliceOfN(rapid.IntRange(0, 25), 1, 10)).Draw(t, "stacks") {
		names := make([]string, len(calls))
		for i, n := range calls {
			names[i] = "f" + strings.Repeat("x", 2*n)
		}
		lines = append(lines, fmt.Sprint(strings.Join(names, ";"), " ", rapid.IntRange(-5, 100).Draw(t, "value")))
	}
	return selected(t, folded(t, lines...), query{})
}

func TestFlameBoxesTileTheirParents(t *testing.T) {
	const rounding = 1e-9
	rapid.Check(t, func(t *rapid.T) {
		s := randomSelection(t)
		boxes := s.Flame().Boxes(0)
		var width float64
		var total int64
		for i, box := range boxes {
			if box.Depth == 0 {
				width, total = width+box.Width, total+box.Value+box.Base
			} else if !slices.ContainsFunc(boxes, func(p profileview.Box) bool {
				return p.Depth == box.Depth-1 && p.Left <= box.Left+rounding && box.Left+box.Width <= p.Left+p.Width+rounding
			}) {
				t.Fatalf("%+v has no parent", box)
			}
			if i > 0 && boxes[i-1].Depth == box.Depth && boxes[i-1].Left+boxes[i-1].Width > box.Left+rounding {
				t.Fatalf("%+v overlaps %+v", boxes[i-1], box)
			}
		}
		if math.Abs(width-1) > rounding || total != s.Total {
			t.Fatalf("the roots are %g wide and hold %d of %d", width, total, s.Total)
		}
	})
}

func TestGraphKeepsBoxesApartAndEdgesClearOfThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := randomSelection(t).Graph(rapid.IntRange(1, 30).Draw(t, "nodes"))
		for i, a := range g.Nodes {
			if a.X < 0 || a.Y < 0 || a.X+a.Width > g.Width || a.Y+a.Height > g.Height {
				t.Fatalf("%+v is outside %g by %g", a.Box, g.Width, g.Height)
			}
			for _, b := range g.Nodes[:i] {
				if a.Y == b.Y && a.X < b.X+b.Width && b.X < a.X+a.Width {
					t.Fatalf("%+v overlaps %+v", a.Box, b.Box)
				}
			}
		}
		for _, e := range g.Edges {
			for i, point := range e.Points {
				for n, node := range g.Nodes {
					touches := node.X <= point.X && point.X <= node.X+node.Width && node.Y <= point.Y && point.Y <= node.Y+node.Height
					if touches != (i == 0 && n == e.From || i == len(e.Points)-1 && n == e.To) {
						t.Fatalf("point %d of %+v and node %d at %+v", i, e, n, node.Box)
					}
				}
			}
		}
	})
}

func TestGraphOfATreeHasNoCrossings(t *testing.T) {
	g := selected(t, folded(t, "r;a;a1 9", "r;b;b1 8", "r;a;a2 7", "r;c;c1 6", "r;b;b2 5", "r;a;a3 4"), query{}).Graph(20)
	if len(g.Nodes) != 10 || len(g.Edges) != 9 {
		t.Fatalf("%d nodes and %d edges", len(g.Nodes), len(g.Edges))
	}
	for _, e := range g.Edges {
		for _, f := range g.Edges {
			if g.Nodes[e.From].Y == g.Nodes[f.From].Y && g.Nodes[e.From].X < g.Nodes[f.From].X && g.Nodes[e.To].X > g.Nodes[f.To].X {
				t.Errorf("the calls to %s and %s cross", g.Nodes[e.To].Function, g.Nodes[f.To].Function)
			}
		}
	}
}

func TestFootprintLeavesTheTotal(t *testing.T) {
	p := folded(t, "main.main;main.work 60", "main.main;runtime.chansend;runtime.traceLocker.GoUnpark 10",
		"net/http.(*conn).serve;net/http/pprof.Index;compress/flate.deflate 25", "shop/lagwhy_agent.start 5")
	// A wait whose stack ends in the tracer is still the program's. CPU spent there is not.
	for kind, want := range map[profile.Kind]int64{profile.Other: 30, profile.CPU: 40} {
		p.Kind = kind
		if got := selected(t, p, query{NoFootprint: true}).Table(false); got.Footprint != want || got.Total != 100-want || got.Selected != got.Total {
			t.Errorf("%s: %+v, want a footprint of %d", kind, got.Totals, want)
		}
	}
	all := selected(t, p, query{}).Flame()
	agent := all.Frames[slices.IndexFunc(all.Frames, func(f profileview.FlameFrame) bool { return f.Short == "lagwhy_agent.start" })]
	if all.Total != 100 || all.Footprint != 0 || agent.Origin != profileview.Agent {
		t.Errorf("as recorded: %+v, with %+v", all.Totals, agent)
	}
}
