package goroutines

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/program"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// Stacks adds stacks to an inspection, each once.
type Stacks struct {
	s      *snapshot.Snapshot
	in     *inspection.Inspection
	frames map[inspection.Frame]int
	stacks map[string]int // by their frames' indexes
	bySite map[*program.Call]int
	key    []byte
	buffer []int
}

// NewStacks returns one that adds to in.
func NewStacks(s *snapshot.Snapshot, in *inspection.Inspection) *Stacks {
	return &Stacks{s: s, in: in, frames: map[inspection.Frame]int{}, stacks: map[string]int{}, bySite: map[*program.Call]int{}}
}

// OfBucket adds the stack that allocated a bucket's samples, and returns its index.
func (st *Stacks) OfBucket(bucket int) int {
	var frames []int
	for _, site := range st.s.Allocator(st.s.Buckets[bucket]) {
		frames = append(frames, st.frame(&site.Calls[0]))
	}
	return st.add(frames)
}

// ofGoroutine adds a goroutine's stack, and returns its index and how many frames it lacks.
func (st *Stacks) ofGoroutine(g *snapshot.Goroutine) (index, elided int) {
	const kept = inspection.Innermost + inspection.Outermost
	frames := st.buffer[:0]
	drop := func() {
		elided += len(frames) - kept
		frames = slices.Delete(frames, inspection.Innermost, len(frames)-inspection.Outermost)
	}
	for _, call := range shown(st.s, g) {
		if frames = append(frames, st.frame(call)); len(frames) == 100*kept {
			drop()
		}
	}
	if len(frames) > kept {
		drop()
	}
	st.buffer = frames
	return st.add(frames), elided
}

// shown yields the calls that make up a goroutine's stack, each with the frame that it is in.
func shown(s *snapshot.Snapshot, g *snapshot.Goroutine) iter.Seq2[snapshot.Frame, *program.Call] {
	return func(yield func(snapshot.Frame, *program.Call) bool) {
		callee := ""
		for frame := range s.Frames(g) {
			for i := range frame.Calls {
				call := &frame.Calls[i]
				// A wrapper matters only if it is all there is, or is what panicked.
				hidden := call.Function == "runtime.goexit" && callee != "" ||
					call.Wrapper && callee != "" && callee != "runtime.gopanic" && callee != "runtime.sigpanic" && callee != "runtime.panicwrap"
				if callee = call.Function; !hidden && !yield(frame, call) {
					return
				}
			}
		}
	}
}

func (st *Stacks) frame(call *program.Call) int {
	index, known := st.bySite[call]
	if known {
		return index
	}
	frame := inspection.Frame(call.Frame)
	if index, known = st.frames[frame]; !known {
		index = len(st.in.Frames)
		st.frames[frame], st.in.Frames = index, append(st.in.Frames, frame)
	}
	st.bySite[call] = index
	return index
}

func (st *Stacks) add(frames []int) int {
	st.key = st.key[:0]
	for _, frame := range frames {
		st.key = binary.AppendUvarint(st.key, uint64(frame))
	}
	index, known := st.stacks[string(st.key)]
	if !known {
		index = len(st.in.Stacks)
		st.stacks[string(st.key)], st.in.Stacks = index, append(st.in.Stacks, append([]int{}, frames...))
	}
	return index
}
