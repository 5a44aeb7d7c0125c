package program

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
)

const attrClosureOffset dwarf.Attr = 0x2907 // from Go 1.23

// A Local is a variable or a parameter of a function, at one address in its code.
type Local struct {
	Name   string
	Line   int
	Depth  int // of inlining: 0 for the function's own
	Type   *gotype.Type
	Pieces []Piece // those that are in the frame
}

// A Piece is a run of a variable's bytes.
type Piece struct {
	Offset, Size uint64
	Frame        int64 // where it is, from the caller's stack pointer
}

// Locals returns the variables that are in the frame of the function at entry, when it is at pc.
func (d *Debug) Locals(entry, pc uint64) (locals []Local) {
	f, ok := d.functions[entry]
	if !ok {
		return nil
	}
	r := d.data.Reader()
	r.Seek(f.offset)
	if top, _ := r.Next(); top == nil || !top.Children {
		return nil
	}
	for depths := []int{0}; len(depths) > 0; {
		e, _ := r.Next() // damage ends the list
		if e == nil {
			break
		}
		switch depth := depths[len(depths)-1]; {
		case e.Tag == 0:
			depths = depths[:len(depths)-1]
		case e.Tag == dwarf.TagVariable || e.Tag == dwarf.TagFormalParameter:
			if expression := d.location(e, f.unit, pc); len(expression) > 0 {
				local := d.describe(e)
				if local.Depth, local.Pieces = depth, pieces(expression, local.Type.Size); len(local.Pieces) > 0 && local.Name != "" {
					locals = append(locals, local)
				}
			}
		case !e.Children:
		case !d.covers(e, pc):
			r.SkipChildren()
		case e.Tag == dwarf.TagInlinedSubroutine:
			depths = append(depths, depth+1)
		default:
			depths = append(depths, depth)
		}
	}
	return locals
}

func (d *Debug) covers(scope *dwarf.Entry, pc uint64) bool {
	ranges, _ := d.data.Ranges(scope)
	return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] })
}

// describe leaves the name empty if the compiler made the variable up.
func (d *Debug) describe(e *dwarf.Entry) Local {
	if origin, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
		r := d.data.Reader()
		r.Seek(origin)
		if abstract, _ := r.Next(); abstract != nil {
			e = abstract
		}
	}
	name, _ := e.Val(dwarf.AttrName).(string)
	line, _ := e.Val(dwarf.AttrDeclLine).(int64)
	if strings.ContainsAny(name, ".~#") {
		name = ""
	}
	// One that has moved to the heap is a pointer called &name.
	return Local{Name: strings.TrimPrefix(name, "&"), Line: int(line), Type: d.types.Of(e)}
}

// Captured returns the variables that the closure at entry has captured. Before
// Go 1.23 DWARF gives no offsets, so that is known only if there is just one, and guessed says so.
func (d *Debug) Captured(entry uint64) (fields []gotype.Field, guessed bool) {
	f, ok := d.functions[entry]
	if !ok {
		return nil, false
	}
	r := d.data.Reader()
	r.Seek(f.offset)
	top, _ := r.Next()
	if top == nil || !top.Children {
		return nil, false
	}
	start, _ := top.Val(dwarf.AttrDeclLine).(int64)
	var outer []gotype.Field
	for e, _ := r.Next(); e != nil && e.Tag != 0; e, _ = r.Next() {
		if r.SkipChildren(); e.Tag != dwarf.TagVariable && e.Tag != dwarf.TagFormalParameter {
			continue
		}
		local := d.describe(e)
		if offset, ok := e.Val(attrClosureOffset).(int64); ok && local.Name != "" {
			fields = append(fields, gotype.Field{Name: local.Name, Offset: uint64(offset), Type: local.Type})
		} else if e.Tag == dwarf.TagVariable && local.Name != "" && local.Line <= int(start) {
			outer = append(outer, gotype.Field{Name: local.Name, Offset: gotype.Word, Type: local.Type})
		}
	}
	if fields == nil && len(outer) == 1 {
		return outer, true
	}
	return fields, false
}

// location returns the expression that says where a variable is at pc.
func (d *Debug) location(e *dwarf.Entry, u *unit, pc uint64) []byte {
	switch value := e.Val(dwarf.AttrLocation).(type) {
	case []byte:
		return value
	case int64:
		if u.addresses != 0 {
			return d.searchList5(cursor(from(d.lists5, value)), u, pc)
		}
		return searchList4(cursor(from(d.lists4, value)), u.base, pc)
	}
	return nil
}

func from(data []byte, offset int64) []byte { return data[min(uint64(offset), uint64(len(data))):] }

func searchList4(c cursor, base, pc uint64) []byte {
	for {
		switch start, end := c.fixed(8), c.fixed(8); {
		case start == 0 && end == 0:
			return nil
		case start == 1<<64-1:
			base = end
		default:
			if expression := c.take(c.fixed(2)); base+start <= pc && pc < base+end {
				return expression
			}
		}
	}
}

// searchList5 knows the two kinds of entry that Go writes.
func (d *Debug) searchList5(c cursor, u *unit, pc uint64) []byte {
	const baseAddressIndex, offsetPair = 1, 4
	for base := u.base; ; {
		switch c.fixed(1) {
		case baseAddressIndex:
			table := cursor(from(d.addresses, u.addresses+8*int64(c.unsigned())))
			base = table.fixed(8)
		case offsetPair:
			start, end := c.unsigned(), c.unsigned()
			if expression := c.take(c.unsigned()); base+start <= pc && pc < base+end {
				return expression
			}
		default:
			return nil
		}
	}
}

// pieces evaluates the expressions that Go writes, and leaves out what is in registers.
func pieces(c cursor, size uint64) (found []Piece) {
	const register0, register31, registerX, frameOffset, piece, frameBase = 0x50, 0x6f, 0x90, 0x91, 0x93, 0x9c
	next, inFrame := Piece{}, false
	for len(c) > 0 {
		switch op := c.fixed(1); {
		case op == frameBase:
			next.Frame, inFrame = 0, true
		case op == frameOffset:
			next.Frame, inFrame = c.signed(), true
		case op == piece:
			if next.Size = c.unsigned(); inFrame && next.Size <= size && next.Offset <= size-next.Size {
				found = append(found, next)
			}
			next, inFrame = Piece{Offset: next.Offset + next.Size}, false
		case op == registerX:
			c.unsigned()
		case op < register0 || op > register31:
			return nil
		}
	}
	if inFrame && next.Offset == 0 {
		return []Piece{{Size: size, Frame: next.Frame}}
	}
	return found
}

// A cursor reads numbers from the front of some bytes. Past the end they are 0.
type cursor []byte

func (c *cursor) take(n uint64) []byte {
	n = min(n, uint64(len(*c)))
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

func (c *cursor) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return le.Uint64(word[:])
}

func (c *cursor) unsigned() uint64 {
	value, n := binary.Uvarint(*c)
	c.take(uint64(max(n, 1)))
	return value
}

func (c *cursor) signed() int64 {
	before := len(*c)
	value := c.unsigned()
	unused := 64 - min(7*(before-len(*c)), 64)
	return int64(value) << unused >> unused
}
