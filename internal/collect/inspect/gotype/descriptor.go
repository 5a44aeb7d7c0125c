package gotype

import (
	"encoding/binary"
	"strings"
)

// The layout of internal/abi.Type and of what follows it. It is the compiler's
// contract with reflect, the same from Go 1.22 to 1.27, and what describes all else.
const (
	sizeAt, pointerBytesAt, flagsAt, kindAt, maskAt, nameAt = 0, 8, 20, 23, 32, 40

	descriptorSize = 48
	elemAt         = descriptorSize // of a pointer, slice, array or channel
	lenAt          = 64             // of an array
	groupAt        = 64             // of a map
	listAt         = 56             // of a struct's fields or an interface's methods
	fieldSize      = 24

	flagUncommon, flagExtraStar, flagNamed, flagMaskOnDemand = 1, 2, 4, 16

	direct    = 32 // in the kind until Go 1.25, and then in the flags
	gcProgram = 64 // in the kind until Go 1.23
)

var le = binary.LittleEndian

// Descriptors converts the runtime's type descriptors as they are asked for.
type Descriptors struct {
	read    func(address, size uint64) []byte
	base    uint64
	section []byte // the descriptors that the linker wrote, at base

	types   map[uint64]*Type
	masks   map[uint64]*Mask
	structs map[string]uint64 // by full name
}

// NewDescriptors reads descriptors through read. Those of the binary are in section, at base.
func NewDescriptors(read func(address, size uint64) []byte, base uint64, section []byte) *Descriptors {
	return &Descriptors{read: read, base: base, section: section, types: map[uint64]*Type{}, masks: map[uint64]*Mask{}}
}

// At returns the type whose descriptor is at address, or nil if that does not look like one.
func (d *Descriptors) At(address uint64) *Type {
	if t, known := d.types[address]; known {
		return t
	}
	raw := d.read(address, descriptorSize)
	if !plausible(raw) {
		d.types[address] = nil
		return nil
	}
	t := &Type{
		Name: d.nameOf(address, raw), Kind: kindOf(raw[kindAt] & 31), Size: le.Uint64(raw[sizeAt:]),
		Direct: (raw[kindAt]|raw[flagsAt])&direct != 0,
	}
	d.types[address] = t
	switch t.Kind {
	case Pointer, Slice, Chan:
		t.Elem = d.linked(address + elemAt)
	case Array:
		t.Len, t.Elem = d.word(address+lenAt), d.linked(address+elemAt)
	case Map:
		t.Elem = d.linked(address + groupAt)
	case Interface:
		if d.word(address+listAt+Word) == 0 {
			t.Kind = Any
		}
	case Struct:
		for _, prefix := range []string{"map.bucket[", "map.group["} {
			if rest, ok := strings.CutPrefix(t.Name, prefix); ok {
				t.Name, t.Entries = "map["+rest, true
			}
		}
		fields, count := d.word(address+listAt), min(d.word(address+listAt+Word), 1<<16)
		for at := fields; at < fields+count*fieldSize; at += fieldSize {
			t.Fields = append(t.Fields, Field{d.text(d.word(at)), d.word(at + 2*Word), d.linked(at + Word)})
		}
	}
	return t
}

func plausible(raw []byte) bool {
	if raw == nil {
		return false
	}
	size, kind, alignment := le.Uint64(raw[sizeAt:]), raw[kindAt]&31, raw[flagsAt+1]
	return kind >= 1 && kind <= 26 && size < 1<<48 && le.Uint64(raw[pointerBytesAt:]) <= size &&
		(alignment == 1 || alignment == 2 || alignment == 4 || alignment == 8)
}

func (d *Descriptors) linked(address uint64) *Type {
	if t := d.At(d.word(address)); t != nil {
		return t
	}
	return unknown
}

func (d *Descriptors) word(address uint64) uint64 {
	if data := d.read(address, Word); data != nil {
		return le.Uint64(data)
	}
	return 0
}

// InBinary reports whether address is among the descriptors that the linker wrote.
func (d *Descriptors) InBinary(address uint64) bool { return address-d.base < uint64(len(d.section)) }

