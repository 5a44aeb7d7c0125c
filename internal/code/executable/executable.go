// Package executable reads a Go program's binary: the calls at an address, and a function's instructions.
package executable

import (
	"cmp"
	"debug/dwarf"
	"debug/gosym"
	"errors"
	"fmt"
	"io"
	"os"
	"sort"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A File is an open ELF, Mach-O or PE binary that Go built. It is safe for concurrent use.
type File struct {
	Path    string
	Arch    string // as GOARCH spells it; empty if neither amd64 nor arm64
	BuildID string // the GNU build ID in hex, as profiles give it; empty if there is none

	file    *os.File
	image   image
	table   *gosym.Table
	inlines *inlineTable // may be nil
}

// An image is what the three formats have in common.
type image struct {
	arch, buildID string
	lineTable     []byte
	functionData  io.ReaderAt // what the line table refers to; nil without symbols
	text          io.ReaderAt
	textAddress   uint64
	goText        uint64 // where Go's code starts, after any that a C linker put first
	// base turns an offset in a mapping of the code into an address in the file.
	// It applies only if the program is movable.
	base    uint64
	movable bool
	dwarf   func() (*dwarf.Data, error)
	section func(name string) []byte // set for ELF only
}

// Open opens the binary at path.
func Open(path string) (_ *File, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file: name the program's binary", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, file: file}
	if err := f.load(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s %w: name the binary that go build wrote", path, err)
	}
	return f, nil
}

var errNotGo = errors.New("is not a Go program")

func (f *File) load() (err error) {
	// The debug packages are not hardened against damaged files.
	defer func() {
		if recover() != nil {
			err = errors.New("is damaged")
		}
	}()
	if f.image, err = readImage(f.file); err != nil {
		return err
	}
	f.Arch, f.BuildID = f.image.arch, f.image.buildID
	f.table, err = gosym.NewTable(nil, gosym.NewLineTable(f.image.lineTable, cmp.Or(f.image.goText, f.image.textAddress)))
	if err != nil || len(f.table.Funcs) == 0 {
		return errNotGo
	}
	f.inlines = newInlineTable(f.image)
	return nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Address converts an address in a running process to the binary's own, given
// the start and file offset of the mapping that holds it.
func (f *File) Address(address, start, offset uint64) uint64 {
	if !f.image.movable || start == 0 {
		return address
	}
	return address - start + offset + f.image.base
}

// A Function is one function's machine code.
type Function struct {
	Name       string
	Entry, End uint64
}

// FunctionAt returns the function whose code holds address.
func (f *File) FunctionAt(address uint64) (Function, bool) {
	function := f.table.PCToFunc(address)
	if function == nil {
		return Function{}, false
	}
	return Function{function.Name, function.Entry, function.End}, true
}

// Calls returns the frames at address: the innermost first, and then those
// that it was inlined into. Without KnowsInlining there is one frame, which has
// the outermost function's name and the innermost line.
func (f *File) Calls(address uint64) stack.Stack {
	function, ok := f.FunctionAt(address)
	if !ok {
		return nil
	}
	var tree inlineTree
	if f.KnowsInlining() {
		tree = f.inlines.tree(sort.Search(len(f.table.Funcs), func(i int) bool { return f.table.Funcs[i].Entry > address }) - 1)
	}
	var calls stack.Stack
	for {
		file, line, _ := f.table.PCToLine(address)
		call, inlined := tree.callAt(address - function.Entry)
		// A damaged table could lead round in a circle.
		if !inlined || int64(len(calls)) == tree.count() {
			return append(calls, stack.Frame{Function: function.Name, File: file, Line: max(line, 0)})
		}
		calls = append(calls, stack.Frame{Function: tree.name(call), File: file, Line: max(line, 0)})
		address = function.Entry + tree.site(call)
	}
}

// LineAt returns the innermost source line at address.
func (f *File) LineAt(address uint64) (int, bool) {
	_, line, function := f.table.PCToLine(address)
	return line, function != nil
}
