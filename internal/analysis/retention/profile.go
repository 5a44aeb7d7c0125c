package retention

import (
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// Profile returns the tree of paths as a profile. Each step is a frame, and a root is outermost.
func (h *Heap) Profile() *profile.Profile {
	p := &profile.Profile{Kind: profile.Other, Default: 1, Types: []profile.SampleType{{Name: "held_objects", Unit: "count"}, {Name: "held_space", Unit: "bytes"}}}
	if h.Compared {
		p.Types = append(p.Types, profile.SampleType{Name: "grown_space", Unit: "bytes"})
	}
	indexes := map[stack.Frame]int32{}
	for i, node := range h.Tree {
		frame := stack.Frame{Function: h.Label(i)}
		if node.Declared.Line > 0 {
			frame.File, frame.Line = node.Declared.File, node.Declared.Line
		}
		if _, seen := indexes[frame]; !seen {
			indexes[frame] = int32(len(p.Frames))
			p.Frames = append(p.Frames, profile.Frame{Frame: frame})
		}
		sample := profile.Sample{Stack: []int32{indexes[frame]}, Values: []int64{node.Objects, node.Bytes, h.Gains[i]}[:len(p.Types)]}
		if node.Parent >= 0 {
			parent := p.Samples[node.Parent]
			sample.Stack = append(sample.Stack, parent.Stack...)
			for column, value := range sample.Values {
				parent.Values[column] -= value
			}
		}
		p.Samples = append(p.Samples, sample)
	}
	return p
}

// Label names a node of the tree apart from its path: by its declaration, or by its type.
func (h *Heap) Label(i int) string {
	switch node := h.Tree[i]; {
	case node.Step == inspection.Element && node.Parent >= 0:
		return h.Label(node.Parent) + "." + elementNames[node.Name]
	case (node.Step == inspection.Field || node.Step == inspection.Local) && node.Declared.Package != "":
		return NameOf(node.Declared).String()
	default:
		return node.Name
	}
}

// Tools take brackets in a function's name for type arguments.
var elementNames = map[string]string{"[]": "element", "[key]": "key", "[value]": "value"}
