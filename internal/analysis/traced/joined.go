package traced

import (
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// joined gives the goroutines, stacks and strings of separate generations one numbering.
type joined struct {
	Source // the present generation

	stacks    []stack.Stack
	strings   []string
	stackIDs  map[string]exectrace.StackID
	stringIDs map[string]exectrace.StringID
	alive     map[uint64]exectrace.Slot // as the generation began
	free      []exectrace.Slot
	unused    exectrace.Slot // this and all above it

	// By the present generation's own numbers; 0 where not yet looked up.
	slotOf   []exectrace.Slot
	stackOf  []exectrace.StackID
	stringOf []exectrace.StringID
}

func newJoined() *joined {
	return &joined{
		stacks: []stack.Stack{nil}, stackIDs: map[string]exectrace.StackID{},
		strings: []string{""}, stringIDs: map[string]exectrace.StringID{},
		alive: map[uint64]exectrace.Slot{},
	}
}

func (j *joined) Stack(id exectrace.StackID) stack.Stack { return j.stacks[id] }
func (j *joined) String(id exectrace.StringID) string    { return j.strings[id] }

func (j *joined) begin(generation Source, goroutines []sched.Goroutine) {
	j.Source, j.unused = generation, exectrace.Slot(max(len(goroutines), 1))
	j.free, j.slotOf, j.stackOf, j.stringOf = j.free[:0], j.slotOf[:0], j.stackOf[:0], j.stringOf[:0]
	clear(j.alive)
	for slot := exectrace.Slot(1); slot < j.unused; slot++ {
		if g := &goroutines[slot]; g.Live {
			j.alive[g.ID] = slot
		} else {
			j.free = append(j.free, slot)
		}
	}
}

// translate renumbers e. It reports false if e only introduces a goroutine that is known.
func (j *joined) translate(e *exectrace.Event) bool {
	if e.Kind == exectrace.GoStatus {
		if slot, known := j.alive[e.Value]; known {
			*cell(&j.slotOf, e.Target) = slot
			return false
		}
	}
	if e.Kind == exectrace.GoStatus || e.Kind == exectrace.GoCreate {
		*cell(&j.slotOf, e.Target) = j.newSlot()
	}
	e.G, e.Target = *cell(&j.slotOf, e.G), *cell(&j.slotOf, e.Target)
	e.Stack, e.TargetStack, e.Text = j.stackID(e.Stack), j.stackID(e.TargetStack), j.stringID(e.Text)
	if e.Kind == exectrace.GoDestroy && e.G != exectrace.NoGoroutine {
		j.free = append(j.free, e.G)
	}
	return true
}

func (j *joined) newSlot() (slot exectrace.Slot) {
	if last := len(j.free) - 1; last >= 0 {
		slot, j.free = j.free[last], j.free[:last]
		return slot
	}
	j.unused++
	return j.unused - 1
}

func (j *joined) stackID(own exectrace.StackID) exectrace.StackID {
	id := cell(&j.stackOf, own)
	if *id == 0 && own != 0 {
		frames := j.Source.Stack(own)
		*id = idFor(j.stackIDs, &j.stacks, frames.Key(), frames)
	}
	return *id
}

func (j *joined) stringID(own exectrace.StringID) exectrace.StringID {
	id := cell(&j.stringOf, own)
	if *id == 0 && own != 0 {
		text := j.Source.String(own)
		*id = idFor(j.stringIDs, &j.strings, text, text)
	}
	return *id
}

func idFor[ID ~uint32, T any](ids map[string]ID, values *[]T, key string, value T) ID {
	id, known := ids[key]
	if !known {
		id = ID(len(*values))
		ids[key], *values = id, append(*values, value)
	}
	return id
}

// cell returns the place of index in table, which it lengthens with zeros if need be.
func cell[T ~int32 | ~uint32](table *[]T, index T) *T {
	for int(index) >= len(*table) {
		*table = append(*table, 0)
	}
	return &(*table)[index]
}
