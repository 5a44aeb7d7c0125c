package exectrace

import (
	"encoding/binary"
	"sort"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// maxFrames bounds the frames kept over all distinct stacks. A frame takes ten
// times the memory that it takes in the file.
const maxFrames = 4 << 20

type frameID uint32

// tables holds what events refer to, under IDs that last for the whole trace.
type tables struct {
	strings   []string
	stringIDs map[string]StringID
	frames    []stack.Frame
	frameIDs  map[stack.Frame]frameID
	stacks    []stack.Stack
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
		strings:   []string{""},
		stringIDs: map[string]StringID{"": 0},
		frameIDs:  map[stack.Frame]frameID{},
		stacks:    []stack.Stack{nil},
		stackIDs:  map[string]StackID{"": 0},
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

func (t *tables) frameID(f stack.Frame) frameID {
	id, ok := t.frameIDs[f]
	if !ok && !t.overflow {
		f.Function = t.strings[t.stringID(f.Function)]
		f.File = t.strings[t.stringID(f.File)]
		id = frameID(len(t.frames))
		t.frames = append(t.frames, f)
		t.frameIDs[f] = id
	}
	return id
}

func (t *tables) stackID(frames []frameID) StackID {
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
	s := make(stack.Stack, len(frames))
	for i, f := range frames {
		s[i] = t.frames[f]
	}
	id := StackID(len(t.stacks))
	t.stacks = append(t.stacks, s)
	t.stackIDs[string(t.key)] = id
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
