package exectrace

import (
	"encoding/binary"
	"iter"
	"sort"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// maxFrames bounds the frames kept over all distinct stacks. In a stack.Stack,
// a frame takes ten times the memory that it takes in the file.
const maxFrames = 4 << 20

// A FrameID stands for one frame, in whichever stacks it is.
type FrameID uint32

// stackTable keeps stacks in a byte or two a frame, since most readers look into few of them.
type stackTable struct {
	frames []stack.Frame
	stacks []string // of FrameIDs as varints, innermost first
}

func (t *stackTable) ids(id StackID) iter.Seq[FrameID] {
	return func(yield func(FrameID) bool) {
		var frame FrameID
		shift := 0
		for _, b := range []byte(t.stacks[id]) {
			if frame |= FrameID(b&0x7f) << shift; b >= 0x80 {
				shift += 7
				continue
			}
			if !yield(frame) {
				return
			}
			frame, shift = 0, 0
		}
	}
}

func (t *stackTable) depth(id StackID) (n int) {
	for range t.ids(id) {
		n++
	}
	return n
}

func (t *stackTable) stack(id StackID) stack.Stack {
	if id == 0 {
		return nil
	}
	s := make(stack.Stack, 0, t.depth(id))
	for frame := range t.ids(id) {
		s = append(s, t.frames[frame])
	}
	return s
}

// tables holds what events refer to, under IDs that last for the whole trace.
type tables struct {
	stackTable
	strings   []string
	stringIDs map[string]StringID
	frameIDs  map[stack.Frame]FrameID
	stackIDs  map[string]StackID
	key       []byte
	kept      int  // frames in stacks
	overflow  bool // some stacks were dropped

	clocks   []clock
	messages []string // of the current batch's Log events, by their Parent
}

// A clock ties a time of the trace to the wall clock.
type clock struct {
	trace int64
	wall  time.Time
}

func newTables() *tables {
	return &tables{
		strings:    []string{""},
		stringIDs:  map[string]StringID{"": 0},
		frameIDs:   map[stack.Frame]FrameID{},
		stackTable: stackTable{stacks: []string{""}},
		stackIDs:   map[string]StackID{"": 0},
	}
}

func (t *tables) stringID(s string) StringID {
	id, ok := t.stringIDs[s]
	if !ok {
		id, s = StringID(len(t.strings)), strings.Clone(s)
		t.strings = append(t.strings, s)
		t.stringIDs[s] = id
	}
	return id
}

func (t *tables) frameID(f stack.Frame) FrameID {
	id, ok := t.frameIDs[f]
	if !ok && !t.overflow {
		f.Function = t.strings[t.stringID(f.Function)]
		f.File = t.strings[t.stringID(f.File)]
		id = FrameID(len(t.frames))
		t.frames = append(t.frames, f)
		t.frameIDs[f] = id
	}
	return id
}

func (t *tables) stackID(frames []FrameID) StackID {
	t.key = t.key[:0]
	for _, f := range frames {
		t.key = binary.AppendUvarint(t.key, uint64(f))
	}
	if id, ok := t.stackIDs[string(t.key)]; ok {
		return id
	}
	if len(frames) == 1 && !t.overflow && t.frames[frames[0]] == (stack.Frame{}) {
		return 0 // the runtime found nothing to unwind
	}
	if t.kept += len(frames); t.kept > maxFrames {
		t.overflow = true
		return 0
	}
	id, packed := StackID(len(t.stacks)), string(t.key)
	t.stacks, t.stackIDs[packed] = append(t.stacks, packed), id
	return id
}

// message keeps a Log event's message until the next batch. Messages are not
// given IDs, because a program may never log the same one twice.
func (t *tables) message(s string) uint64 {
	t.messages = append(t.messages, s)
	return uint64(len(t.messages) - 1)
}

func (t *tables) addClock(c clock) {
	if n := len(t.clocks); n == 0 || c.trace > t.clocks[n-1].trace {
		t.clocks = append(t.clocks, c)
	}
}

func (t *tables) wallClock(at int64) (time.Time, bool) {
	if len(t.clocks) == 0 {
		return time.Time{}, false
	}
	after := sort.Search(len(t.clocks), func(i int) bool { return t.clocks[i].trace > at })
	c := t.clocks[max(after-1, 0)]
	return c.wall.Add(time.Duration(at - c.trace)), true
}
