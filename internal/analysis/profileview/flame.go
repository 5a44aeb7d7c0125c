package profileview

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A Flame is the data of a flame graph: a table of functions, and stacks of
// indexes into it, so that a page can zoom, invert and search by itself.
type Flame struct {
	Totals
	// Differential says that stacks have a Base as well as a Value.
	Differential bool         `json:"differential,omitempty"`
	Frames       []FlameFrame `json:"frames"`
	Stacks       []FlameStack `json:"stacks"` // distinct, in the order of their functions' names
}

// A FlameFrame is one function.
type FlameFrame struct {
	Function string `json:"function"`
	Short    string `json:"short"`
	File     string `json:"file,omitempty"`
	Origin   Origin `json:"origin"`
	Module   string `json:"module,omitempty"` // of a dependency, where its path says
}

// An Origin says whose code a function is.
type Origin string

// The origins.
const (
	Own        Origin = "own"
	Dependency Origin = "dependency"
	Standard   Origin = "standard"
	Runtime    Origin = "runtime"
	Agent      Origin = "agent"
	Kernel     Origin = "kernel"
	Unknown    Origin = "unknown"
)

// A FlameStack is one stack and its value. Neither figure is negative: what a
// profile holds as a negative value is here a Base that has gone.
type FlameStack struct {
	Frames []int32 `json:"frames"` // outermost first
	Value  int64   `json:"value"`
	Base   int64   `json:"base,omitempty"`
	Cut    bool    `json:"cut,omitempty"` // the runtime dropped its outermost calls
}

// The roots that stand for what a profile does not hold.
const (
	CutRoot   = "(stack cut short)"
	EmptyRoot = "(no stack)"
)

// OriginOf returns whose code a frame is.
func OriginOf(frame stack.Frame) Origin { return describe(profile.Frame{Frame: frame}).Origin }

func describe(frame profile.Frame) FlameFrame {
	f := FlameFrame{Function: Name(frame), Short: frame.Short(), File: frame.File, Origin: Dependency, Module: frame.Module().Path}
	switch {
	case known.IsAgent(frame.Function):
		f.Origin = Agent
	case frame.File == stack.KernelFile:
		f.Origin = Kernel
	case frame.Runtime():
		f.Origin = Runtime
	case frame.Standard():
		f.Origin = Standard
	case frame.Package() == "":
		f.Origin, f.Short = Unknown, f.Function
	case frame.Own():
		f.Origin = Own
	}
	return f
}

// Flame returns the selection's stacks, merged by function.
func (s *Selection) Flame() Flame {
	b := newFlameBuilder(s.Totals, Name)
	b.flame.Differential = s.Shrunk > 0
	b.add(s, 1)
	return b.finish()
}

type flameBuilder struct {
	flame  Flame
	name   func(profile.Frame) string
	frames map[string]int32
	stacks map[string]int
}

func newFlameBuilder(totals Totals, name func(profile.Frame) string) *flameBuilder {
	return &flameBuilder{flame: Flame{Totals: totals, Frames: []FlameFrame{}, Stacks: []FlameStack{}}, name: name, frames: map[string]int32{}, stacks: map[string]int{}}
}

func (b *flameBuilder) frame(frame profile.Frame) int32 {
	name := b.name(frame)
	index, ok := b.frames[name]
	if !ok {
		index = int32(len(b.flame.Frames))
		b.frames[name] = index
		described := describe(frame)
		described.Function = name
		b.flame.Frames = append(b.flame.Frames, described)
	}
	return index
}

// add adds the selection's stacks, multiplied by scale.
func (b *flameBuilder) add(s *Selection, scale float64) {
	indexes := slices.Repeat([]int32{-1}, len(s.profile.Frames))
	isCut := cutTest(s.profile)
	var path []int32
	var key []byte
	for frames, value := range s.stacks {
		path, key = path[:0], key[:0]
		for _, frame := range slices.Backward(frames) {
			if indexes[frame] < 0 {
				indexes[frame] = b.frame(s.profile.Frames[frame])
			}
			path, key = append(path, indexes[frame]), binary.AppendUvarint(key, uint64(indexes[frame]))
		}
		if len(path) == 0 {
			path = append(path, b.frame(profile.Frame{Frame: stack.Frame{Function: EmptyRoot}}))
		}
		at, ok := b.stacks[string(key)]
		if !ok {
			at = len(b.flame.Stacks)
			b.stacks[string(key)] = at
			b.flame.Stacks = append(b.flame.Stacks, FlameStack{Frames: slices.Clone(path), Cut: isCut(frames)})
		}
		value = scaled(value, scale)
		b.flame.Stacks[at].Value += max(value, 0)
		b.flame.Stacks[at].Base += max(-value, 0)
	}
}

