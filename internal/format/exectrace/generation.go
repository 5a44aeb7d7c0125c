package exectrace

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A generation holds the tables that one generation's events refer to.
type generation struct {
	layout
	tables  *tables
	strings []string   // by the generation's own ID
	texts   []StringID // of those strings that events have used
	stacks  []StackID
	samples []sample // in time order
	// marked has the stacks of the generations with a Mark, by their offsets. Reading those is most of a load.
	marked map[int64][]StackID

	frameAt map[uint64]FrameID // by PC
	frames  []FrameID
	buffer  []byte
}

type sample struct {
	time      int64
	goroutine uint64
	stack     uint64
	proc      int32
}

// load reads the layout and tables of the generation at offset.
func (g *generation) load(file *io.SectionReader, f format, offset int64) error {
	if err := g.scan(&window{file: file}, f, offset); err != nil {
		if d := asDamage(err); d != nil {
			d.bytes = file.Size() - offset
		}
		return err
	}
	clear(g.strings)
	clear(g.frameAt)
	var known bool
	g.stacks, known = g.marked[offset]
	g.strings, g.samples = g.strings[:0], g.samples[:0]
	for _, table := range []struct {
		first byte
		parse func(b batch, data []byte) bool
	}{{wireStrings, g.parseStrings}, {wireStacks, g.parseStacks}, {wireSamples, g.parseSamples}, {wireSync, g.parseClock}} {
		for _, b := range g.batches {
			if b.first != table.first || known && b.first == wireStacks {
				continue
			}
			var err error
			if g.buffer, err = b.read(file, g.buffer); err != nil {
				return err
			}
			if !table.parse(b, g.buffer) {
				return damaged("the table at byte %d is malformed", b.offset)
			}
		}
	}
	g.texts = append(g.texts[:0], make([]StringID, len(g.strings))...)
	slices.SortFunc(g.samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
	return nil
}

// plausible reports whether id can index a table. The runtime counts IDs up
// from 1, and skips one only when two threads add the same entry at once.
func (g *generation) plausible(id uint64) bool { return id < uint64(g.tableBytes/2+1024) }

func put[T any](table []T, id uint64, value T) []T {
	if missing := int(id) + 1 - len(table); missing > 0 {
		table = append(table, make([]T, missing)...)
	}
	table[id] = value
	return table
}

func (g *generation) parseStrings(b batch, data []byte) bool {
	text := string(data[:b.size])
	for i := 1; i < len(text); {
		var head [2]uint64
		kind := data[i]
		i = uvarints(data, i+1, head[:])
		id, size := head[0], head[1]
		if kind != wireString || !g.plausible(id) || i > len(text) || size > uint64(len(text)-i) {
			return false
		}
		g.strings = put(g.strings, id, text[i:i+int(size)])
		i += int(size)
	}
	return true
}

func (g *generation) parseStacks(b batch, data []byte) bool {
	for i := 1; i < int(b.size); {
		var head [2]uint64
		kind := data[i]
		i = uvarints(data, i+1, head[:])
		id, count := head[0], head[1]
		if kind != wireStack || !g.plausible(id) || i > int(b.size) {
			return false
		}
		g.frames = g.frames[:0]
		for range count {
			var f [4]uint64
			if i = uvarints(data, i, f[:]); i > int(b.size) {
				return false
			}
			frame, ok := g.frameAt[f[0]]
			if !ok {
				frame = g.tables.frameID(stack.Frame{Function: g.string(f[1]), File: g.string(f[2]), Line: lineNumber(f[3])})
				g.frameAt[f[0]] = frame
			}
			g.frames = append(g.frames, frame)
		}
		if id != 0 {
			g.stacks = put(g.stacks, id, g.tables.stackID(g.frames))
		}
	}
	return true
}

func (g *generation) parseSamples(b batch, data []byte) bool {
	for i := 1; i < int(b.size); {
		var s [5]uint64
		kind := data[i]
		i = uvarints(data, i+1, s[:])
		at := g.rate.nanoseconds(s[0])
		if kind != wireSample || i > int(b.size) || uint64(at) > maxTime {
			return false
		}
		g.samples = append(g.samples, sample{time: at, proc: procOrNone(s[2]), goroutine: s[3], stack: s[4]})
	}
	return true
}

func (g *generation) parseClock(b batch, data []byte) bool {
	for i := 1; i < int(b.size); {
		var c [4]uint64
		switch data[i] {
		case wireFrequency:
			_, i = uvarint(data, i+1)
		case wireClock:
			i = uvarints(data, i+1, c[:])
			g.tables.addClock(clock{g.rate.nanoseconds(b.ticks + c[0]), time.Unix(int64(c[2]), int64(c[3]))})
		default:
			return false
		}
	}
	return true
}

func (g *generation) string(id uint64) string {
	if id >= uint64(len(g.strings)) {
		return ""
	}
	return g.strings[id]
}

func (g *generation) text(id uint64) StringID {
	if id >= uint64(len(g.texts)) {
		return 0
	}
	if g.texts[id] == 0 {
		g.texts[id] = g.tables.stringID(g.strings[id])
	}
	return g.texts[id]
}

func (g *generation) stack(id uint64) StackID {
	if id >= uint64(len(g.stacks)) {
		return 0
	}
	return g.stacks[id]
}