// text reads an abi.Name. One that reflect made could hold the program's data, and reads as "?".
func (d *Descriptors) text(address uint64) string {
	if d.InBinary(address) {
		data := d.section[address-d.base+1:]
		if size, n := binary.Uvarint(data); n > 0 && size <= uint64(len(data)-n) {
			return string(data[n:][:size])
		}
	}
	return "?"
}

func (d *Descriptors) nameOf(address uint64, raw []byte) string {
	if !d.InBinary(address) {
		return "?"
	}
	name := d.text(d.base + uint64(le.Uint32(raw[nameAt:])))
	if raw[flagsAt]&flagExtraStar != 0 {
		name = strings.TrimPrefix(name, "*")
	}
	// The import path follows the part that depends on the kind. Only a struct's is ever needed.
	if named := byte(flagNamed | flagUncommon); raw[flagsAt]&named == named && kindOf(raw[kindAt]&31) == Struct {
		if _, bare, ok := strings.Cut(name, "."); ok {
			if offset := uint32(d.word(address + listAt + 3*Word)); offset != 0 {
				return d.text(d.base+uint64(offset)) + "." + bare
			}
		}
	}
	return name
}

// Struct returns the named struct type called name, or nil. The linker keeps
// those that the program allocates or puts in interfaces, and all that they lead to.
func (d *Descriptors) Struct(name string) *Type {
	if d.structs == nil {
		// Named types are in no table, but a descriptor is easy to recognise.
		d.structs = map[string]uint64{}
		for at := int(-d.base % Word); at+descriptorSize <= len(d.section); at += Word {
			raw := d.section[at:][:descriptorSize]
			if flags := byte(flagNamed | flagUncommon | flagExtraStar); raw[flagsAt]&flags == flags && kindOf(raw[kindAt]&31) == Struct && plausible(raw) &&
				d.InBinary(d.word(d.base+uint64(at)+listAt)) {
				d.structs[d.nameOf(d.base+uint64(at), raw)] = d.base + uint64(at)
			}
		}
	}
	if address, ok := d.structs[name]; ok {
		return d.At(address)
	}
	return nil
}

// InInterface returns the type that the first word of an interface stands for, or nil.
func (d *Descriptors) InInterface(kind Kind, word uint64) *Type {
	if kind == Interface {
		word = d.word(word + Word) // from the itab
	}
	return d.At(word)
}

// A Mask says which words of a type are pointers.
type Mask struct {
	Size    uint64
	Offsets []uint32 // in words
}

// MaskAt returns the mask of the descriptor at address, or nil if there is none of at most limit bytes.
func (d *Descriptors) MaskAt(address, limit uint64) *Mask {
	mask := d.masks[address]
	if mask == nil {
		mask = d.readMask(address, limit)
		d.masks[address] = mask
	}
	if mask == nil || mask.Size > limit {
		return nil
	}
	return mask
}

func (d *Descriptors) readMask(address, limit uint64) *Mask {
	// Not plausible(raw): for a large object, Go 1.22 makes a descriptor with nothing but a mask.
	raw := d.read(address, descriptorSize)
	if raw == nil {
		return nil
	}
	mask, words := &Mask{Size: le.Uint64(raw[sizeAt:])}, le.Uint64(raw[pointerBytesAt:])/Word
	if mask.Size == 0 || mask.Size%Word != 0 || mask.Size > limit || words > mask.Size/Word {
		return nil
	}
	if raw[kindAt]&gcProgram != 0 || raw[flagsAt]&flagMaskOnDemand != 0 && raw[kindAt] != 0 {
		t := d.At(address)
		if t == nil {
			return nil
		}
		t.Pointers(func(offset uint64) {
			if offset < mask.Size {
				mask.Offsets = append(mask.Offsets, uint32(offset/Word))
			}
		})
		return mask
	}
	bits := d.read(le.Uint64(raw[maskAt:]), (words+7)/8)
	if bits == nil && words > 0 {
		return nil
	}
	for i := range words {
		if bits[i/8]>>(i%8)&1 != 0 {
			mask.Offsets = append(mask.Offsets, uint32(i))
		}
	}
	return mask
}
