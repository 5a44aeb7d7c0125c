package profiles

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

// A flame graph's measures, in pixels.
const (
	svgWidth    = 1200
	svgMargin   = 12
	svgHeader   = 62
	rowHeight   = 18
	letterWidth = 6.7
	narrowest   = 0.3
)

type swatch struct{ name, colour string }

// The colours stay distinct for readers who cannot tell red from green.
var (
	originOrder   = []profileview.Origin{profileview.Own, profileview.Dependency, profileview.Standard, profileview.Runtime, profileview.Kernel, profileview.Agent}
	originColours = map[profileview.Origin]swatch{
		profileview.Own:        {"your code", "#f6b44b"},
		profileview.Dependency: {"dependencies", "#dba6c8"},
		profileview.Standard:   {"standard library", "#93ccf0"},
		profileview.Runtime:    {"runtime", "#c3cad3"},
		profileview.Kernel:     {"kernel", "#8fd0b4"},
		profileview.Agent:      {"lagwhy's agent", "#b9b0e6"},
		profileview.Unknown:    {"", "#e3dfd3"},
	}
	grew, same, shrank = swatch{"grew", "#f08a3c"}, swatch{"unchanged", "#eceef1"}, swatch{"shrank", "#56a8e0"}
)

// FlameSVG writes a flame graph with its root at the top. It holds no script.
func FlameSVG(w io.Writer, title string, flame profileview.Flame) error {
	const inner = svgWidth - 2*svgMargin
	boxes, rows := flame.Boxes(narrowest/inner), 0
	for _, box := range boxes {
		rows = max(rows, box.Depth+1)
	}
	height := svgHeader + rows*rowHeight + svgMargin
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="ui-monospace,Menlo,Consolas,monospace" font-size="11" fill="#1c2330">`+"\n", svgWidth, height)
	fmt.Fprintf(out, "<title>%s</title>\n%s\n", escape(title), svgStyle)
	fmt.Fprintln(out, `<rect width="100%" height="100%" fill="#fff"/>`)
	fmt.Fprintf(out, `<text x="%d" y="24" font-size="14"><tspan font-weight="bold">%s</tspan><tspan dx="14">%s</tspan></text>`+"\n",
		svgMargin, escape(title), escape(Summary(flame.Totals)))
	legend(out, flame)
	for _, box := range boxes {
		x, y, width := svgMargin+box.Left*inner, svgHeader+box.Depth*rowHeight, box.Width*inner
		fmt.Fprintf(out, `<g><title>%s&#10;%s</title><rect x="%.1f" y="%d" width="%.1f" height="%d" rx="1.5" %s/>`,
			escape(box.Frame.Function), escape(boxFigures(flame, box)), x, y, max(width-0.7, narrowest), rowHeight-1, boxFill(flame, box))
		if letters := int((width - 6) / letterWidth); letters >= 3 {
			fmt.Fprintf(out, `<text x="%.1f" y="%d">%s</text>`, x+3, y+rowHeight-6, escape(fit(box.Frame, letters)))
		}
		fmt.Fprintln(out, "</g>")
	}
	fmt.Fprintln(out, "</svg>")
	return out.Flush()
}

// fit shortens a name to a box, giving up its package first.
func fit(frame profileview.FlameFrame, letters int) string {
	name := frame.Short
	if _, rest, ok := strings.Cut(name, "."); ok && terminal.Len(name) > letters && frame.Origin != profileview.Unknown {
		name = rest
	}
	return terminal.Truncate(name, letters)
}

func legend(out io.Writer, flame profileview.Flame) {
	swatches := []swatch{grew, same, shrank}
	if !flame.Differential {
		swatches = nil
		for _, origin := range originOrder {
			if slices.ContainsFunc(flame.Frames, func(f profileview.FlameFrame) bool { return f.Origin == origin }) {
				swatches = append(swatches, originColours[origin])
			}
		}
	}
	x := float64(svgMargin)
	for _, s := range swatches {
		fmt.Fprintf(out, `<rect x="%.0f" y="37" width="11" height="11" rx="2" fill="%s"/><text x="%.0f" y="47">%s</text>`+"\n", x, s.colour, x+16, s.name)
		x += 34 + letterWidth*float64(len(s.name))
	}
}

func boxFigures(flame profileview.Flame, box profileview.Box) string {
	if flame.Differential {
		return fmt.Sprintf("%s, from %s", Value(box.Value, flame.Unit), Value(box.Base, flame.Unit))
	}
	return fmt.Sprintf("%s, %s", Value(box.Value, flame.Unit), percent(flame.Share(box.Value)))
}

func boxFill(flame profileview.Flame, box profileview.Box) string {
	// Shades tell neighbouring packages apart.
	pkg, _, _ := strings.Cut(box.Frame.Short, ".")
	colour, opacity := originColours[box.Frame.Origin].colour, 1-0.1*float64(crc32.ChecksumIEEE([]byte(pkg))%4)
	if change := box.Change(); flame.Differential {
		colour, opacity = grew.colour, 0.2+0.8*math.Abs(change)
		if math.Abs(change) < 0.02 {
			colour, opacity = same.colour, 1
		} else if change < 0 {
			colour = shrank.colour
		}
	}
	return fmt.Sprintf(`fill="%s" fill-opacity="%.2f"`, colour, opacity)
}

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(terminal.Clean(text))) // a Builder does not fail
	return escaped.String()
}

const svgStyle = "<style>g:hover rect{stroke:#1c2330}</style>"

// IsFlameSVG reports whether FlameSVG wrote the file that starts with head.
func IsFlameSVG(head []byte) bool {
	return bytes.HasPrefix(head, []byte("<svg ")) && bytes.Contains(head, []byte(svgStyle))
}
