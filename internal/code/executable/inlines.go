package executable

import (
	"bytes"
	"encoding/binary"
	"io"
	"iter"
	"slices"
)

// An inlineTable reads the runtime's own record of inlined calls, which it uses
// for stack traces. DWARF says the same, but takes seconds to inflate in a large program.
// A damaged table gives zeros, and so no calls.
type inlineTable struct {
	names, programs, functions []byte      // of the line table
	data                       io.ReaderAt // what the symbol go:func.* starts
	quantum                    uint64      // the size of the smallest instruction
	layout                     tableLayout
}

// A tableLayout is the offsets that differ between Go's releases.
type tableLayout struct {
	functionSize             uint64 // of runtime._func, before its arrays
	callSize, name, parentPC uint64 // of runtime.inlinedCall
}

// The line tables that are known, by their first word: of Go 1.18, and from Go 1.20 on.
var tableLayouts = map[uint32]tableLayout{
	0xfffffff0: {functionSize: 40, callSize: 20, name: 12, parentPC: 16},
	0xfffffff1: {functionSize: 44, callSize: 16, name: 4, parentPC: 8},
}

// The words of the line table's header that give the offsets of its parts.
const namesWord, unitsWord, programsWord, functionsWord = 3, 4, 6, 7

// tableOffset returns one of those words, or false if the table is of no known layout.
func tableOffset(lineTable []byte, word uint64) (uint64, bool) {
	if _, known := tableLayouts[uint32(numberAt(lineTable, 0))]; !known || len(lineTable) < 8 {
		return 0, false
	}
	// No table reaches 4 GiB, so the low half of a word will do.
	offset := numberAt(lineTable, 8+word*uint64(lineTable[7]))
	return offset, offset > 0 && offset <= uint64(len(lineTable))
}

func numberAt(data []byte, offset uint64) uint64 {
	if offset+4 > uint64(len(data)) {
		return 0
	}
	return uint64(binary.LittleEndian.Uint32(data[offset:]))
}

// newInlineTable returns nil for a binary that lacks the symbol, or is from before Go 1.18.
func newInlineTable(m image) *inlineTable {
	names, hasNames := tableOffset(m.lineTable, namesWord)
	programs, hasPrograms := tableOffset(m.lineTable, programsWord)
	functions, hasFunctions := tableOffset(m.lineTable, functionsWord)
	if m.functionData == nil || !hasNames || !hasPrograms || !hasFunctions {
		return nil
	}
	return &inlineTable{
		names: m.lineTable[names:], programs: m.lineTable[programs:], functions: m.lineTable[functions:],
		data: m.functionData, quantum: uint64(m.lineTable[6]), layout: tableLayouts[uint32(numberAt(m.lineTable, 0))],
	}
}

// An inlineTree is the calls that were inlined into one function.
type inlineTree struct {
	*inlineTable
	program []byte // says which call each instruction is in
	calls   []byte
}

// tree returns that of the nth function by address. It is empty if nothing was inlined there.
func (t *inlineTable) tree(n int) inlineTree {
	const programCountAt, indexProgram, treeData, none, mostCalls = 28, 2, 3, 1<<32 - 1, 1 << 20
	function := numberAt(t.functions, uint64(n)*8+4)
	arrays := function + t.layout.functionSize
	programs, data := numberAt(t.functions, function+programCountAt), numberAt(t.functions, arrays-4)>>24
	if programs <= indexProgram || data <= treeData {
		return inlineTree{}
	}
	program, calls := numberAt(t.functions, arrays+4*indexProgram), numberAt(t.functions, arrays+4*(programs+treeData))
	if program == 0 || program > uint64(len(t.programs)) || calls == none {
		return inlineTree{}
	}
	tree, count := inlineTree{inlineTable: t, program: t.programs[program:]}, int64(0)
	for _, call := range tree.runs() {
		count = min(max(count, call+1), mostCalls)
	}
	tree.calls = make([]byte, uint64(count)*t.layout.callSize)
	size, _ := t.data.ReadAt(tree.calls, int64(calls)) // a call that is missing is not found
	tree.calls = tree.calls[:size]
	return tree
}

// runs yields where each run of instructions ends, from the function's entry, and the call that it is in, or -1.
func (t inlineTree) runs() iter.Seq2[uint64, int64] {
	return func(yield func(uint64, int64) bool) {
		end, call := uint64(0), int64(-1)
		for program := t.program; ; {
			change, changeSize := binary.Varint(program)
			if changeSize <= 0 || change == 0 && end > 0 {
				return
			}
			length, lengthSize := binary.Uvarint(program[changeSize:])
			if lengthSize <= 0 || change == 0 && length == 0 {
				return
			}
			end, call, program = end+length*t.quantum, call+change, program[changeSize+lengthSize:]
			if !yield(end, call) {
				return
			}
		}
	}
}

// callAt returns the innermost inlined call that holds the instruction at an offset from the function's entry.
func (t inlineTree) callAt(offset uint64) (call int64, found bool) {
	for end, call := range t.runs() {
		if offset < end {
			return call, call >= 0 && call < t.count()
		}
	}
	return 0, false
}

func (t inlineTree) count() int64 {
	if len(t.calls) == 0 {
		return 0
	}
	return int64(uint64(len(t.calls)) / t.layout.callSize)
}

func (t inlineTree) name(call int64) string {
	offset := numberAt(t.calls, uint64(call)*t.layout.callSize+t.layout.name)
	name, _, _ := bytes.Cut(t.names[min(offset, uint64(len(t.names))):], []byte{0})
	return string(name)
}

// site returns the offset of an instruction that has the position from which a call was made.
func (t inlineTree) site(call int64) uint64 {
	return numberAt(t.calls, uint64(call)*t.layout.callSize+t.layout.parentPC)
}

// KnowsInlining reports whether Calls can name inlined functions. That needs the symbols, which -ldflags=-s leaves out.
func (f *File) KnowsInlining() bool { return f.inlines != nil }

// InlinedInto returns, sorted, the functions that hold an inlined call of one that matches.
func (f *File) InlinedInto(matches func(name string) bool) (holders []string) {
	if !f.KnowsInlining() {
		return nil
	}
	for n, holder := range f.Functions() {
		tree := f.inlines.tree(n)
		for call := range tree.count() {
			if matches(tree.name(call)) && f.FileOf(holder) != "<autogenerated>" {
				holders = append(holders, holder.Name)
				break
			}
		}
	}
	slices.Sort(holders)
	return slices.Compact(holders)
}
