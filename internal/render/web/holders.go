package web

import (
	"errors"
	"net/url"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/analysis/retention"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/code/syntax"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// A holdersAnswer is the tree of paths as a flame graph. Frame i is step i.
type holdersAnswer struct {
	Frames   []profileview.FlameFrame `json:"frames"`
	Stacks   []profileview.FlameStack `json:"stacks"`
	Steps    []holderStep             `json:"steps"`
	Sentence string                   `json:"sentence"` // how they add up
}

// A holderStep is a node of the tree, with all that is under it.
type holderStep struct {
	Path     string `json:"path"`
	Type     string `json:"type,omitempty"`
	Bytes    int64  `json:"bytes"`
	Objects  int64  `json:"objects"`
	Growth   int64  `json:"growth"`
	Holder   string `json:"holder,omitempty"` // the path of the nearest, at it or above
	Declared *frame `json:"declared,omitempty"`
}

func (e *Explorer) holders(url.Values) (answer holdersAnswer, err error) {
	heap := e.Evidence.Holders
	if heap == nil {
		return answer, errors.New("the evidence holds no inspection")
	}
	// A narrower step could not be drawn, nor be worth parsing a package for.
	const narrowest, worthSource = 5000, 200
	answer.Sentence = e.Report.Memory.Held.Sentence()
	index, rest := map[int]int{}, profileview.FlameStack{Frames: []int32{}, Value: heap.Reachable, Base: heap.Reachable - heap.Gain}
	for i, node := range heap.Tree {
		if node.Bytes < heap.Reachable/narrowest {
			continue
		}
		step := holderStep{Path: heap.Path(i), Type: node.Type, Bytes: node.Bytes, Objects: node.Objects, Growth: heap.Gains[i]}
		own := profileview.FlameStack{Frames: []int32{int32(len(answer.Steps))}, Value: node.Bytes, Base: node.Bytes - step.Growth}
		origin := stack.Frame{Function: heap.Label(i), File: retention.NameOf(node.Declared).File}
		drawn := profileview.FlameFrame{Function: step.Path, Short: origin.Short(), Origin: profileview.OriginOf(origin)}
		if parent, found := index[node.Parent]; !found {
			rest.Value, rest.Base = rest.Value-own.Value, max(rest.Base-own.Base, 0)
		} else {
			above := &answer.Stacks[parent]
			above.Value, above.Base = above.Value-own.Value, max(above.Base-own.Base, 0)
			own.Frames, step.Holder = slices.Concat(above.Frames, own.Frames), answer.Steps[parent].Holder
			if node.Step == inspection.Element || node.Step == inspection.Dynamic {
				step.Declared, drawn.Short, drawn.Origin = answer.Steps[parent].Declared, node.Name, answer.Frames[parent].Origin
			}
		}
		if at := slices.IndexFunc(heap.Holders, func(h retention.Holder) bool { return h.Node == i }); at >= 0 {
			step.Holder = heap.Holders[at].Path
		}
		if node.Bytes >= heap.Reachable/worthSource {
			if declared, found := syntax.Declared(e.Evidence.Source, retention.NameOf(node.Declared)); found {
				step.Declared = new(newFrame(declared))
				step.Declared.Source = e.Evidence.Line(declared)
			}
		}
		index[i] = len(answer.Steps)
		answer.Frames, answer.Stacks, answer.Steps = append(answer.Frames, drawn), append(answer.Stacks, own), append(answer.Steps, step)
	}
	if answer.Stacks = append(answer.Stacks, rest); !heap.Compared {
		for i := range answer.Stacks {
			answer.Stacks[i].Base = 0
		}
	}
	return answer, nil
}
