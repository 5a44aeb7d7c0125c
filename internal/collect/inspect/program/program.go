// Package program reads what inspecting needs from a Go binary: its segments,
// the runtime's table of functions, and the variables in its DWARF.
package program

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"go/version"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// The minor versions of Go whose runtimes are known.
const (
	Oldest = 22
	Newest = 27
)

// A Program is an ELF executable that Go built. Its addresses are those that the linker chose.
type Program struct {
	Build    *buildinfo.BuildInfo
	Version  string // such as go1.26.8
	Minor    int
	ARM64    bool // and otherwise amd64
	Entry    uint64
	Segments []Segment
	Debug    *Debug // nil if it is stripped

	file *elf.File
}

// A Segment is a part of the file that is loaded into memory.
type Segment struct {
	Address  uint64
	Data     []byte
	Writable bool
}

// ErrNotGo says that a file is no Go program.
var ErrNotGo = errors.New("is not a Go program")

// Open reads a binary, and keeps data. It takes at most half of free bytes of memory. Its errors read on from the binary's name.
func Open(data []byte, free uint64) (*Program, error) {
	build, err := buildinfo.Read(withoutEmptySegments(data))
	if err != nil {
		return nil, ErrNotGo
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil || file.Machine != elf.EM_X86_64 && file.Machine != elf.EM_AARCH64 {
		return nil, errors.New("was not built for Linux on amd64 or arm64, which are all that inspect reads")
	}
	p := &Program{Build: build, ARM64: file.Machine == elf.EM_AARCH64, Entry: file.Entry, file: file}
	p.Version, _, _ = strings.Cut(strings.TrimPrefix(build.GoVersion, "devel "), " ")
	if p.Minor, _ = strconv.Atoi(strings.TrimPrefix(version.Lang(p.Version), "go1.")); p.Minor < Oldest {
		return nil, fmt.Errorf("was built by %s, and inspect reads Go 1.%d and later: build it again, or take a dump with SIGQUIT for lagwhy analyze", p.Version, Oldest)
	}
	for _, s := range file.Progs {
		if s.Type != elf.PT_LOAD {
			continue
		}
		if s.Off > uint64(len(data)) || s.Filesz > uint64(len(data))-s.Off {
			return nil, errors.New("was cut off: copy it again")
		}
		p.Segments = append(p.Segments, Segment{s.Vaddr, data[s.Off:][:s.Filesz], s.Flags&elf.PF_W != 0})
	}
	if size := debugBytes(file); size > free/2 {
		return nil, fmt.Errorf("has %s of DWARF, and %s of memory is free: run lagwhy outside the process's container, or inspect a core elsewhere",
			units.Bytes(float64(size)), units.Bytes(float64(free)))
	}
	if p.Debug, err = readDebug(file); err != nil {
		return nil, fmt.Errorf("has damaged DWARF (%w): build it again, or strip it", err)
	}
	return p, nil
}

// withoutEmptySegments moves those of an ELF file out of the way. Go 1.26's debug/buildinfo takes
// one for all of memory if it comes first, as it does after patchelf, which conda and Nix use.
func withoutEmptySegments(data []byte) io.ReaderAt {
	const size, addressAt, lengthAt = 56, 16, 32
	var h elf.Header64
	if _, err := binary.Decode(data, le, &h); err != nil || !bytes.HasPrefix(data, []byte(elf.ELFMAG+"\x02")) || h.Phoff > 1<<20 {
		return bytes.NewReader(data)
	}
	head := slices.Clone(data[:min(int(h.Phoff)+size*int(h.Phnum), len(data))])
	for at := int(h.Phoff); at+size <= len(head); at += size {
		if le.Uint64(head[at+lengthAt:]) == 0 {
			le.PutUint64(head[at+addressAt:], 1<<63)
		}
	}
	return patched{head, data}
}

// patched is data with another head.
type patched struct{ head, data []byte }

func (p patched) ReadAt(to []byte, offset int64) (int, error) {
	n, err := bytes.NewReader(p.data).ReadAt(to, offset)
	copy(to[:n], from(p.head, offset))
	return n, err
}

// Matches reports whether p is the program in an address space, loaded bias bytes higher than linked.
func (p *Program) Matches(read func(address, size uint64) []byte, bias uint64) bool {
	// A core may lack the first page of the file, which has the ID.
	for _, name := range []string{".note.go.buildid", ".go.buildinfo"} {
		if section := p.file.Section(name); section != nil {
			if loaded := read(section.Addr+bias, section.Size); loaded != nil {
				own, _ := section.Data() // a damaged section differs
				return bytes.Equal(loaded, own)
			}
		}
	}
	return false
}

// Borrow gives p the DWARF of twin, if that is the same code linked without -s -w. The flags are
// recorded in the binary, so its sections start elsewhere, but each is laid out alike.
func (p *Program) Borrow(twin *Program) bool {
	if twin.Debug == nil || twin.Version != p.Version {
		return false
	}
	globals := slices.Clone(twin.Debug.Globals)
	for _, name := range []string{".text", ".data", ".bss", ".noptrdata", ".noptrbss"} {
		own, other := p.file.Section(name), twin.file.Section(name)
		if own == nil || other == nil || own.Size != other.Size || name == ".text" && own.Addr != other.Addr {
			return false
		}
		for i, g := range twin.Debug.Globals {
			if g.Address-other.Addr < other.Size {
				globals[i].Address += own.Addr - other.Addr
			}
		}
	}
	p.Debug, twin.Debug.Globals = twin.Debug, globals
	return true
}
