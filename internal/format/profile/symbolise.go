package profile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/executable"
)

// NeedsBinary reports whether the profile has addresses in the program itself and no names for most of them.
func (p *Profile) NeedsBinary() bool {
	named, unnamed := 0, 0
	for _, frame := range p.Frames {
		switch {
		case frame.Function != "":
			named++
		case p.inProgram(frame):
			unnamed++
		}
	}
	return unnamed > named
}

// inProgram reports whether the frame has an address that may be in the main binary.
func (p *Profile) inProgram(frame Frame) bool {
	// The runtime records an empty stack as the address before 0.
	if frame.Address == 0 || frame.Address == ^uint64(0) {
		return false
	}
	if frame.Mapping == 0 {
		return true
	}
	file := path.Base(p.Mappings[frame.Mapping-1].File)
	return !strings.HasPrefix(file, "[") && !strings.HasSuffix(file, ".so") && !strings.Contains(file, ".so.") && !strings.HasSuffix(file, ".dll")
}

// AddressIn returns the frame's address as binary has it, or false if the frame is in a library.
func (p *Profile) AddressIn(binary *executable.File, frame Frame) (uint64, bool) {
	if !p.inProgram(frame) {
		return 0, false
	}
	var m Mapping
	if frame.Mapping > 0 {
		m = p.Mappings[frame.Mapping-1]
	}
	return binary.Address(frame.Address, m.Start, m.Offset), true
}

// CheckBinary returns an error if binary is not the build that was profiled,
// going by its build ID, or else by the lines at the profile's addresses.
func (p *Profile) CheckBinary(binary *executable.File) error {
	agree, differ := 0, 0
	for i, frame := range p.Frames {
		address, ok := p.AddressIn(binary, frame)
		if !ok || i > 0 && p.Frames[i-1].Inlined {
			continue
		}
		if frame.Mapping > 0 {
			if id := p.Mappings[frame.Mapping-1].BuildID; id != "" && binary.BuildID != "" {
				if id != binary.BuildID {
					return fmt.Errorf("%s is not the build that was profiled (its build ID is %.12s, not %.12s): name that build with --binary", binary.Path, binary.BuildID, id)
				}
				continue
			}
		}
		if line, ok := binary.LineAt(address); ok && (frame.Line == 0 || frame.Line == line) {
			agree++
		} else {
			differ++
		}
	}
	// A few addresses may be in C code, or stand for the runtime's own markers.
	if differ > agree/4 {
		return fmt.Errorf("%s is not the build that was profiled (%d of %d addresses do not fit it): name that build with --binary", binary.Path, differ, agree+differ)
	}
	return nil
}

// Symbolise names the frames that have only an address, from the binary at
// path. It changes p, and leaves one that has its names as it is.
func (p *Profile) Symbolise(path string) error {
	if !slices.ContainsFunc(p.Frames, p.unnamed) {
		return nil
	}
	binary, err := executable.Open(path)
	if err != nil {
		return err
	}
	defer binary.Close()
	return p.SymboliseFrom(binary)
}

func (p *Profile) unnamed(frame Frame) bool { return frame.Function == "" && p.inProgram(frame) }

// SymboliseFrom is Symbolise with a binary that is already open.
func (p *Profile) SymboliseFrom(binary *executable.File) error {
	if !slices.ContainsFunc(p.Frames, p.unnamed) {
		return nil
	}
	if err := p.CheckBinary(binary); err != nil {
		return err
	}
	var frames []Frame
	starts := make([]int32, 0, len(p.Frames)+1)
	for _, frame := range p.Frames {
		starts = append(starts, int32(len(frames)))
		frames = append(frames, p.expand(frame, binary)...)
	}
	starts = append(starts, int32(len(frames)))
	for i, s := range p.Samples {
		expanded := make([]int32, 0, len(s.Stack))
		var inlinedInto []Frame
		for _, old := range s.Stack {
			// The runtime's own stacks have an extra address for each call that was inlined.
			calls := frames[starts[old]:starts[old+1]]
			repeated := slices.EqualFunc(calls, inlinedInto, func(a, b Frame) bool { return a.Frame == b.Frame })
			if inlinedInto = calls[1:]; repeated {
				continue
			}
			for frame := starts[old]; frame < starts[old+1]; frame++ {
				expanded = append(expanded, frame)
			}
		}
		p.Samples[i].Stack = expanded
	}
	p.Frames = frames
	if p.Ambiguous {
		p.Kind, p.Ambiguous = p.contentionKind()
	}
	if !binary.KnowsInlining() {
		p.Warnings = append(p.Warnings, binary.Path+" is stripped, so inlined functions are counted as their callers")
	}
	return nil
}

// expand returns the named frames that stand for one frame.
func (p *Profile) expand(frame Frame, binary *executable.File) []Frame {
	if !p.unnamed(frame) {
		return []Frame{frame}
	}
	address, _ := p.AddressIn(binary, frame)
	calls := binary.Calls(address)
	if len(calls) == 0 {
		return []Frame{frame}
	}
	frames := make([]Frame, len(calls))
	for i, call := range calls {
		frames[i] = Frame{Frame: call, Address: frame.Address, Mapping: frame.Mapping, Inlined: i < len(calls)-1}
	}
	return frames
}
