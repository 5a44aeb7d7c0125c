package holders

import (
	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// guess follows a pointer of unknown type. The object may still say what it is:
// the allocator records the type of a large one, and a closure begins with its function.
func (w *walker) guess(address uint64, n *node) {
	span := w.Find(address)
	if span == nil || !w.unclaimed(span, address) {
		return
	}
	object, _ := span.Object(address)
	if span.Data == nil {
		w.claim(span, address, n)
		return
	}
	start := object.Base + span.Header()
	first := span.Bit(start)
	if t := w.recordedType(span, object); t != nil {
		count := (object.Base + span.ObjectSize - start) / t.Size
		name, shape := t.Short(), inspection.Map
		if !t.Entries {
			if shape = ""; count > 1 {
				name, shape = "[]"+name, inspection.Slice
			}
		}
		to := w.guessed(n, span.Descriptor(object.Base)+min(count-1, 1), func() target {
			child := w.child(n, step{kind: inspection.Dynamic, name: name, typ: t})
			if child != n {
				child.shape = shape
			}
			return w.targetAt(child, t, shape == inspection.Slice)
		})
		if !to.folded {
			to.view.owner.count++
		}
		w.reach(span, extent{address: start, length: count, capacity: count}, to)
	} else if c := w.closureAt(span.Word(first)); c != nil && !w.Pointers.Has(first) && address == start {
		w.reachClosure(span, start, w.guessed(n, span.Word(first), func() target { return w.closureTarget(n, c, span) }))
	} else {
		w.claim(span, address, n)
		w.near.push(w.unknownItem(n, object.Base, span.ObjectSize/word))
	}
}

func (w *walker) recordedType(span *snapshot.Span, object snapshot.Object) *gotype.Type {
	descriptor := span.Descriptor(object.Base)
	if !w.Types.InBinary(descriptor) {
		return nil
	}
	t := w.Types.At(descriptor)
	if t == nil || t.Size < word || t.Size > span.ObjectSize-span.Header() {
		return nil
	}
	return t
}

type guessKey struct {
	node *node
	word uint64
}

// guessed returns the target for what a word has shown an object at n to be.
func (w *walker) guessed(n *node, word uint64, find func() target) *target {
	t := w.guesses[guessKey{n, word}]
	if t == nil {
		found := find()
		t, w.guesses[guessKey{n, word}] = &found, &found
	}
	return t
}

// scanUnknown follows the pointers among some words of unknown type. It knows interfaces by their first words.
func (w *walker) scanUnknown(span *snapshot.Span, address, words uint64, n *node) {
	first := span.Bit(address)
	end := first + words
	for bit := w.unseen.Next(first, end); bit < end; bit = w.unseen.Next(bit+1, end) {
		if bit > span.FirstWord && !w.Pointers.Has(bit-1) && w.scanIfInterface(span, bit-1, n) {
			continue
		}
		w.unseen.Take(bit)
		w.guess(span.Word(bit), n)
	}
}

var methodsType = &gotype.Type{Name: "interface", Kind: gotype.Interface, Size: 2 * word}

func (w *walker) scanIfInterface(span *snapshot.Span, bit uint64, n *node) bool {
	to := w.Find(span.Word(bit + 1))
	if to == nil || !w.unclaimed(to, span.Word(bit+1)) {
		return false
	}
	t := w.interfaceWith(span.Word(bit))
	if t != nil {
		w.scan(w.viewAt(n, n, t, false), w.regionAt(span, span.Base+(bit-span.FirstWord)*word), 0)
	}
	return t != nil
}

// interfaceWith returns the kind of interface that begins with first, or nil if none of the binary's does.
func (w *walker) interfaceWith(first uint64) *gotype.Type {
	if first%word != 0 || !w.IsConstant(first) {
		return nil
	}
	if w.Types.InBinary(w.Word(first)) && w.Types.InBinary(w.Word(first+word)) { // an itab's two types
		if t := w.Types.At(w.Word(first)); t != nil && t.Kind == gotype.Interface {
			return methodsType
		}
	} else if w.Types.InBinary(first) && w.Types.At(first) != nil {
		return anyType
	}
	return nil
}
