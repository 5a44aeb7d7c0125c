package executable

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"errors"
)

// A Parameter is one of a function's arguments.
type Parameter struct {
	Name string
	// Number is where its value is as the function begins, or its length if it is a
	// string or a slice. It is nil for other types, and where the compiler did not say.
	Number   *Number
	IsLength bool
}

// A Number is an integer in a register or on the stack.
type Number struct {
	OnStack  bool
	Register int   // as DWARF numbers them
	Offset   int64 // from the caller's stack pointer
	Size     int64
	Signed   bool
}

// ErrNoDWARF is the error for a binary built with -ldflags=-w, or stripped.
var ErrNoDWARF = errors.New("the binary has no debugging information")

// Parameters returns the arguments of a function in an ELF binary, the receiver first.
func (f *File) Parameters(function Function) ([]Parameter, error) {
	data, err := f.image.dwarf()
	if err != nil || f.image.section == nil {
		return nil, ErrNoDWARF
	}
	reader := data.Reader()
	if _, err := reader.SeekPC(function.Entry); err != nil {
		return nil, ErrNoDWARF
	}
	for {
		entry, err := reader.Next()
		if err != nil || entry == nil {
			return nil, ErrNoDWARF
		}
		if low, _ := entry.Val(dwarf.AttrLowpc).(uint64); entry.Tag == dwarf.TagSubprogram && low == function.Entry {
			if !entry.Children {
				return nil, nil
			}
			return f.readParameters(data, reader)
		}
		reader.SkipChildren()
	}
}

func (f *File) readParameters(data *dwarf.Data, reader *dwarf.Reader) (parameters []Parameter, err error) {
	lists, first := f.image.section(".debug_loclists"), firstLocation5
	if lists == nil {
		lists, first = f.image.section(".debug_loc"), firstLocation4
	}
	for {
		entry, err := reader.Next()
		if err != nil || entry == nil || entry.Tag == 0 {
			return parameters, err
		}
		reader.SkipChildren()
		// A function that can be inlined describes its arguments once, for all its copies.
		described := entry
		if origin, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
			other := data.Reader()
			other.Seek(origin)
			if described, _ = other.Next(); described == nil {
				continue
			}
		}
		if isResult, _ := described.Val(dwarf.AttrVarParam).(bool); entry.Tag != dwarf.TagFormalParameter || isResult {
			continue
		}
		location, _ := entry.Val(dwarf.AttrLocation).([]byte)
		if at, ok := entry.Val(dwarf.AttrLocation).(int64); ok && at >= 0 && at < int64(len(lists)) {
			location = first(bytes.NewBuffer(lists[at:]))
		}
		var p Parameter
		p.Name, _ = described.Val(dwarf.AttrName).(string)
		offset, _ := described.Val(dwarf.AttrType).(dwarf.Offset)
		kind, _ := data.Type(offset)
		if number, within, ok := numberIn(kind); ok && number.locate(location, within) {
			p.Number, p.IsLength = &number, within > 0
		}
		parameters = append(parameters, p)
	}
}

// numberIn returns the integer that stands for a type, and its offset in a value.
func numberIn(kind dwarf.Type) (number Number, within int64, ok bool) {
	const deepest = 100 // a damaged binary can have a cycle of names
	for range deepest {
		switch t := kind.(type) {
		case *dwarf.TypedefType:
			kind = t.Type
			continue
		case *dwarf.IntType:
			return Number{Size: t.Size(), Signed: true}, 0, true
		case *dwarf.UintType, *dwarf.BoolType:
			return Number{Size: t.Size()}, 0, true
		case *dwarf.StructType:
			if len(t.Field) > 1 && t.Field[1].Name == "len" && (t.Field[0].Name == "str" || t.Field[0].Name == "array") {
				return Number{Size: 8, Signed: true}, t.Field[1].ByteOffset, true
			}
		}
		break
	}
	return Number{}, 0, false
}

// firstLocation5 returns the location in a DWARF 5 list that holds from the function's entry, which Go makes the list's base.
func firstLocation5(list *bytes.Buffer) []byte {
	const baseByIndex, offsetPair = 1, 4
	kind, _ := list.ReadByte()
	if kind == baseByIndex {
		unsigned(list)
		kind, _ = list.ReadByte()
	}
	if kind != offsetPair || unsigned(list) != 0 {
		return nil
	}
	unsigned(list)
	return list.Next(unsigned(list))
}

// firstLocation4 does the same for DWARF 4, which Go wrote before 1.25.
func firstLocation4(list *bytes.Buffer) []byte {
	var head struct {
		Marker, Base, From, To uint64
		Length                 uint16
	}
	if binary.Read(list, binary.LittleEndian, &head) != nil || head.Marker != 1<<64-1 || head.From != 0 {
		return nil
	}
	return list.Next(int(head.Length))
}

func unsigned(b *bytes.Buffer) int {
	n, _ := binary.ReadUvarint(b) // 0 at the end, which no caller takes for a location
	return int(n & (1<<31 - 1))
}

func signed(b *bytes.Buffer) int64 {
	before := b.Len()
	n := int64(unsigned(b))
	unused := 64 - min(7*(before-b.Len()), 64)
	return n << unused >> unused
}

// locate sets where the part of a value that starts at within is, from a DWARF expression.
func (n *Number) locate(expression []byte, within int64) bool {
	const register0, register31, frameOffset, piece, frame = 0x50, 0x6f, 0x91, 0x93, 0x9c
	placed := false
	for code := bytes.NewBuffer(expression); code.Len() > 0; {
		switch op, _ := code.ReadByte(); {
		case op >= register0 && op <= register31:
			placed, n.OnStack, n.Register = true, false, int(op-register0)
		case op == frame:
			placed, n.OnStack, n.Offset = true, true, within
		case op == frameOffset:
			placed, n.OnStack, n.Offset = true, true, signed(code)+within
		case op == piece:
			size := int64(unsigned(code))
			if within < size {
				code.Reset()
			} else {
				placed, within = false, within-size
			}
		default:
			return false
		}
	}
	return placed && (n.OnStack || within == 0)
}
