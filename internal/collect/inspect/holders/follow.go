package holders

import (
	"cmp"
	"encoding/binary"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

var le = binary.LittleEndian

var byteType = &gotype.Type{Name: "uint8", Size: 1}

// scan follows the pointers of the value at offset in r.
func (w *walker) scan(v *view, r region, offset uint64) {
	for i := range v.edges {
		e := &v.edges[i]
		at := offset + e.offset
		switch e.action {
		case followInterface:
			w.followInterface(e, r, at)
			continue
		case scanArray:
			w.scanArray(e, r, at)
			continue
		}
		address := r.take(at)
		if address == 0 {
			continue
		}
		span := w.Find(address)
		if w.watch.covers(span) {
			w.nameAt(e, address, r.word(at+word))
		}
		if span == nil {
			continue
		}
		switch e.action {
		case followPointer:
			w.followPointer(e, span, address)
		case followString:
			w.followString(e, span, address, r.word(at+word))
		case followSlice:
			x := extent{address: address, length: r.word(at + word), capacity: r.word(at + 2*word)}
			if e.typ.Size == 0 || x.capacity == unknownLength { // a pool's, or in a register
				x.capacity = x.length
			}
			w.followSlice(e, span, x)
		case followMap:
			w.followMap(e, span, address)
		case followChannel:
			w.followChannel(e, span, address)
		case followFunc:
			w.followFunc(e, span, address)
		case followTrieNode:
			w.followTrieNode(e, span, address)
		case followUnknown:
			if w.unclaimed(span, address) {
				w.count(e, &target{})
				w.putOff.push(w.unknownItem(e.node, address, 0))
			}
		}
	}
}

// count notes that e has led to something new.
func (w *walker) count(e *edge, t *target) {
	switch n := w.nodeOf(e); {
	case t.folded:
		t.view.owner.links++
	case e.counts():
		n.count++
	default:
		n.links++
	}
}

// next returns the target of an edge that always leads to the same type.
func (w *walker) next(e *edge, t *gotype.Type, elements bool, shape inspection.Shape) *target {
	if e.next.view == nil {
		n := w.nodeOf(e)
		if e.next = w.targetAt(n, t, elements && !e.inside); !e.next.folded && !e.inside {
			n.shape = cmp.Or(n.shape, shape)
			n.blob = shape == inspection.Slice && len(e.next.view.edges) == 0
		}
	}
	return &e.next
}

func (w *walker) followPointer(e *edge, span *snapshot.Span, address uint64) {
	if w.isNews(span, address, e.typ.Elem.Size) {
		t := w.next(e, e.typ.Elem, false, "")
		if w.isFirst(span, address) {
			w.count(e, t)
		}
		w.reach(span, one(address), t)
	}
}

func (w *walker) followString(e *edge, span *snapshot.Span, address, length uint64) {
	if w.unclaimed(span, address) {
		t := w.next(e, byteType, false, "")
		w.count(e, t)
		w.reach(span, extent{address: address, length: length, capacity: length}, t)
	}
}

func (w *walker) followSlice(e *edge, span *snapshot.Span, x extent) {
	if w.isNews(span, x.address, min(x.length, small)*e.typ.Elem.Size) {
		t, first := w.next(e, e.typ.Elem, true, inspection.Slice), w.isFirst(span, x.address)
		if length := w.reach(span, x, t); first {
			w.count(e, t)
			t.view.owner.entries += int64(length)
		}
	}
}

func (w *walker) scanArray(e *edge, r region, at uint64) {
	if e.next.view == nil {
		n := w.nodeOf(e)
		n.shape = cmp.Or(n.shape, inspection.Array)
		e.next.view = w.viewAt(n, w.child(n, element("[]", e.typ.Elem)), e.typ.Elem, true)
	}
	w.count(e, &e.next)
	e.node.entries += int64(e.typ.Len)
	for i, size := uint64(0), e.typ.Elem.Size; i < e.typ.Len && at+i*size < uint64(len(r.data)); i++ {
		w.scan(e.next.view, r, at+i*size)
	}
}

// A mapLayout is where the headers of maps keep things. A runtime has only one of the two kinds.
type mapLayout struct {
	swiss                                bool
	length                               uint64
	logBuckets, buckets, oldBuckets      uint64
	directory, tables, groups, lastGroup uint64
	channelLength, channelSize, buffer   uint64
}

func (w *walker) readMapLayout() {
	offset := func(name, path string) uint64 {
		f, _ := w.Struct(name).Field(path) // without it, the entries are followed as unknown
		return f.Offset
	}
	const old, swiss, table, channel = "runtime.hmap", "internal/runtime/maps.Map", "internal/runtime/maps.table", "runtime.hchan"
	w.maps = mapLayout{
		swiss: w.Struct(swiss) != nil, length: offset(old, "count") + offset(swiss, "used"),
		logBuckets: offset(old, "B"), buckets: offset(old, "buckets"), oldBuckets: offset(old, "oldbuckets"),
		directory: offset(swiss, "dirPtr"), tables: offset(swiss, "dirLen"),
		groups: offset(table, "groups.data"), lastGroup: offset(table, "groups.lengthMask"),
		channelLength: offset(channel, "qcount"), channelSize: offset(channel, "dataqsiz"), buffer: offset(channel, "buf"),
	}
}

// enter claims one of the runtime's records for n, and returns it to be read. It has no data if it has no pointers.
func (w *walker) enter(address uint64, n *node) (r region, done func()) {
	span := w.Find(address)
	if span == nil {
		return region{}, func() {}
	}
	if claimed := w.claim(span, address, n); span.Data == nil || address%word != 0 {
		return region{}, func() {}
	} else if !claimed {
		return w.regionAt(span, address), func() {}
	}
	return w.regionAt(span, address), func() { w.keepRest(span, address, n) }
}

func (w *walker) reachAt(x extent, t *target) {
	if span := w.Find(x.address); span != nil {
		w.reach(span, x, t)
	}
}

func (w *walker) followMap(e *edge, span *snapshot.Span, address uint64) {
	l := &w.maps
	if !w.isNews(span, address, max(l.buckets, l.directory)+word) {
		return
	}
	t := w.next(e, e.typ.Elem, false, inspection.Map)
	w.count(e, t)
	n := t.view.owner
	header, done := w.enter(address, n)
	defer done()
	length := header.word(l.length)
	n.entries += int64(min(length, 1<<40))
	entries := func(address, count uint64) { w.reachAt(extent{address, count, count, length > small}, t) }

	switch tables := header.word(l.tables); {
	case !l.swiss:
		// Spare overflow buckets follow the others, and are reached from those that use them.
		count := uint64(1) << (header.word(l.logBuckets&^7) >> (8 * (l.logBuckets % 8)) & 63)
		entries(header.take(l.buckets), count)
		entries(header.take(l.oldBuckets), (count+1)/2)
	case tables == 0:
		entries(header.take(l.directory), 1)
	default:
		directory, done := w.enter(header.take(l.directory), n)
		for i := range min(tables, uint64(len(directory.data))/word) {
			table, done := w.enter(directory.take(i*word), n)
			entries(table.take(l.groups), table.word(l.lastGroup)+1)
			done()
		}
		done()
	}
}

func (w *walker) followChannel(e *edge, span *snapshot.Span, address uint64) {
	if !w.isNews(span, address, w.maps.buffer+word) {
		return
	}
	t := w.next(e, e.typ.Elem, true, inspection.Buffer)
	w.count(e, t)
	channel, done := w.enter(address, t.view.owner)
	t.view.owner.entries += int64(min(channel.word(w.maps.channelLength), 1<<40))
	if size, buffer := channel.word(w.maps.channelSize), channel.take(w.maps.buffer); size > 0 {
		w.reachAt(extent{address: buffer, length: size, capacity: size}, t)
	}
	done()
}

func (e *edge) remember(key uint64, t target) *target {
	if e.dynamic == nil {
		e.dynamic = map[uint64]*target{}
	}
	e.dynamic[key] = &t
	return &t
}

func (w *walker) followTrieNode(e *edge, span *snapshot.Span, address uint64) {
	if span.Data == nil || !w.unclaimed(span, address) {
		return
	}
	isEntry := uint64(span.Data[address-span.Base] & 1)
	t := e.dynamic[isEntry]
	if t == nil {
		if t = e.remember(isEntry, target{typ: w.trieType(e.typ.Elem, isEntry == 1)}); t.typ != nil {
			*t = w.targetAt(w.nodeOf(e), t.typ, false)
		}
	}
	w.reachOrGuess(e, span, address, t)
}

func (w *walker) reachOrGuess(e *edge, span *snapshot.Span, address uint64, t *target) {
	if w.count(e, t); t.typ == nil {
		w.putOff.push(w.unknownItem(e.node, address, 0))
	} else {
		w.reach(span, one(address), t)
	}
}

func (w *walker) followInterface(e *edge, r region, at uint64) {
	if at+2*word > uint64(len(r.data)) || !r.unseen.Has(r.bit+at/word+1) {
		return
	}
	key, address := r.word(at), r.word(at+word)
	span := w.Find(address)
	if span == nil || span.ObjectSize != 0 && !w.isNews(span, address, span.ObjectSize) {
		r.take(at + word)
		return
	}
	t := e.dynamic[key]
	if t == nil {
		t = e.remember(key, w.dynamicTarget(w.nodeOf(e), w.Types.InInterface(e.typ.Kind, key)))
	}
	if t.typ != nil && t.typ.Direct {
		if e.counts() && w.isFirst(span, address) {
			e.node.count++
		}
		w.scan(t.view, r, at+word)
		if address = r.take(at + word); address != 0 { // of a type that plans leave out
			w.putOff.push(w.unknownItem(e.node, address, 0))
		}
		return
	}
	r.take(at + word)
	if t.typ != nil && !t.folded && t.view.owner != e.node {
		t.view.owner.count++
	}
	w.reachOrGuess(e, span, address, t)
}

// dynamicTarget returns where a value of type t goes that is in an interface at n.
func (w *walker) dynamicTarget(n *node, t *gotype.Type) target {
	if t == nil {
		return target{}
	}
	parent, named := n, t
	if t.Kind == gotype.Pointer {
		named = t.Elem
	}
	// A closure has a step of its own, and a context goes on in the same node.
	if shape, _ := containerOf(named); t.Kind != gotype.Func && shape != inspection.Context {
		n = w.child(n, step{kind: inspection.Dynamic, name: t.Short(), typ: t})
	}
	if t.Direct {
		return target{typ: t, view: w.viewAt(n, n, t, n != parent)}
	}
	return w.targetAt(n, t, false)
}
