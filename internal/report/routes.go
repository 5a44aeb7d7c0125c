package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// This file words a route's call tree once, for every renderer.

// Name returns what a reader calls the route.
func (h *Handler) Name() string {
	return cmp.Or(h.Route, (&Frame{Function: h.Function}).Short(), "(left no stack)")
}

// A StepRow is one line of the table of where a route's time goes.
type StepRow struct {
	Label, Position  string
	Shorter          []string // forms of Label, the longest first
	Call             string   // the query, command or request, if lagwhy run recorded it
	Count            string   // such as "50 ×", for calls and for anything that is repeated
	Typical, Slowest float64
	Range            []float64 // in place of Typical, where that is a mean which none pays
}

// kindLabels say what a step is. Those that end in a space go on with its function.
var kindLabels = map[string]string{
	"call": "", "running": "running in ", "processor": "waiting for a processor", "gc": "collecting garbage", "pause": "stopped with the world",
	"client": "talking to the client", "dial": "dial in ", "io": "I/O in ", "process": "child process of ", "timer": "timer in ",
	"lock": "lock in ", "pool": "pool in ", "queue": "queue in ", "event": "event awaited in ", "unexplained": "unexplained, in ",
}

func (n *Node) leaves() (leaves []*Node) {
	if n.Kind != "" {
		return []*Node{n}
	}
	for i := range n.Children {
		leaves = append(leaves, n.Children[i].leaves()...)
	}
	return leaves
}

// merged joins the leaves that read the same, as one line does that is reached in two ways.
func merged(leaves []*Node) (distinct []*Node) {
	for _, n := range leaves {
		i := slices.IndexFunc(distinct, func(d *Node) bool {
			return d.Kind == n.Kind && d.Label == n.Label && d.Frame != nil && n.Frame != nil && *d.Frame == *n.Frame
		})
		if i < 0 {
			distinct = append(distinct, n)
			continue
		}
		d := distinct[i]
		distinct[i] = &Node{
			Frame: n.Frame, Kind: n.Kind, Label: n.Label, Typical: d.Typical + n.Typical, Slowest: d.Slowest + n.Slowest,
			TypicalCount: d.TypicalCount + n.TypicalCount, SlowestCount: d.SlowestCount + n.SlowestCount,
		}
	}
	return distinct
}

// TypicalText writes the row's time in the typical request.
func (row StepRow) TypicalText() string {
	if row.Range != nil && row.Range[0] >= 1 {
		return fmt.Sprintf("%.0f–%.0f ms", row.Range[0], row.Range[1])
	}
	return TableTime(row.Typical)
}

// Steps returns at most so many rows that add up to the route's time: its largest steps, in the order in
// which requests make them, then those that are at no line, then all the rest together.
func (h *Handler) Steps(most int) []StepRow {
	const visible = 0.03
	share := func(n *Node) float64 {
		return max(n.Typical/max(h.Tree.Typical, 1e-9), n.Slowest/max(h.Tree.Slowest, 1e-9))
	}
	leaves := merged(h.Tree.leaves())
	shown := slices.SortedStableFunc(slices.Values(leaves), func(a, b *Node) int { return cmp.Compare(share(b), share(a)) })
	// A call is worth its row however quick: it is the 1 of an N+1.
	shown = slices.DeleteFunc(shown, func(n *Node) bool {
		return share(n) < visible && (n.Kind != "call" || n.TypicalCount < 0.5 || share(n) < visible/6)
	})
	if len(shown) > most {
		shown = shown[:most-1]
	}
	var atLines, others []StepRow
	rest := StepRow{Label: "all else"}
	for _, n := range leaves {
		switch {
		case !slices.Contains(shown, n):
			rest.Typical, rest.Slowest = rest.Typical+n.Typical, rest.Slowest+n.Slowest
		case n.Frame != nil && n.Kind != "running":
			atLines = append(atLines, n.row())
		default:
			others = append(others, n.row())
		}
	}
	if share(&Node{Typical: rest.Typical, Slowest: rest.Slowest}) >= visible {
		others = append(others, rest)
	}
	return append(atLines, others...)
}

func (n *Node) row() StepRow {
	row := StepRow{Label: kindLabels[n.Kind], Typical: n.Typical, Slowest: n.Slowest, Range: n.TypicalRange}
	if n.Frame != nil {
		for _, name := range n.Frame.Shorter() {
			row.Shorter = append(row.Shorter, row.Label+name)
		}
		row.Label, row.Position = row.Label+n.Frame.Short(), n.Frame.Position()
	} else if strings.HasSuffix(row.Label, " ") || row.Label == "" {
		row.Label = n.Kind
	}
	_, row.Call, _ = strings.Cut(n.Label, " ") // its first word is the protocol
	count := math.Round(n.TypicalCount)
	if count == 0 {
		count = math.Round(n.SlowestCount)
	}
	if count > 1 || (count == 1 && n.Kind == "call") {
		row.Count = units.Count(int64(count)) + " ×"
	}
	return row
}

// Tally says how many requests the route had.
func (h *Handler) Tally() string {
	what := "request"
	if h.Job {
		what = "job"
	} else if h.Stream {
		what = "stream"
	}
	return units.Plural(h.Count+h.Unfinished, what) + when(h.AtLeast, ", "+units.Count(h.Unfinished)+" unfinished")
}

// UnseenRow returns what only the load's clients saw, if that is a visible part of what they waited.
func (r *Requests) UnseenRow() (StepRow, bool) {
	u := r.Unseen
	if u == nil || (u.P50 <= max(r.P50/4, 1) && u.P99 <= max(r.P99/4, 1)) {
		return StepRow{}, false
	}
	return StepRow{Label: "seen only by the client", Typical: u.P50, Slowest: u.P99}, true
}

// TableTime writes milliseconds with a fixed unit, so that a column can be compared at a glance.
func TableTime(ms float64) string {
	switch {
	case ms >= 1000:
		return units.Number(ms) + " ms"
	case ms < 0.995:
		return fmt.Sprintf("%.2f ms", ms)
	}
	return fmt.Sprintf("%.1f ms", ms)
}