func (b *flameBuilder) finish() Flame {
	frames := b.flame.Frames
	slices.SortFunc(b.flame.Stacks, func(x, y FlameStack) int {
		if x.Cut != y.Cut {
			if x.Cut {
				return 1
			}
			return -1
		}
		return slices.CompareFunc(x.Frames, y.Frames, func(i, j int32) int {
			if i == j {
				return 0
			}
			return strings.Compare(frames[i].Function, frames[j].Function)
		})
	})
	return b.flame
}

// cutTest returns a test for stacks that hit the runtime's limit on depth.
// Profiles do not mark them. They are as deep as the limit, give or take the
// frames that are hidden or inlined, and start where no shallower stack does.
func cutTest(p *profile.Profile) func([]int32) bool {
	const slack = 6
	limits := []int{128}
	switch p.Kind {
	case profile.CPU:
		limits = []int{64}
	case profile.Heap, profile.Block, profile.Mutex:
		limits = []int{32, 128} // before Go 1.23, and since
	case profile.Other:
		limits = nil
	}
	deepest := 0
	for _, s := range p.Samples {
		deepest = max(deepest, len(s.Stack))
	}
	i := slices.IndexFunc(limits, func(limit int) bool { return deepest >= limit-slack && deepest <= limit+slack })
	if i < 0 {
		return func([]int32) bool { return false }
	}
	shallowest := limits[i] - slack
	roots := map[string]bool{"runtime.main": true, "runtime.goexit": true, "net/http.(*conn).serve": true, "testing.tRunner": true}
	for _, s := range p.Samples {
		if len(s.Stack) > 0 && len(s.Stack) < shallowest {
			roots[p.Frames[s.Stack[len(s.Stack)-1]].Function] = true
		}
	}
	return func(frames []int32) bool {
		return len(frames) >= shallowest && !roots[p.Frames[frames[len(frames)-1]].Function]
	}
}

// A Box is one rectangle of a flame graph.
type Box struct {
	Frame       FlameFrame
	Depth       int     // 0 for an outermost call
	Left, Width float64 // as shares of the whole graph
	Value, Base int64
}

// Change returns how far the box grew or shrank, from -1 (gone) to 1 (new).
func (b Box) Change() float64 {
	return float64(b.Value-b.Base) / float64(max(b.Value, b.Base, 1))
}

// Boxes lays the flame graph out, leaving out boxes narrower than minWidth of
// the whole. A stack is as wide as the larger of its figures, so what has gone stays in sight.
func (f Flame) Boxes(minWidth float64) []Box {
	var whole float64
	for _, s := range f.Stacks {
		whole += float64(max(s.Value, s.Base))
	}
	var boxes []Box
	// place lays out the stacks, which share their first calls frames.
	var place func(stacks []FlameStack, calls, depth int, left float64)
	place = func(stacks []FlameStack, calls, depth int, left float64) {
		for len(stacks) > 0 {
			first, box := stacks[0], Box{Depth: depth, Left: left}
			cut, ends := first.Cut && depth == 0, len(first.Frames) == calls
			n := 0
			for _, s := range stacks {
				if n > 0 && !cut && (ends || s.Cut != first.Cut || s.Frames[calls] != first.Frames[calls]) {
					break
				}
				box.Value, box.Base, box.Width = box.Value+s.Value, box.Base+s.Base, box.Width+float64(max(s.Value, s.Base))/whole
				n++
			}
			switch {
			case ends || !(box.Width >= minWidth) || depth >= maxFlameDepth:
			case cut:
				box.Frame = FlameFrame{Function: CutRoot, Short: CutRoot, Origin: Unknown}
				boxes = append(boxes, box)
				place(stacks[:n], calls, depth+1, left)
			default:
				box.Frame = f.Frames[first.Frames[calls]]
				boxes = append(boxes, box)
				place(stacks[:n], calls+1, depth+1, left)
			}
			stacks, left = stacks[n:], left+box.Width
		}
	}
	place(f.Stacks, 0, 0, 0)
	slices.SortStableFunc(boxes, func(a, b Box) int { return cmp.Compare(a.Depth, b.Depth) })
	return boxes
}

// maxFlameDepth is twice the deepest stack that the runtime can be set to record.
const maxFlameDepth = 2048
