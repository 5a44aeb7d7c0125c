// Package gotype describes the types of another Go program. They come from its
// DWARF, or from the descriptors that its runtime uses, which stripping leaves in place.
package gotype

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Word is the size of a pointer.
const Word = 8

// A Kind says how a value is laid out.
type Kind uint8

// The kinds.
const (
	Scalar Kind = iota
	Pointer
	UnsafePointer
	String
	Slice
	Array
	Struct
	Map
	Chan
	Func
	Interface // with methods: its first word is an itab
	Any       // without: its first word is a descriptor
)

// A Type is a Go type. Two sources give two values for one type: see Same.
type Type struct {
	Name string // with its import path, if it is a named type
	Kind Kind
	Size uint64
	// Elem is never nil for a pointer, slice, array or channel. For a map it is
	// the struct that holds eight entries: a bucket, or a Swiss map's group.
	Elem   *Type
	Len    uint64 // of an array
	Fields []Field
	// Direct says that an interface holds the value itself, and not a pointer to it. Only descriptors set it.
	Direct bool
	// Entries says that this is a map's Elem.
	Entries bool
}

// A Field is a field of a struct, or a variable that a closure has captured.
type Field struct {
	Name   string
	Offset uint64
	Type   *Type
}

// unknown stands for a type that could not be read.
var unknown = &Type{Name: "?"}

// PointerTo returns the type *t.
func PointerTo(t *Type) *Type { return &Type{Name: "*" + t.Name, Kind: Pointer, Size: Word, Elem: t} }

// Same reports whether t and u are one type, as far as names can tell.
func (t *Type) Same(u *Type) bool {
	return t == u || t.Name == u.Name && t.Kind == u.Kind && t.Size == u.Size
}

// Field returns the field at the end of a dotted path, with its offset from the start of t. A nil type has none.
func (t *Type) Field(path string) (Field, bool) {
	found := Field{Type: t}
	for name := range strings.SplitSeq(path, ".") {
		if found.Type == nil {
			return Field{}, false
		}
		i := slices.IndexFunc(found.Type.Fields, func(f Field) bool { return f.Name == name })
		if i < 0 {
			return Field{}, false
		}
		next := found.Type.Fields[i]
		found = Field{name, found.Offset + next.Offset, next.Type}
	}
	return found, true
}

// Declared returns the import path and the name of a named type, without type arguments.
func (t *Type) Declared() (pkg, name string) {
	if strings.HasPrefix(t.Name, "go.shape.") || strings.HasPrefix(t.Name, "noalg.") || t.Entries {
		return "", ""
	}
	return SplitName(t.Name)
}

// SplitName splits the full name of a type or a global. It returns nothing for a type literal.
func SplitName(full string) (pkg, name string) {
	full, _, _ = strings.Cut(full, "[")
	full, _, _ = strings.Cut(full, "·") // numbers the types that functions declare
	dot := strings.LastIndexByte(full, '.')
	if dot < 0 || strings.ContainsAny(full, "* (") {
		return "", ""
	}
	return strings.ReplaceAll(full[:dot], "%2e", "."), full[dot+1:]
}

// Short returns the type's name as source spells it, without import paths, and cut to a readable length.
func (t *Type) Short() string {
	const limit = 120
	short := noise().ReplaceAllString(majorVersion().ReplaceAllString(t.Name, "."), "")
	if short = strings.ReplaceAll(short, "%2e", "."); len(short) > limit {
		return strings.ToValidUTF8(short[:limit], "") + "…"
	}
	return short
}

var (
	majorVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(/|%2e)v([2-9]|[1-9]\d+)\.`) })
	// A field's tag is noise too.
	noise = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`go\.shape\.|noalg\.| "(\\.|[^"\\])*"|[\w~%-][\w.~%/-]*/`)
	})
)

// A Step leads into a struct's field or, without an Owner, to an element of an array.
type Step struct {
	Owner *Type
	Field string
}

// Locate returns the way to the value at offset in t, if it is of the type called name.
func (t *Type) Locate(offset uint64, name string) (steps []Step, ok bool) {
	for offset != 0 || t.Name != name {
		holds := func(f Field) bool { return offset-f.Offset < f.Type.Size }
		if i := slices.IndexFunc(t.Fields, holds); i >= 0 && len(steps) < maxNesting {
			steps = append(steps, Step{t, t.Fields[i].Name})
			t, offset = t.Fields[i].Type, offset-t.Fields[i].Offset
		} else if t.Kind == Array && offset < t.Size && t.Elem.Size > 0 && len(steps) < maxNesting {
			steps = append(steps, Step{})
			t, offset = t.Elem, offset%t.Elem.Size
		} else {
			return nil, false
		}
	}
	return steps, true
}

// maxNesting ends the descent into a damaged type that contains itself.
const maxNesting = 64

// Pointers calls visit with the offset of each word that the collector takes for a pointer.
func (t *Type) Pointers(visit func(offset uint64)) { t.pointers(0, 0, visit) }

func (t *Type) pointers(at uint64, depth int, visit func(uint64)) {
	if depth > maxNesting {
		return
	}
	switch t.Kind {
	case Scalar:
	case Interface, Any:
		visit(at + Word)
	case Struct:
		for _, f := range t.Fields {
			f.Type.pointers(at+f.Offset, depth+1, visit)
		}
	case Array:
		var offsets []uint64
		t.Elem.pointers(0, depth+1, func(offset uint64) { offsets = append(offsets, offset) })
		for i := uint64(0); i < t.Len && len(offsets) > 0; i++ {
			for _, offset := range offsets {
				visit(at + i*t.Elem.Size + offset)
			}
		}
	default:
		visit(at)
	}
}

// kindOf converts a reflect.Kind, which both sources give.
func kindOf(reflected uint8) Kind {
	const first = 17 // reflect.Array
	kinds := [...]Kind{Array, Chan, Func, Interface, Map, Pointer, Slice, String, Struct, UnsafePointer}
	if reflected < first || int(reflected-first) >= len(kinds) {
		return Scalar
	}
	return kinds[reflected-first]
}
