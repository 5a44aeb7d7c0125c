package image

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// A Core is an ELF core file, as Linux or gcore writes one.
type Core struct {
	Executable string // the path that the program had; empty if the core does not say
	Signal     int    // that ended it

	file     *File
	segments []segment // by address
	threads  []Thread
	entry    uint64
}

type segment struct {
	start uint64
	data  []byte
}

// OpenCore opens a core file. Its errors read on from the file's name.
func OpenCore(path string) (*Core, error) {
	file, err := OpenFile(path)
	if err != nil {
		return nil, err
	}
	c := &Core{file: file}
	if err := c.load(file.Data); err != nil {
		file.Close()
		return nil, err
	}
	return c, nil
}

// Close releases the file.
func (c *Core) Close() error { return c.file.Close() }

func (c *Core) load(data []byte) error {
	for _, magic := range []string{"\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18", "\xfd7zXZ", "\x1f\x8b"} {
		if bytes.HasPrefix(data, []byte(magic)) {
			return errors.New("is compressed: unpack it first, as coredumpctl dump -o FILE does")
		}
	}
	var header elf.Header64
	if _, err := binary.Decode(data, binary.LittleEndian, &header); err != nil || !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return errors.New("is not a core file: for a dump, a profile or a capture, use lagwhy analyze")
	}
	machine := elf.Machine(header.Machine)
	if elf.Type(header.Type) != elf.ET_CORE {
		return errors.New("is not a core file: name the core, or a process ID, and give a program with --binary")
	} else if machine != elf.EM_X86_64 && machine != elf.EM_AARCH64 {
		return errors.New("is the core of a program for neither amd64 nor arm64, which are all that inspect reads")
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return errors.New("is a core file that was cut off or damaged: copy it again, or raise ulimit -c and make another")
	}
	for _, p := range file.Progs {
		if end := p.Off + p.Filesz; end > uint64(len(data)) && p.Filesz > 0 || end < p.Off {
			return fmt.Errorf("is a core file that was cut off after %s: copy it again, or raise ulimit -c and make another", units.Bytes(float64(len(data))))
		}
		switch {
		case p.Filesz == 0:
		case p.Type == elf.PT_LOAD:
			c.segments = append(c.segments, segment{p.Vaddr, data[p.Off:][:p.Filesz]})
		case p.Type == elf.PT_NOTE:
			c.readNotes(machine, data[p.Off:][:p.Filesz])
		}
	}
	slices.SortFunc(c.segments, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	return nil
}

func (c *Core) readNotes(machine elf.Machine, notes []byte) {
	const (
		auxv, mappedFiles     = 6, 0x46494c45
		signalAt, registersAt = 12, 112 // in elf_prstatus
	)
	var files []byte
	for len(notes) >= 12 {
		le := binary.LittleEndian
		start, size := 12+(uint64(le.Uint32(notes))+3)&^3, uint64(le.Uint32(notes[4:]))
		if start+size > uint64(len(notes)) {
			break
		}
		switch body := notes[start:][:size]; elf.NType(le.Uint32(notes[8:])) {
		case elf.NT_PRSTATUS:
			if thread, ok := newThread(machine, body[min(registersAt, size):]); ok {
				c.threads = append(c.threads, thread)
				c.Signal = cmp.Or(c.Signal, int(le.Uint16(body[signalAt:])))
			}
		case elf.NT_FPREGSET:
			if last := len(c.threads) - 1; last >= 0 {
				c.threads[last].Words = append(c.threads[last].Words, Words(body)...)
			}
		case auxv:
			c.entry = entryOf(body)
		case mappedFiles:
			files = body
		}
		notes = notes[min((start+size+3)&^3, uint64(len(notes))):]
	}
	c.Executable = fileAt(files, c.entry)
}

// fileAt finds the file mapped at address in an NT_FILE note: a count, a page
// size, three words for each mapping, and then their names.
func fileAt(note []byte, address uint64) string {
	w := Words(note)
	if len(w) < 2 || w[0] > uint64(len(w)-2)/3 {
		return ""
	}
	names := strings.Split(string(note[16+24*w[0]:]), "\x00")
	for i := range min(int(w[0]), len(names)) {
		if w[2+3*i] <= address && address < w[3+3*i] {
			return strings.TrimSuffix(names[i], " (deleted)")
		}
	}
	return ""
}

// Read implements Image.
func (c *Core) Read(address, size uint64) []byte {
	var joined []byte
	first := sort.Search(len(c.segments), func(i int) bool { return c.segments[i].start > address }) - 1
	for _, s := range c.segments[max(first, 0):] {
		if address-s.start >= uint64(len(s.data)) {
			break
		}
		data := s.data[address-s.start:]
		if uint64(len(data)) >= size && joined == nil {
			return data[:size]
		} else if uint64(len(data)) >= size {
			return append(joined, data[:size]...)
		} else if size > uint64(len(c.file.Data)) {
			break
		}
		joined, address, size = append(joined, data...), address+uint64(len(data)), size-uint64(len(data))
	}
	return nil
}

// Copy implements Image. The file is mapped, so it seldom has to copy anything.
func (c *Core) Copy(ranges []Range) ([][]byte, error) {
	copies := make([][]byte, len(ranges))
	for i, r := range ranges {
		if copies[i] = c.Read(r.Start, r.Size); copies[i] == nil && r.Size > 0 {
			return nil, errors.New("the core lacks part of the heap: make another, with bit 0 of /proc/PID/coredump_filter set")
		}
	}
	return copies, nil
}

// Threads implements Image.
func (c *Core) Threads() []Thread { return c.threads }

// Entry implements Image.
func (c *Core) Entry() uint64 { return c.entry }

// Now implements Image: a core has no clock.
func (*Core) Now() int64 { return 0 }
