package report

// A TreeRow is one line of a route's whole call tree, worded as its row among the Steps is.
type TreeRow struct {
	Depth int    `json:"depth"`
	Kind  string `json:"kind,omitempty"` // empty for a caller
	Frame *Frame `json:"frame,omitempty"`
	// Through is the callers between the row above and this one that do nothing else, outermost first.
	Through []Frame `json:"through,omitempty"`
	StepWords

	Typical      string  `json:"typical"`
	Slowest      string  `json:"slowest"`
	TypicalShare float64 `json:"typical_share"`
	SlowestShare float64 `json:"slowest_share"`
}

// StepWords say what a step is.
type StepWords struct {
	Label    string `json:"label"`
	Position string `json:"position,omitempty"`
	Call     string `json:"call,omitempty"`
	Count    string `json:"count,omitempty"`
}

// Words returns the words of a node's row.
func (n *Node) Words() StepWords {
	if n.Kind == "" {
		return StepWords{Label: n.Frame.Short(), Position: n.Frame.Position()}
	}
	row := n.row()
	return StepWords{row.Label, row.Position, row.Call, row.Count}
}

// SlowestText writes a time of the route's slowest requests, which is a lower bound if most had not ended.
func (h *Handler) SlowestText(ms float64) string { return when(h.AtLeast, "≥ ") + TableTime(ms) }

// TreeRows returns the route's call tree from the top down. Under each caller, what is too small to see is one row.
func (h *Handler) TreeRows() []TreeRow {
	const visible = 0.01
	measure := func(n *Node, depth int) TreeRow {
		return TreeRow{
			Depth: depth, Typical: StepRow{Typical: n.Typical, Range: n.TypicalRange}.TypicalText(), Slowest: h.SlowestText(n.Slowest),
			TypicalShare: n.Typical / max(h.Tree.Typical, 1e-9), SlowestShare: n.Slowest / max(h.Tree.Slowest, 1e-9),
		}
	}
	shows := func(row TreeRow) bool { return max(row.TypicalShare, row.SlowestShare) >= visible }
	var rows []TreeRow
	var add func(parent *Node, depth int)
	add = func(parent *Node, depth int) {
		var rest Node
		before := len(rows)
		for _, atLine := range []bool{true, false} {
			for i := range parent.Children {
				n := &parent.Children[i]
				if atLine != (n.Frame != nil && n.Kind != "running") {
					continue
				}
				row := measure(n, depth)
				if !shows(row) {
					rest.Typical, rest.Slowest = rest.Typical+n.Typical, rest.Slowest+n.Slowest
					continue
				}
				// The route's own function keeps its row, and so does each step's caller, which is where a loop would be.
				for depth > 0 && len(n.Children) == 1 && n.Children[0].Kind == "" {
					row.Through, n = append(row.Through, *n.Frame), &n.Children[0]
				}
				row.Kind, row.Frame, row.StepWords = n.Kind, n.Frame, n.Words()
				rows = append(rows, row)
				add(n, depth+1)
			}
		}
		if row := measure(&rest, depth); shows(row) && len(rows) > before {
			row.Label = "all else"
			rows = append(rows, row)
		}
	}
	add(&h.Tree, 0)
	return rows
}
