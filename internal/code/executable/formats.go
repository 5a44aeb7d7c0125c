package executable

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
)

func readImage(r io.ReaderAt) (image, error) {
	if file, err := elf.NewFile(r); err == nil {
		return readELF(file)
	}
	if file, err := macho.NewFile(r); err == nil {
		return readMachO(file)
	}
	if file, err := pe.NewFile(r); err == nil {
		return readPE(file)
	}
	return image{}, errors.New("is not a whole ELF, Mach-O or PE binary")
}

// isFunctionData knows the symbol by its name from Go 1.20 on, and before.
func isFunctionData(symbol string) bool { return symbol == "go:func.*" || symbol == "go.func.*" }

func from(section io.ReaderAt, offset uint64) io.ReaderAt {
	return io.NewSectionReader(section, int64(offset), math.MaxUint32)
}

func readELF(file *elf.File) (image, error) {
	text, lines := file.Section(".text"), file.Section(".gopclntab")
	if lines == nil {
		lines = file.Section(".data.rel.ro.gopclntab")
	}
	if text == nil || lines == nil {
		return image{}, errNotGo
	}
	m := image{
		arch: map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[file.Machine],
		text: text, textAddress: text.Addr, base: text.Addr - text.Offset, movable: file.Type == elf.ET_DYN, dwarf: file.DWARF,
	}
	if note := file.Section(".note.gnu.build-id"); note != nil {
		const header = 16 // three words and "GNU\x00"
		if data, err := note.Data(); err == nil && len(data) > header {
			m.buildID = hex.EncodeToString(data[header:])
		}
	}
	var err error
	if m.lineTable, err = lines.Data(); err != nil {
		return image{}, errNotGo
	}
	symbols, _ := file.Symbols()
	if i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "runtime.text" }); i >= 0 {
		m.goText = symbols[i].Value
	} else if file.Section(".init") != nil {
		if m.goText = textFromModule(file, lines.Addr, m.lineTable); m.goText < text.Addr || m.goText >= text.Addr+text.Size {
			return image{}, errors.New("was linked with C and stripped, so its addresses cannot be placed")
		}
	}
	if i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return isFunctionData(s.Name) }); i >= 0 {
		section := file.Sections[symbols[i].Section]
		m.functionData = from(section, symbols[i].Value-section.Addr)
	}
	m.section = func(name string) []byte {
		if section := file.Section(name); section != nil {
			data, _ := section.Data() // a damaged section is as good as none
			return data
		}
		return nil
	}
	return m, nil
}

// textFromModule finds where Go's code starts in the runtime's moduledata,
// which begins with the addresses of the line table and of its names. It returns 0 if it cannot.
func textFromModule(file *elf.File, address uint64, lineTable []byte) uint64 {
	const textAt = 22 * 8
	names, _ := nameTable(lineTable)
	start := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, address), address+names)
	for _, name := range []string{".go.module", ".noptrdata"} {
		if section := file.Section(name); section != nil {
			data, _ := section.Data()
			if i := bytes.Index(data, start); i >= 0 && i+textAt+8 <= len(data) {
				return binary.LittleEndian.Uint64(data[i+textAt:])
			}
		}
	}
	return 0
}

func readMachO(file *macho.File) (image, error) {
	text, lines := file.Section("__text"), file.Section("__gopclntab")
	if text == nil || lines == nil {
		return image{}, errNotGo
	}
	m := image{
		arch: map[macho.Cpu]string{macho.CpuAmd64: "amd64", macho.CpuArm64: "arm64"}[file.Cpu],
		text: text, textAddress: text.Addr, base: text.Addr - uint64(text.Offset), movable: true, dwarf: file.DWARF,
	}
	if file.Symtab != nil {
		for _, symbol := range file.Symtab.Syms {
			if symbol.Name == "runtime.text" || symbol.Name == "_runtime.text" {
				m.goText = symbol.Value
			} else if isFunctionData(strings.TrimPrefix(symbol.Name, "_")) {
				section := file.Sections[symbol.Sect-1]
				m.functionData = from(section, symbol.Value-section.Addr)
			}
		}
	}
	var err error
	if m.lineTable, err = lines.Data(); err != nil {
		return image{}, errNotGo
	}
	return m, nil
}

func readPE(file *pe.File) (image, error) {
	symbols := map[string]*pe.Symbol{}
	var functionData io.ReaderAt
	for _, symbol := range file.Symbols {
		if symbols[symbol.Name] = symbol; isFunctionData(symbol.Name) {
			functionData = from(file.Sections[symbol.SectionNumber-1], uint64(symbol.Value))
		}
	}
	header, is64 := file.OptionalHeader.(*pe.OptionalHeader64)
	text, start, lines, end := file.Section(".text"), symbols["runtime.text"], symbols["runtime.pclntab"], symbols["runtime.epclntab"]
	if !is64 || text == nil || start == nil || lines == nil || end == nil {
		return image{}, errors.New("is not a 64-bit Go program with its symbols")
	}
	data, err := file.Sections[lines.SectionNumber-1].Data()
	if err != nil {
		return image{}, errNotGo
	}
	address := header.ImageBase + uint64(text.VirtualAddress)
	return image{
		arch:      map[uint16]string{pe.IMAGE_FILE_MACHINE_AMD64: "amd64", pe.IMAGE_FILE_MACHINE_ARM64: "arm64"}[file.Machine],
		lineTable: data[lines.Value:end.Value], functionData: functionData,
		text: text, textAddress: address, goText: address + uint64(start.Value), base: header.ImageBase, movable: true, dwarf: file.DWARF,
	}, nil
}
