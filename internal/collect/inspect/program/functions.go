package program

import (
	"bytes"
	"encoding/binary"
	"sort"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var le = binary.LittleEndian

// TableMagic begins the function table of Go 1.20 and later, and stands for the format that is read here.
const TableMagic = 0xfffffff1

// The fields of a function's record, and its tables.
const (
	nameAt, argsAt, spAt, fileAt, lineAt, tableCountAt, unitAt, startLineAt = 4, 8, 16, 20, 24, 28, 32, 36
	idAt, flagsAt, dataCountAt, recordSize                                  = 40, 41, 43, 44

	stackMapTable, inlineTable                          = 1, 2
	argumentMaps, localMaps, stackObjects, inlinedCalls = 0, 1, 2, 3
	argumentList                                        = 5

	flagTopFrame, flagAssembly = 1, 4
)

// A Table is the runtime's table of functions, which every Go binary has. Its addresses are those of the running program.
type Table struct {
	Text    uint64 // the address of the first function
	Quantum uint64 // the size of the smallest instruction
	// The parts of the table, as the runtime's moduledata lists them.
	Names, Units, Files, Values, Records, Index []byte
	// Data holds stack maps and trees of inlined calls.
	Data []byte

	wrapper uint8
}

// A Func is one function's record.
type Func struct {
	Entry  uint64
	table  *Table
	record []byte
}

// Len returns the number of functions.
func (t *Table) Len() int { return max(len(t.Index)/8-1, 0) }

// Func returns the ith function, by address.
func (t *Table) Func(i int) Func {
	return Func{t.entry(i), t, t.Records[le.Uint32(t.Index[8*i+4:]):]}
}

func (t *Table) entry(i int) uint64 { return t.Text + uint64(le.Uint32(t.Index[8*i:])) }

// Find returns the function that holds pc.
func (t *Table) Find(pc uint64) (Func, bool) {
	if pc < t.Text || pc >= t.entry(t.Len()) {
		return Func{}, false
	}
	return t.Func(max(sort.Search(t.Len(), func(i int) bool { return t.entry(i) > pc })-1, 0)), true
}

// isWrapper reports whether id marks code that the compiler made up. Its number changes, but is always the highest.
func (t *Table) isWrapper(id uint8) bool {
	if t.wrapper == 0 {
		for i := range t.Len() {
			t.wrapper = max(t.wrapper, t.Func(i).record[idAt])
		}
	}
	return id == t.wrapper
}

func text(table []byte, offset uint32) string {
	name, _, _ := bytes.Cut(from(table, int64(offset)), []byte{0})
	return string(name)
}

func (f Func) field(offset int) uint32 { return le.Uint32(f.record[offset:]) }

// Name returns the function's full name.
func (f Func) Name() string { return text(f.table.Names, f.field(nameAt)) }

// Declared returns the function with the file and line at which it begins.
func (f Func) Declared() stack.Frame {
	return stack.Frame{Function: stack.Identity(f.Name()), File: f.file(f.Entry), Line: int(f.field(startLineAt))}
}

// ArgumentBytes returns the size of the arguments in the caller's frame. It is negative for reflect's stubs, which have any.
func (f Func) ArgumentBytes() int64 { return int64(int32(f.field(argsAt))) }

// FirstArgument returns the offset of the first among the arguments, if it is one word. Tracebacks print from the same list.
func (f Func) FirstArgument() (offset uint64, ok bool) {
	const firstOperator = 0xf0
	if list := f.data(argumentList); len(list) >= 2 && list[0] < firstOperator && list[1] == 8 {
		return uint64(list[0]), true
	}
	return 0, false
}

// Outermost reports whether the function is where a stack begins.
func (f Func) Outermost() bool { return f.record[flagsAt]&flagTopFrame != 0 }

// Assembly reports whether the function was written in assembly.
func (f Func) Assembly() bool { return f.record[flagsAt]&flagAssembly != 0 }

// FrameSize returns how far the function has moved the stack pointer at pc, or -1 if that is not known.
func (f Func) FrameSize(pc uint64) int64 { return f.value(f.field(spAt), pc) }

// value looks pc up in a table of changes: pairs of a change of value, and the length of code for which it holds.
func (f Func) value(table uint32, pc uint64) int64 {
	if table == 0 {
		return -1
	}
	c, value := cursor(from(f.table.Values, int64(table))), int64(-1)
	for at := f.Entry; ; {
		change := c.unsigned()
		if change == 0 && (at != f.Entry || len(c) == 0) {
			return -1
		}
		value += int64(change>>1) ^ -int64(change&1)
		if at += c.unsigned() * f.table.Quantum; pc < at {
			return value
		}
	}
}

func (f Func) numbered(table uint32, pc uint64) int64 {
	if table >= f.field(tableCountAt) {
		return -1
	}
	return f.value(f.field(recordSize+4*int(table)), pc)
}

func (f Func) data(number uint8) []byte {
	if number >= f.record[dataCountAt] {
		return nil
	}
	offset := f.field(recordSize + 4*int(f.field(tableCountAt)) + 4*int(number))
	if offset == 1<<32-1 {
		return nil
	}
	return from(f.table.Data, int64(offset))
}

func (f Func) file(pc uint64) string {
	number := f.value(f.field(fileAt), pc)
	if number < 0 {
		return ""
	}
	entry := cursor(from(f.table.Units, 4*(int64(f.field(unitAt))+number)))
	return text(f.table.Files, uint32(entry.fixed(4)))
}

// A Call is a frame of a stack trace.
type Call struct {
	stack.Frame
	Wrapper bool // the compiler made it up
}

// Calls returns the call at pc, and then those that it was inlined into.
func (f Func) Calls(pc uint64) (calls []Call) {
	const callSize, maxInlining = 16, 1000
	tree := f.data(inlinedCalls)
	for {
		call := Call{Frame: stack.Frame{File: f.file(pc), Line: int(max(f.value(f.field(lineAt), pc), 0))}}
		index := f.numbered(inlineTable, pc)
		if index < 0 || (index+1)*callSize > int64(len(tree)) || len(calls) > maxInlining {
			call.Function, call.Wrapper = stack.Identity(f.Name()), f.table.isWrapper(f.record[idAt])
			return append(calls, call)
		}
		inlined := tree[index*callSize:]
		call.Function, call.Wrapper = stack.Identity(text(f.table.Names, le.Uint32(inlined[4:]))), f.table.isWrapper(inlined[0])
		calls, pc = append(calls, call), f.Entry+uint64(le.Uint32(inlined[8:]))
	}
}

// A Bitmap has a bit for each of some words.
type Bitmap struct {
	Words uint64
	Bits  []byte
}

// Has reports whether bit i is set.
func (b Bitmap) Has(i uint64) bool { return b.Bits[i/8]>>(i%8)&1 != 0 }

// Live returns which of the frame's locals and arguments hold live pointers at pc, which must be a call or the entry.
func (f Func) Live(pc uint64) (locals, arguments Bitmap, ok bool) {
	index := uint64(max(f.numbered(stackMapTable, pc), 0))
	pick := func(maps cursor) (Bitmap, bool) {
		count, words := maps.fixed(4), maps.fixed(4)
		if words == 0 {
			return Bitmap{}, count > 0
		}
		size := (words + 7) / 8
		maps.take(index * size)
		return Bitmap{words, maps.take(size)}, index < count
	}
	locals, hasLocals := pick(f.data(localMaps))
	arguments, hasArguments := pick(f.data(argumentMaps))
	return locals, arguments, hasLocals && (hasArguments || f.ArgumentBytes() == 0)
}

// A StackObject is a variable whose address is taken. It is live if something that is live points to it.
type StackObject struct {
	Offset       int64 // from the top of the locals if negative, and otherwise from the arguments
	Size         uint64
	PointerBytes int64  // negative if the mask is a program, as until Go 1.23 it can be
	Mask         uint64 // from the start of the module's read-only data
}

// StackObjects returns the function's, by offset.
func (f Func) StackObjects() (objects []StackObject) {
	c := cursor(f.data(stackObjects))
	for n := c.fixed(8); n > 0 && len(c) > 0; n-- {
		objects = append(objects, StackObject{int64(int32(c.fixed(4))), c.fixed(4), int64(int32(c.fixed(4))), c.fixed(4)})
	}
	return objects
}
