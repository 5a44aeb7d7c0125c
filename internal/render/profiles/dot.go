package profiles

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

// Graphviz reads entities and backslash codes even inside a quoted string.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// maxDOTText keeps a string within what Graphviz accepts.
const maxDOTText = 500

// quote returns lines as one DOT string.
func quote(lines ...string) string {
	for i, line := range lines {
		lines[i] = dotEscapes.Replace(terminal.Truncate(terminal.Clean(line), maxDOTText))
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}

// IsDOT reports whether DOT wrote the file that starts with head.
func IsDOT(head []byte) bool {
	return bytes.HasPrefix(head, []byte(dotStart)) && bytes.Contains(head, []byte(dotStyle))
}

const (
	dotStart = "digraph calls {\n\tgraph [label="
	dotStyle = "\tnode [shape=box style=\"filled,rounded\" fontname=Helvetica]\n\tedge [fontname=Helvetica fontsize=10 color=\"#5b6575\"]"
)

// DOT writes a call graph for Graphviz.
func DOT(w io.Writer, title string, graph profileview.Graph) error {
	out := bufio.NewWriter(w)
	caption := []string{title, Summary(graph.Totals)}
	if graph.Dropped > 0 {
		caption = append(caption, "not shown: "+units.Plural(graph.Dropped, "cheaper function"))
	}
	fmt.Fprintf(out, dotStart+"%s labelloc=t fontname=Helvetica]\n", quote(caption...))
	fmt.Fprintln(out, dotStyle)
	figure := func(name string, value int64) string {
		return fmt.Sprintf("%s %s (%s)", name, Value(value, graph.Unit), percent(graph.Share(value)))
	}
	for i, node := range graph.Nodes {
		fmt.Fprintf(out, "\tn%d [label=%s tooltip=%s fontsize=%.0f fillcolor=%q]\n", i,
			quote(node.Short, figure("flat", node.Flat), figure("cum", node.Cum)), quote(node.Function),
			11+18*math.Sqrt(math.Abs(graph.Share(node.Flat))), originColours[node.Origin].colour)
	}
	for _, edge := range graph.Edges {
		share, style := math.Abs(graph.Share(edge.Value)), "solid"
		if edge.Indirect {
			style = "dashed"
		}
		fmt.Fprintf(out, "\tn%d -> n%d [label=%s penwidth=%.1f weight=%.0f style=%s]\n",
			edge.From, edge.To, quote(" "+Value(edge.Value, graph.Unit)), 1+5*share, 1+99*share, style)
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}
