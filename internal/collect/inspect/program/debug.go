package program

import (
	"debug/dwarf"
	"debug/elf"
	"errors"
	"io"
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
)

// Debug is an index of a binary's DWARF.
type Debug struct {
	Globals   []Global
	Constants map[string]int64 // the runtime's integers

	data      *dwarf.Data
	types     *gotype.DWARF
	structs   map[string]dwarf.Offset
	functions map[uint64]function // by entry address

	// Location lists, which debug/dwarf does not read.
	lists4, lists5, addresses []byte
}

// A Global is a package-level variable.
type Global struct {
	Name    string // with its import path
	Address uint64
	typ     dwarf.Offset
}

type function struct {
	offset dwarf.Offset
	unit   *unit
}

// A unit is what location lists are relative to.
type unit struct {
	base      uint64
	addresses int64 // its offset in .debug_addr; 0 before DWARF 5
}

// debugBytes returns the size of the largest sections that readDebug unpacks.
func debugBytes(file *elf.File) (size uint64) {
	for _, name := range []string{"info", "loc", "loclists", "ranges", "rnglists"} {
		if s := file.Section(".debug_" + name); s != nil {
			size += min(s.Size, 1<<48)
		}
	}
	return size
}

// readDebug returns nil if the binary has no DWARF for its Go code.
func readDebug(file *elf.File) (*Debug, error) {
	// Not file.DWARF, which unpacks the line and frame tables too.
	var failure error
	section := func(name string) []byte {
		s := file.Section(".debug_" + name)
		if s == nil || s.Type == elf.SHT_NOBITS {
			return nil
		} else if s.Size > 100*s.FileSize+1<<20 {
			failure = errors.New("a section's size is wrong")
			return nil
		}
		data := make([]byte, s.Size)
		if _, err := io.ReadFull(s.Open(), data); err != nil {
			failure = err
		}
		return data
	}
	info := section("info")
	if info == nil {
		return nil, failure
	}
	data, err := dwarf.New(section("abbrev"), nil, nil, info, nil, nil, section("ranges"), section("str"))
	if err != nil {
		return nil, err
	}
	d := &Debug{
		Constants: map[string]int64{},
		data:      data, types: gotype.NewDWARF(data), structs: map[string]dwarf.Offset{}, functions: map[uint64]function{},
		lists4: section("loc"), lists5: section("loclists"), addresses: section("addr"),
	}
	err = data.AddSection(".debug_addr", d.addresses)
	for _, name := range []string{"rnglists", "line_str", "str_offsets"} {
		err = errors.Join(err, data.AddSection(".debug_"+name, section(name)))
	}
	if err := errors.Join(failure, err, d.index()); err != nil || d.structs["runtime.g"] == 0 {
		return nil, err
	}
	return d, nil
}

func (d *Debug) index() error {
	const languageGo, opAddress = 0x16, 3
	var current *unit
	for r := d.data.Reader(); ; {
		entry, err := r.Next()
		if entry == nil {
			return err
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		switch entry.Tag {
		case dwarf.TagCompileUnit:
			if entry.Val(dwarf.AttrLanguage) == int64(languageGo) {
				current = new(unit)
				current.base, _ = entry.Val(dwarf.AttrLowpc).(uint64)
				current.addresses, _ = entry.Val(dwarf.AttrAddrBase).(int64)
				continue
			}
		case dwarf.TagSubprogram:
			if address, ok := entry.Val(dwarf.AttrLowpc).(uint64); ok && current != nil {
				d.functions[address] = function{entry.Offset, current}
			}
		case dwarf.TagStructType:
			if !strings.HasSuffix(name, ">") { // the linker's picture of a map or a channel
				d.structs[name] = entry.Offset
			}
		case dwarf.TagConstant:
			if value, ok := entry.Val(dwarf.AttrConstValue).(int64); ok && strings.HasPrefix(name, "runtime.") {
				d.Constants[name] = value
			}
		case dwarf.TagVariable:
			typ, _ := entry.Val(dwarf.AttrType).(dwarf.Offset)
			if location, _ := entry.Val(dwarf.AttrLocation).([]byte); len(location) == 9 && location[0] == opAddress {
				d.Globals = append(d.Globals, Global{name, le.Uint64(location[1:]), typ})
			}
		}
		r.SkipChildren()
	}
}

// Describes reports whether each function that d knows of begins where one in t does.
func (d *Debug) Describes(t *Table, bias uint64) bool {
	for entry := range d.functions {
		if f, ok := t.Find(entry + bias); ok && f.Entry != entry+bias {
			return false
		}
	}
	return true
}

// TypeOf returns the type of a global.
func (d *Debug) TypeOf(g Global) *gotype.Type { return d.types.At(g.typ) }

// Global returns the global called name.
func (d *Debug) Global(name string) (Global, bool) {
	for _, g := range d.Globals {
		if g.Name == name {
			return g, true
		}
	}
	return Global{}, false
}

// Struct returns the struct type called name, or nil.
func (d *Debug) Struct(name string) *gotype.Type {
	if offset, ok := d.structs[name]; ok {
		return d.types.At(offset)
	}
	return nil
}
