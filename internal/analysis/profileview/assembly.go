package profileview

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/lagwhy/lagwhy/internal/code/executable"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A Routine is one function's machine code, with the cost of each instruction.
type Routine struct {
	Function string `json:"function"`
	Cost
	Blocks []Block `json:"blocks"`
}

// A Block is consecutive instructions that come from one line of source.
type Block struct {
	File         string        `json:"file,omitempty"`
	Line         int           `json:"line,omitempty"`
	Inlined      string        `json:"inlined,omitempty"` // the function that the line is in, if not the routine
	Text         string        `json:"text,omitempty"`
	Instructions []Instruction `json:"instructions"`
}

// An Instruction is one machine instruction. Its cumulative cost includes what it calls.
type Instruction struct {
	Address uint64 `json:"address"`
	Text    string `json:"text"`
	Cost
}

// Routines returns the machine code of each chosen function with a cost,
// and of those that such a function was inlined into, the costliest first.
func (s *Selection) Routines(chosen FrameSet, binary *executable.File, finder *source.Finder) ([]Routine, error) {
	p := s.profile
	if err := p.CheckBinary(binary); err != nil {
		return nil, err
	}
	sampled := s.sampled()
	addresses := make([]uint64, len(p.Frames))
	var functions []executable.Function
	for i, frame := range p.Frames {
		finder.Expect(frame.Frame, frame.StartLine)
		addresses[i], _ = p.AddressIn(binary, frame)
		function, ok := binary.FunctionAt(addresses[i])
		if ok && sampled[i] && chosen[i] && !slices.Contains(functions, function) {
			functions = append(functions, function)
		}
	}
	slices.SortFunc(functions, func(a, b executable.Function) int { return cmp.Compare(a.Entry, b.Entry) })

	var code []executable.Instruction // of all the functions, by address
	var owners []int32
	for i, function := range functions {
		instructions, err := binary.Disassemble(function)
		if err != nil {
			return nil, err
		}
		code, owners = append(code, instructions...), append(owners, slices.Repeat([]int32{int32(i)}, len(instructions))...)
	}
	instructionOf, routineOf := slices.Repeat([]int32{-1}, len(p.Frames)), slices.Repeat([]int32{-1}, len(p.Frames))
	for i, address := range addresses {
		// A caller's address lies inside its call instruction.
		if at := sort.Search(len(code), func(j int) bool { return code[j].Address > address }) - 1; at >= 0 && address < code[at].Address+uint64(code[at].Size) {
			instructionOf[i], routineOf[i] = int32(at), owners[at]
		}
	}
	routines := []Routine{}
	for i, cost := range s.costs(routineOf, len(functions)) {
		routines = append(routines, Routine{Function: functions[i].Name, Cost: cost})
	}
	for i, cost := range s.costs(instructionOf, len(code)) {
		routines[owners[i]].add(Instruction{code[i].Address, code[i].Text, cost}, binary.Calls(code[i].Address), finder)
	}
	SortRoutines(routines)
	return routines, nil
}

// SortRoutines puts the costliest first.
func SortRoutines(routines []Routine) {
	slices.SortStableFunc(routines, func(a, b Routine) int { return cmp.Compare(abs(b.Cum), abs(a.Cum)) })
}

// ByBinary yields each mapping in which a chosen function has a
// cost, with a copy of the selection in which only that mapping's frames have addresses.
func (s *Selection) ByBinary(chosen FrameSet) iter.Seq2[profile.Mapping, *Selection] {
	return func(yield func(profile.Mapping, *Selection) bool) {
		wanted := map[int]bool{}
		for i, sampled := range s.sampled() {
			if frame := s.profile.Frames[i]; sampled && frame.Mapping > 0 && chosen[i] {
				wanted[frame.Mapping] = true
			}
		}
		for _, mapping := range slices.Sorted(maps.Keys(wanted)) {
			p := *s.profile
			p.Frames = slices.Clone(p.Frames)
			for i := range p.Frames {
				if p.Frames[i].Mapping != mapping {
					p.Frames[i].Address = 0
				}
			}
			if !yield(p.Mappings[mapping-1], &Selection{Totals: s.Totals, profile: &p, column: s.column, samples: s.samples}) {
				return
			}
		}
	}
}

// sampled returns the frames that have a cost.
func (s *Selection) sampled() FrameSet {
	sampled := make(FrameSet, len(s.profile.Frames))
	for frames := range s.stacks {
		for _, frame := range frames {
			sampled[frame] = true
		}
	}
	return sampled
}

// add appends an instruction, in a new block if it comes from another line than the last.
func (r *Routine) add(instruction Instruction, calls stack.Stack, finder *source.Finder) {
	var frame stack.Frame
	if len(calls) > 0 {
		frame = calls[0]
	}
	if n := len(r.Blocks); n == 0 || r.Blocks[n-1].File != frame.File || r.Blocks[n-1].Line != frame.Line {
		block := Block{File: frame.File, Line: frame.Line}
		block.Text, _ = finder.Line(frame)
		if len(calls) > 1 {
			block.Inlined = frame.Function
		}
		r.Blocks = append(r.Blocks, block)
	}
	last := &r.Blocks[len(r.Blocks)-1]
	last.Instructions = append(last.Instructions, instruction)
}
