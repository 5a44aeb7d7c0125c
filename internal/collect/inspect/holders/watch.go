package holders

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/naming"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// A watch names the objects that goroutines wait for, as the walk passes them.
type watch struct {
	targets   []*watched // by address
	anyGlobal bool
}

type watched struct {
	address uint64
	object  *inspection.Object
	named   bool // by the walk, whose paths are the same whoever waits
}

func newWatch(objects []inspection.Object, addresses []uint64) watch {
	var w watch
	for i, address := range addresses {
		w.targets = append(w.targets, &watched{address: address, object: &objects[i]})
		w.anyGlobal = w.anyGlobal || objects[i].Global
	}
	slices.SortFunc(w.targets, func(a, b *watched) int { return cmp.Compare(a.address, b.address) })
	return w
}

// covers reports whether a target may be in span. Globals without pointers have none.
func (w *watch) covers(span *snapshot.Span) bool {
	return span == nil && w.anyGlobal || span != nil && span.Awaited
}

func (w *watch) within(address, size uint64) []*watched {
	first, _ := slices.BinarySearchFunc(w.targets, address, func(t *watched, address uint64) int { return cmp.Compare(t.address, address) })
	last := first
	for last < len(w.targets) && w.targets[last].address-address < size {
		last++
	}
	return w.targets[first:last]
}

// wants reports whether t could have a better name. That of a field is better than that of a variable which points to it.
func (t *watched) wants() bool { return !t.named || t.object.Declared.Field == "" && !t.object.Global }

func (t *watched) offer(p naming.Place) {
	if t.wants() && (p.Declared.Field != "" || !t.named && (t.object.Declared.Field == "" || t.object.Global)) {
		t.object.Path, t.object.Declared, t.named = p.Path, p.Declared, true
	}
}

// nameAt names the targets that an edge points to. length is the word after the pointer.
func (w *walker) nameAt(e *edge, address, length uint64) {
	place := func() naming.Place { return w.nodeOf(e).place() }
	switch e.action {
	case followChannel:
		for _, t := range w.watch.within(address, 1) {
			if t.wants() && t.object.Kind == inspection.Channel {
				t.offer(place())
			}
		}
	case followPointer:
		w.nameIn(e.typ.Elem, address, 1, place)
	case followSlice:
		if length != unknownLength {
			w.nameIn(e.typ.Elem, address, length, func() naming.Place {
				p := place()
				p.Path += "[]"
				return p
			})
		}
	}
}

// nameIn names the targets that are inside count values of type typ.
func (w *walker) nameIn(typ *gotype.Type, address, count uint64, place func() naming.Place) {
	for _, t := range w.watch.within(address, count*typ.Size) {
		if !t.wants() {
			continue
		}
		if p, ok := place().Within(typ, (t.address-address)%typ.Size, t.object.Kind); ok {
			t.offer(p)
		}
	}
}
