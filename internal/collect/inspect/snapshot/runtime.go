// Package snapshot reads the state of a Go runtime from another address space:
// its heap, its goroutines and the roots that its collector would scan.
//
// The process was stopped at any instruction and may be damaged, so nothing read
// from it is trusted. What cannot be read counts as zero, and what may be a
// pointer counts as one.
package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/program"
)

const word = gotype.Word

var le = binary.LittleEndian

// A Runtime knows where a process's runtime keeps things. That does not change
// while the process runs, so it is worked out before the process is stopped.
type Runtime struct {
	Program   *program.Program
	Bias      uint64 // how far above the linker's addresses the program was loaded
	Functions *program.Table
	Types     *gotype.Descriptors

	image     image.Image
	constants []program.Segment // memory that never changes, at the process's addresses
	layout    layout
	module    record // the runtime's moduledata for the executable
	moduleAt  uint64
	variables variables
}

// Locate finds the runtime of p in memory.
func Locate(p *program.Program, memory image.Image) (*Runtime, error) {
	r := &Runtime{Program: p, Bias: memory.Entry() - p.Entry, image: memory}
	for _, s := range p.Segments {
		if !s.Writable {
			r.constants = append(r.constants, program.Segment{Address: s.Address + r.Bias, Data: s.Data})
		}
	}
	if err := r.findModule(); err != nil {
		return nil, err
	}
	if err := r.readLayout(); err != nil {
		return nil, err
	}
	r.module = r.record(r.moduleAt, r.layout.module.size)
	r.readFunctions()
	if r.Functions.Len() == 0 {
		return nil, errors.New("its table of functions cannot be read")
	} else if p.Debug != nil && !p.Debug.Describes(r.Functions, r.Bias) {
		return nil, errors.New("the DWARF is of other code: give --binary a build of the same source, with the same flags but for -s -w")
	}
	return r, r.findVariables()
}

// findModule finds the moduledata. It begins with the addresses of the function
// table and of the names in it, and those of its first words that lead to the
// type descriptors are the same in every release. The descriptors give the rest.
func (r *Runtime) findModule() error {
	const namesAt, firstVariableAt, typesAt = 4 * word, 24 * word, 37 * word
	for _, s := range r.Program.Segments {
		if !s.Writable {
			continue
		}
		// From memory, because the loader has relocated it.
		start := s.Address + r.Bias
		data := r.image.Read(start, uint64(len(s.Data)))
		for at := int(-start % word); at+typesAt+3*word <= len(data) && r.moduleAt == 0; at += word {
			table, names := le.Uint64(data[at:]), le.Uint64(data[at+word:])
			if offset := names - table; offset == 0 || offset > 256 || !r.inBinary(table) {
				continue
			}
			if header := r.read(table, namesAt+word); header != nil && le.Uint32(header) == program.TableMagic && table+le.Uint64(header[namesAt:]) == names {
				r.moduleAt, r.module = start+uint64(at), data[at:]
			}
		}
		// What lies before the variables is read-only once it has been relocated.
		size := uint64(len(data))
		if r.moduleAt != 0 {
			size = min(size, max(min(r.moduleAt, le.Uint64(r.module[firstVariableAt:])), start)-start)
		}
		r.constants = append(r.constants, program.Segment{Address: start, Data: data[:size]})
	}
	if r.moduleAt == 0 {
		return errors.New("the runtime's tables are not in its memory")
	}
	types := le.Uint64(r.module[typesAt:])
	end := le.Uint64(r.module[typesAt+word:])
	if end < types { // Go 1.27 has a length first
		end = le.Uint64(r.module[typesAt+2*word:])
	}
	r.Types = gotype.NewDescriptors(r.read, types, r.read(types, end-types))
	return nil
}

func (r *Runtime) inBinary(address uint64) bool {
	for _, s := range r.Program.Segments {
		if address-r.Bias-s.Address < uint64(len(s.Data)) {
			return true
		}
	}
	return false
}

func (r *Runtime) readFunctions() {
	const quantumAt = 6
	l := &r.layout.module
	table := func(f field, size uint64) []byte {
		start, length := r.module.slice(f)
		return r.read(start, length*size)
	}
	r.Functions = &program.Table{
		Text: r.module.get(l.text), Quantum: r.record(r.module.get(l.header), word).get(field{quantumAt, 1}),
		Names: table(l.names, 1), Units: table(l.units, 4), Files: table(l.files, 1),
		Values: table(l.values, 1), Records: table(l.records, 1), Index: table(l.index, 8),
		Data: r.constant(r.module.get(l.functionData)),
	}
}

// constant returns the memory from address to the end of its segment, if that never changes.
func (r *Runtime) constant(address uint64) []byte {
	for _, s := range r.constants {
		if address-s.Address < uint64(len(s.Data)) {
			return s.Data[address-s.Address:]
		}
	}
	return nil
}

// IsConstant reports whether address is in the binary's read-only memory.
func (r *Runtime) IsConstant(address uint64) bool { return r.constant(address) != nil }

func (r *Runtime) read(address, size uint64) []byte {
	if data := r.constant(address); data != nil && uint64(len(data)) >= size {
		return data[:size]
	} else if address < 4096 {
		return nil
	}
	return r.image.Read(address, size)
}

func (r *Runtime) record(address, size uint64) record { return r.read(address, size) }

func (r *Runtime) word(address uint64) uint64 { return r.record(address, word).get(firstWord) }

// Struct returns the struct type with this full name, or nil.
func (r *Runtime) Struct(name string) *gotype.Type {
	if r.Program.Debug != nil {
		return r.Program.Debug.Struct(name)
	}
	return r.Types.Struct(name)
}

// Receiver returns the struct, or the pointer to one, that is the receiver of a method such as main.(*server).handle, or nil.
func (r *Runtime) Receiver(method string) *gotype.Type {
	name := method[:max(strings.LastIndexByte(method, '.'), 0)]
	pkg, pointee, isPointer := strings.Cut(name, ".(*")
	if !isPointer {
		return r.Struct(name)
	} else if pointee, ok := strings.CutSuffix(pointee, ")"); ok && r.Struct(pkg+"."+pointee) != nil {
		return gotype.PointerTo(r.Struct(pkg + "." + pointee))
	}
	return nil
}

// unsupported is the error for a runtime that lacks something.
func (r *Runtime) unsupported(what string) error {
	switch {
	case r.Program.Minor > program.Newest:
		return fmt.Errorf("%s is newer than this lagwhy, which cannot find %s in it: upgrade lagwhy", r.Program.Version, what)
	case r.Program.Debug == nil:
		return fmt.Errorf("it is stripped, and %s cannot be found without DWARF: build it without -ldflags='-s -w', or give such a build with --binary", what)
	}
	return fmt.Errorf("its runtime has no %s: build it without GOEXPERIMENT", what)
}

// A record is the bytes of one of the runtime's structs.
type record []byte

// A field is an integer or a pointer in a record. The zero field reads as 0.
type field struct{ offset, size uint64 }

var firstWord = field{0, word}

func (r record) get(f field) uint64 {
	if f.offset+f.size > uint64(len(r)) {
		return 0
	}
	switch data := r[f.offset:]; f.size {
	case 0:
		return 0
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(le.Uint16(data))
	case 4:
		return uint64(le.Uint32(data))
	default:
		return le.Uint64(data)
	}
}

func (r record) slice(f field) (start, length uint64) {
	return r.get(field{f.offset, word}), r.get(field{f.offset + word, word})
}
