package gotype

import "debug/dwarf"

// The attributes that Go's linker adds to types.
const (
	attrKind dwarf.Attr = 0x2900
	attrElem dwarf.Attr = 0x2902
)

// A DWARF converts a binary's DWARF types as they are asked for.
type DWARF struct {
	reader *dwarf.Reader
	types  map[dwarf.Offset]*Type
}

// NewDWARF returns a converter of data's types.
func NewDWARF(data *dwarf.Data) *DWARF { return &DWARF{data.Reader(), map[dwarf.Offset]*Type{}} }

// Of returns the type of a variable or a member. It is never nil.
func (d *DWARF) Of(entry *dwarf.Entry) *Type { return d.attribute(entry, dwarf.AttrType) }

func (d *DWARF) attribute(entry *dwarf.Entry, attr dwarf.Attr) *Type {
	if offset, ok := entry.Val(attr).(dwarf.Offset); ok {
		return d.At(offset)
	}
	return unknown
}

// At returns the type whose entry is at offset. It is never nil.
func (d *DWARF) At(offset dwarf.Offset) *Type {
	if t := d.types[offset]; t != nil {
		return t
	}
	entry, children := d.entryAt(offset)
	if entry == nil {
		return unknown
	}
	reflected, _ := entry.Val(attrKind).(int64)
	if entry.Tag == dwarf.TagTypedef && entry.Val(attrKind) == nil {
		return d.alias(entry)
	}

	size, _ := entry.Val(dwarf.AttrByteSize).(int64)
	t := &Type{Kind: kindOf(uint8(reflected)), Size: uint64(size)}
	t.Name, _ = entry.Val(dwarf.AttrName).(string)
	d.types[offset] = t
	// What the linker makes up to describe maps has no kind.
	switch entry.Tag {
	case dwarf.TagPointerType:
		if t.Kind, t.Size = UnsafePointer, Word; entry.Val(dwarf.AttrType) != nil {
			t.Kind, t.Elem = Pointer, d.Of(entry)
		}
	case dwarf.TagArrayType:
		t.Kind, t.Elem = Array, unknown
		if len(children) > 0 {
			count, _ := children[0].Val(dwarf.AttrCount).(int64)
			t.Len, t.Elem = uint64(count), d.Of(entry)
		}
	case dwarf.TagStructType:
		d.fillStruct(t, entry, children)
	case dwarf.TagTypedef:
		d.fillTypedef(t, entry)
	}
	return t
}

// alias resolves a typedef that only gives another entry a name.
func (d *DWARF) alias(typedef *dwarf.Entry) *Type {
	entry := typedef
	for range maxNesting {
		target, _ := entry.Val(dwarf.AttrType).(dwarf.Offset)
		d.reader.Seek(target)
		if entry, _ = d.reader.Next(); entry == nil {
			break
		}
		if entry.Tag != dwarf.TagTypedef || entry.Val(attrKind) != nil {
			d.types[typedef.Offset] = d.At(target)
			return d.types[typedef.Offset]
		}
	}
	return unknown
}

func (d *DWARF) entryAt(offset dwarf.Offset) (entry *dwarf.Entry, children []*dwarf.Entry) {
	d.reader.Seek(offset)
	entry, _ = d.reader.Next() // a damaged entry is as good as none
	for entry != nil && entry.Children {
		child, _ := d.reader.Next()
		if child == nil || child.Tag == 0 {
			break
		}
		children = append(children, child)
	}
	return entry, children
}

func (d *DWARF) fillStruct(t *Type, entry *dwarf.Entry, members []*dwarf.Entry) {
	switch t.Kind {
	case String:
	case Slice:
		t.Elem = d.attribute(entry, attrElem)
	default:
		t.Kind = Struct
		for _, member := range members {
			name, _ := member.Val(dwarf.AttrName).(string)
			offset, _ := member.Val(dwarf.AttrDataMemberLoc).(int64)
			t.Fields = append(t.Fields, Field{name, uint64(offset), d.Of(member)})
		}
	}
}

func (d *DWARF) fillTypedef(t *Type, entry *dwarf.Entry) {
	switch t.Size = Word; t.Kind {
	case Chan:
		t.Elem = d.attribute(entry, attrElem)
	case Interface:
		if t.Size = 2 * Word; d.Of(entry).Name == "runtime.eface" {
			t.Kind = Any
		}
	case Map:
		t.Elem = unknown
		if offset, ok := d.follow(entry, "buckets"); ok {
			t.Elem = d.At(offset)
		} else if offset, ok := d.follow(entry, "dirPtr", "groups", "data"); ok {
			t.Elem = d.At(offset)
		}
		if t.Elem != unknown {
			t.Elem.Entries = true
		}
	}
}

// follow returns the struct that is reached from entry through the named members
// and any pointers. It reads entries, since types on the way may be half converted.
func (d *DWARF) follow(entry *dwarf.Entry, members ...string) (dwarf.Offset, bool) {
	for range maxNesting {
		offset, ok := entry.Val(dwarf.AttrType).(dwarf.Offset)
		if !ok {
			break
		}
		var children []*dwarf.Entry
		if entry, children = d.entryAt(offset); entry == nil {
			break
		} else if entry.Tag != dwarf.TagStructType {
			continue
		} else if len(members) == 0 {
			return offset, true
		}
		for _, child := range children {
			if child.Val(dwarf.AttrName) == members[0] {
				entry = child
			}
		}
		members = members[1:]
	}
	return 0, false
}
