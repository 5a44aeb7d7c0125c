package goroutines

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/naming"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

const (
	// maxHops is the pointers that an expression may pass through: s.store.mu has two.
	maxHops = 3
	// maxMentions bounds those of one goroutine.
	maxMentions = 16
)

// A finder looks for objects that are waited for, near the variables of frames.
// It uses variables that are no longer live too: they keep their values, and a
// stale one would have to hit an object of the right type to mislead.
type finder struct {
	*snapshot.Snapshot
	objects []inspection.Object
	targets []target // by address
	found   map[value][]hit
}

type target struct {
	address uint64
	object  int
}

// A value is a pointer that has been followed.
type value struct {
	address uint64
	typ     *gotype.Type
	hops    int
}

// A hit is an object, and the way to it from some value.
type hit struct {
	object int
	extend func(naming.Place) naming.Place
}

func findMentions(s *snapshot.Snapshot, in *inspection.Inspection, addresses []uint64) {
	if len(addresses) == 0 {
		return
	}
	f := &finder{Snapshot: s, objects: in.Objects, found: map[value][]hit{}}
	for i, address := range addresses {
		f.targets = append(f.targets, target{address, i})
	}
	slices.SortFunc(f.targets, func(a, b target) int { return cmp.Compare(a.address, b.address) })
	anyLock := slices.ContainsFunc(in.Objects, isLock)
	for i, g := range s.Goroutines {
		if out := &in.Goroutines[i]; !out.System && (anyLock || len(out.Waits) > 0) {
			f.inFrames(g, out)
		}
	}
}

func isLock(o inspection.Object) bool {
	return o.Kind == inspection.Mutex || o.Kind == inspection.RWMutex
}

func (f *finder) inFrames(g *snapshot.Goroutine, out *inspection.Goroutine) {
	position := -1
	for frame, call := range shown(f.Snapshot, g) {
		if position++; position == inspection.Innermost {
			return
		}
		for _, local := range f.Variables(frame.Site) {
			if frame.CallOf(local) != *call {
				continue
			}
			read := func(offset uint64) uint64 { return f.Word(frame.AddressOf(local, offset)) }
			for _, hit := range f.inValue(local.Type, 0, read, maxHops) {
				object := &f.objects[hit.object]
				own := slices.ContainsFunc(out.Waits, func(w inspection.Wait) bool { return w.Object == hit.object })
				if !own && !isLock(*object) || len(out.Mentions) == maxMentions {
					continue
				}
				place := hit.extend(naming.Place{Path: local.Name, Declared: naming.Local(call.Frame, local.Name, local.Line)})
				out.Mentions = append(out.Mentions, inspection.Mention{Object: hit.object, Frame: position, Expression: place.Path})
				if object.Path == "" || object.Declared.Field == "" && place.Declared.Field != "" {
					object.Path, object.Declared = inspection.Local.Join(call.Function, place.Path), place.Declared
				}
			}
		}
	}
}

func here(p naming.Place) naming.Place { return p }

// inValue finds the objects that a value of type t leads to. read gives its words, from offset on.
func (f *finder) inValue(t *gotype.Type, offset uint64, read func(offset uint64) uint64, hops int) (hits []hit) {
	switch t.Kind {
	case gotype.Chan:
		for _, target := range f.within(read(offset), 1) {
			if f.objects[target.object].Kind == inspection.Channel {
				hits = append(hits, hit{target.object, here})
			}
		}
	case gotype.Pointer:
		if hops > 0 {
			return f.behind(value{read(offset), t.Elem, hops - 1})
		}
	case gotype.Struct:
		for _, field := range t.Fields {
			for _, inner := range f.inValue(field.Type, offset+field.Offset, read, hops) {
				hits = append(hits, hit{inner.object, func(p naming.Place) naming.Place { return inner.extend(p.Field(t, field.Name)) }})
			}
		}
	}
	return hits
}

// behind finds the objects in what a pointer points to, and those that it leads to. Each has its shortest way.
func (f *finder) behind(v value) (hits []hit) {
	if v.address == 0 {
		return nil
	} else if hits, known := f.found[v]; known {
		return hits
	}
	for _, target := range f.within(v.address, v.typ.Size) {
		offset, kind := target.address-v.address, f.objects[target.object].Kind
		if _, ok := (naming.Place{}).Within(v.typ, offset, kind); ok && len(hits) < maxMentions {
			hits = append(hits, hit{target.object, func(p naming.Place) naming.Place {
				p, _ = p.Within(v.typ, offset, kind)
				return p
			}})
		}
	}
	if pkg, _ := v.typ.Declared(); pkg != "runtime" && pkg != "sync" {
		if span := f.Find(v.address); span != nil && span.Data != nil {
			read := func(offset uint64) uint64 { // only what the collector takes for a pointer
				if at := v.address + offset; at-span.Base < span.Size && f.Pointers.Has(span.Bit(at)) {
					return span.Word(span.Bit(at))
				}
				return 0
			}
			for _, further := range f.inValue(v.typ, 0, read, v.hops) {
				if !slices.ContainsFunc(hits, func(h hit) bool { return h.object == further.object }) {
					hits = append(hits, further)
				}
			}
		}
	}
	if len(f.found) > 1<<16 { // what goroutines share is soon found again
		clear(f.found)
	}
	f.found[v] = hits
	return hits
}

func (f *finder) within(address, size uint64) []target {
	search := func(address uint64) int {
		i, _ := slices.BinarySearchFunc(f.targets, address, func(t target, address uint64) int { return cmp.Compare(t.address, address) })
		return i
	}
	if address+size <= address {
		return nil
	}
	return f.targets[search(address):search(address+size)]
}
