// Package holders finds what keeps a snapshot's heap alive.
//
// It walks from the roots with the program's types, and gives each object to
// the first path that reaches it. The collector's own bitmap says which words
// are pointers, and each is followed once. So a wrong or missing type can cost
// a name, but never an object.
package holders

import (
	"cmp"
	"context"
	"slices"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
)

const (
	word = gotype.Word
	// small is the most elements of a container that is walked at once. Larger ones
	// wait for all that is nearer, so that an element's pointer to something shared does not name it.
	small = 64
	// wide is more than the structure around a program's containers ever needs of the queue.
	wide = 1 << 16
	// maxPutOff is the most pointers of unknown type that wait for a typed path to the same object.
	maxPutOff = 1 << 19
	// minBlock is the least object that can be said to be pinned.
	minBlock = 256
	// unknownLength stands for a length that was in a register.
	unknownLength = 1<<64 - 1
)

type walker struct {
	*snapshot.Snapshot
	ctx      context.Context
	unseen   snapshot.Bits // the pointers that have yet to be followed
	claimed  snapshot.Bits // the objects that a node has paid for
	root     *node
	nodes    map[childKey]*node
	views    []*view
	plans    map[*gotype.Type][]slot
	closures map[uint64]*closure // by entry
	guesses  map[guessKey]*target
	maps     mapLayout
	frames   []snapshot.Frame // of one goroutine

	batch   *snapshot.Batch[item]
	near    queue
	large   []item
	putOff  queue             // objects with pointers that their types did not explain, and such pointers
	partial map[uint64]*piece // by the object's base
	pieces  []*piece          // in the order found

	samples samples
	watch   watch
}

// An item is values to scan, or for a view without a type an object to scan or a pointer to follow.
type item struct {
	address uint64
	count   uint32
	view    uint32 // its index, and claimer
}

// claimer marks the item that must see to it that its object's other pointers are followed.
const claimer = 1 << 31

type queue struct {
	items []item
	head  int
}

func (q *queue) len() int { return len(q.items) - q.head }

func (q *queue) push(it item) {
	if q.head > 0 && len(q.items) == cap(q.items) && q.head >= len(q.items)/2 {
		q.items, q.head = q.items[:copy(q.items, q.items[q.head:])], 0
	}
	q.items = append(q.items, it)
}

func (q *queue) first() item {
	q.head++
	return q.items[q.head-1]
}

// A region is memory to scan: part of a span, or a variable put together from its pieces.
type region struct {
	data   []byte
	unseen snapshot.Bits
	bit    uint64 // of the first word
}

func (w *walker) regionAt(span *snapshot.Span, address uint64) region {
	return region{span.Data[address-span.Base:], w.unseen, span.Bit(address)}
}

func (r region) word(offset uint64) uint64 {
	if offset+word > uint64(len(r.data)) {
		return 0
	}
	return le.Uint64(r.data[offset:])
}

// take returns the pointer at offset, or 0 if it is nil, is no pointer, or has been taken.
func (r region) take(offset uint64) uint64 {
	if offset+word > uint64(len(r.data)) || !r.unseen.Take(r.bit+offset/word) {
		return 0
	}
	return le.Uint64(r.data[offset:])
}

// drain scans all that has been reached, apart from what was put off. It finishes
// with one path's large containers before it begins another's, so that of two
// indexes of the same objects one gets them all, and the same one each time.
func (w *walker) drain() {
	var waiting []item // the next is last
	for w.drainNear(wide); w.ctx.Err() == nil; w.drainNear(0) {
		slices.Reverse(w.large)
		slices.SortStableFunc(w.large, func(a, b item) int { return cmp.Compare(b.view&^claimer, a.view&^claimer) })
		if waiting, w.large = append(waiting, w.large...), w.large[:0]; len(waiting) == 0 {
			return
		}
		v := waiting[len(waiting)-1].view &^ claimer
		for ; len(waiting) > 0 && waiting[len(waiting)-1].view&^claimer == v; waiting = waiting[:len(waiting)-1] {
			w.scanLarge(waiting[len(waiting)-1])
		}
	}
}

