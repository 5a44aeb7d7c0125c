package report

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTreeRows(t *testing.T) {
	caller := func(function string, children ...Node) Node {
		n := Node{Frame: &Frame{Function: function}, Children: children}
		for _, child := range children {
			n.Typical, n.Slowest = n.Typical+child.Typical, n.Slowest+child.Slowest
		}
		return n
	}
	query := Node{Frame: &Frame{Function: "main.name", File: "/src/db.go", Line: 45}, Kind: "call", Label: "sql SELECT ?", Typical: 90, Slowest: 100, TypicalCount: 50}
	h := Handler{Tree: caller("", Node{Kind: "running", Typical: 8.4, Slowest: 98}, Node{Kind: "gc", Typical: 0.8, Slowest: 1}, Node{Kind: "pause", Typical: 0.8, Slowest: 1},
		caller("main.serve", caller("main.logged", caller("main.timed", caller("main.list", query)))))}
	var got []string
	for _, row := range h.TreeRows() {
		got = append(got, fmt.Sprintf("%d %d %v %s %s %.2f", row.Depth, len(row.Through), row.StepWords, row.Typical, row.Slowest, row.SlowestShare))
	}
	if diff := cmp.Diff([]string{
		"0 0 {main.serve   } 90.0 ms 100.0 ms 0.50",
		"1 2 {main.list   } 90.0 ms 100.0 ms 0.50",
		"2 0 {main.name db.go:45 SELECT ? 50 ×} 90.0 ms 100.0 ms 0.50",
		"0 0 {running   } 8.4 ms 98.0 ms 0.49",
		"0 0 {all else   } 1.6 ms 2.0 ms 0.01",
	}, got); diff != "" {
		t.Error(diff)
	}
}