func (w *walker) scanLarge(rest item) {
	size := w.views[rest.view&^claimer].typ.Size
	if rest.view&claimer == 0 && !w.hasUnseen(w.Find(rest.address), rest.address, small*size) {
		return // many slices share it
	}
	for rest.count > 0 {
		part := rest
		if part.count > small {
			part.count, part.view = small, part.view&^claimer
		}
		if w.scanItem(part); w.near.len() >= w.batch.Size {
			w.drainNear(0)
		}
		rest.address, rest.count = rest.address+small*size, rest.count-part.count
	}
}

// drainNear scans breadth first while at most limit items wait. Past that it takes
// the latest in batches, which is faster and keeps the queue from growing with the heap.
func (w *walker) drainNear(limit int) {
	for n := 1; w.near.len() > 0; n++ {
		switch {
		case n%256 == 0 && w.ctx.Err() != nil:
			w.near = queue{}
		case w.putOff.len() > maxPutOff:
			w.scanItem(w.putOff.first())
		case w.near.len() <= limit:
			w.scanItem(w.near.first())
		default:
			top, rest := w.batch.Take(w.near.items[w.near.head:])
			w.near.items = w.near.items[:w.near.head+len(rest)]
			for i, it := range top {
				w.batch.Prefetch(top, i)
				w.scanItem(it)
			}
		}
	}
}

// finish follows what was put off too, and gives away the blocks of which only parts were reached.
func (w *walker) finish() {
	for w.drain(); w.putOff.len()+len(w.pieces) > 0 && w.ctx.Err() == nil; w.drain() {
		if w.putOff.len() > 0 {
			w.scanItem(w.putOff.first())
		} else {
			w.settlePieces()
		}
	}
}

func (w *walker) scanItem(it item) {
	v, span := w.views[it.view&^claimer], w.Find(it.address)
	switch {
	case v.typ == nil && it.count == 0:
		w.guess(it.address, v.node)
	case v.typ == nil:
		w.scanUnknown(span, it.address, uint64(it.count), v.node)
	default:
		r := w.regionAt(span, it.address)
		for i := range uint64(it.count) {
			w.scan(v, r, i*v.typ.Size)
		}
		if it.view&claimer != 0 {
			w.keepRest(span, it.address, v.owner)
		}
	}
}

// keepRest puts off the object at address if it has pointers that still lead somewhere.
func (w *walker) keepRest(span *snapshot.Span, address uint64, n *node) {
	object, ok := span.Object(address)
	if !ok || span.Data == nil {
		return
	}
	end := span.Bit(object.Base + span.ObjectSize)
	for bit := w.unseen.Next(span.Bit(object.Base), end); bit < end; bit = w.unseen.Next(bit+1, end) {
		if to := w.Find(span.Word(bit)); to != nil && w.unclaimed(to, span.Word(bit)) {
			w.putOff.push(w.unknownItem(n, object.Base, span.ObjectSize/word))
			return
		}
	}
}

func (w *walker) unknownItem(n *node, address, words uint64) item {
	return item{address, uint32(min(words, 1<<32-1)), w.viewAt(n, n, nil, false).index}
}

func (w *walker) unclaimed(span *snapshot.Span, address uint64) bool {
	object, ok := span.Object(address)
	return ok && !w.claimed.Has(object.Slot)
}

// claim has n pay for the object at address, and reports whether nothing had.
func (w *walker) claim(span *snapshot.Span, address uint64, n *node) bool {
	object, ok := span.Object(address)
	if !ok || !w.claimed.Add(object.Slot) {
		return false
	}
	n.bytes += int64(span.ObjectSize)
	n.objects++
	if span.Sampled {
		w.samples.keep(object.Slot, n)
	}
	return true
}

// isNews reports whether size bytes at address have anything to offer: their object, or pointers.
// It looks only at the start of a long run, and leaves the rest to whoever claimed it.
func (w *walker) isNews(span *snapshot.Span, address, size uint64) bool {
	return w.unclaimed(span, address) || w.hasUnseen(span, address, size)
}

// isFirst reports whether no other pointer has yet been counted for what is at address.
func (w *walker) isFirst(span *snapshot.Span, address uint64) bool {
	return span.ObjectSize == 0 || w.unclaimed(span, address)
}

func (w *walker) hasUnseen(span *snapshot.Span, address, size uint64) bool {
	if span.Data == nil {
		return false
	}
	end := span.Bit(address + min(size, 4<<10, span.Base+uint64(len(span.Data))-address))
	return w.unseen.Next(span.Bit(address), end) < end
}

// An extent is the values that a pointer or a slice stands for.
type extent struct {
	address, length, capacity uint64
	large                     bool // part of a large container
}

func one(address uint64) extent { return extent{address: address, length: 1, capacity: 1} }

// reach gives to t the values of x, which are in span, and returns how many there really are.
func (w *walker) reach(span *snapshot.Span, x extent, t *target) uint64 {
	v, size := t.view, max(t.typ.Size, 1)
	object, inHeap := span.Object(x.address)
	end := span.Base + uint64(len(span.Data))
	if inHeap {
		end = object.Base + span.ObjectSize
	} else if span.ObjectSize != 0 || x.length == unknownLength {
		return 0
	}
	if room := end - x.address; x.capacity > 1 || size > room {
		x.length, x.capacity = min(x.length, room/size), min(x.capacity, room/size)
	}
	it := item{x.address, uint32(min(x.length, 1<<32-1)), v.index}

	used, spare := x.length*size, (max(x.capacity, x.length)-x.length)*size
	switch {
	case !inHeap:
	case span.ObjectSize >= minBlock && 2*used < span.ObjectSize:
		w.reachPart(span, object, used, spare, v.owner)
	case w.claim(span, x.address, v.owner):
		it.view |= claimer
		v.owner.spare += int64(spare)
	}

	switch {
	case span.Data == nil || x.address%word != 0 && it.view&claimer == 0:
	case len(v.edges) == 0 || x.address%word != 0:
		if it.view&claimer != 0 {
			w.keepRest(span, x.address, v.owner)
		}
	case x.length > small || x.large && x.length > 0:
		w.large = append(w.large, it)
	default:
		w.near.push(it)
	}
	return x.length
}

// A piece is an object of which only small parts have been reached.
type piece struct {
	span        *snapshot.Span
	base        uint64
	first       *node
	used, spare uint64
}

// reachPart leaves a large object for any path that holds the whole of it.
func (w *walker) reachPart(span *snapshot.Span, object snapshot.Object, used, spare uint64, n *node) {
	if w.claimed.Has(object.Slot) {
		return
	}
	p := w.partial[object.Base]
	if p == nil {
		p = &piece{span: span, base: object.Base, first: n, spare: spare}
		w.partial[object.Base], w.pieces = p, append(w.pieces, p)
	}
	if p.used += used; len(w.pieces) > maxPutOff/4 {
		w.settlePieces()
	}
}

func (w *walker) settlePieces() {
	for _, p := range w.pieces {
		if !w.claim(p.span, p.base, p.first) {
			continue
		}
		if size := p.span.ObjectSize; 2*p.used < size {
			spare := min(p.spare, size-p.used)
			p.first.spare += int64(spare)
			if rest := size - p.used - spare; 2*rest > size { // and not just the rounding of a size class
				p.first.pinned += int64(rest)
			}
		}
		w.keepRest(p.span, p.base, p.first)
	}
	w.pieces = nil
	clear(w.partial)
}
