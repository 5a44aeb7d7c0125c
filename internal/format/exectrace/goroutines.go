package exectrace

import (
	"math/rand/v2"
	"slices"

	"github.com/lagwhy/lagwhy/internal/base/rows"
)

// A goroutine is what ordering needs to know of a live goroutine.
type goroutine struct {
	id        uint64
	seq       uint64 // of its last start or wake, offset by the generation
	next      Slot   // in its hash chain, or in the free list
	state     State  // 0 in a free slot
	assisting bool
	pausing   bool
	marks     bool // it is a background worker of the collector
}

// goroutines gives out slots and finds them by goroutine ID. A server makes and
// ends a goroutine per request, which a Go map is several times too slow for.
type goroutines struct {
	slots   []goroutine // slots[NoGoroutine] is never live
	buckets []Slot
	shift   uint
	scatter uint64 // random, so that no file can aim at one bucket
	free    Slot
}

func newGoroutines() goroutines {
	const bits = 10
	return goroutines{
		slots:   make([]goroutine, 1),
		buckets: make([]Slot, 1<<bits),
		shift:   64 - bits,
		scatter: rand.Uint64() | 1,
	}
}

// bucket keeps 16 IDs in a row within one cache line. The runtime gives them out so, and each generation lists them in order.
func (t *goroutines) bucket(id uint64) *Slot {
	return &t.buckets[(id>>4)*t.scatter>>(t.shift&63)^id&15]
}

func (t *goroutines) find(id uint64) Slot {
	s := *t.bucket(id)
	for s != NoGoroutine && t.slots[s].id != id {
		s = t.slots[s].next
	}
	return s
}

func (t *goroutines) add(id uint64, state State, seq uint64) Slot {
	s := t.free
	if s != NoGoroutine {
		t.free = t.slots[s].next
	} else {
		if 4*len(t.slots) > len(t.buckets) {
			t.grow()
		}
		s = Slot(len(t.slots))
		t.slots = append(t.slots, goroutine{})
	}
	head := t.bucket(id)
	t.slots[s] = goroutine{id: id, seq: seq, next: *head, state: state}
	*head = s
	return s
}

func (t *goroutines) grow() {
	t.buckets = make([]Slot, 2*len(t.buckets))
	t.shift--
	t.chain()
}

// chain puts the live goroutines in buckets that are empty.
func (t *goroutines) chain() {
	for s := range t.slots {
		if g := &t.slots[s]; g.state != 0 {
			head := t.bucket(g.id)
			g.next, *head = *head, Slot(s)
		}
	}
}

func (t *goroutines) remove(s Slot) {
	g := &t.slots[s]
	link := t.bucket(g.id)
	for *link != s {
		link = &t.slots[*link].next
	}
	*link = g.next
	*g = goroutine{next: t.free}
	t.free = s
}

// packedGoroutines is a table without its hash chains, which are made anew.
type packedGoroutines struct {
	slots   rows.Table
	buckets int
	empty   goroutines // without its slots and buckets
}

func (t goroutines) pack() packedGoroutines {
	slots, buckets := t.slots, len(t.buckets)
	t.slots, t.buckets = nil, nil
	return packedGoroutines{rows.Pack(len(slots), 7, func(i int, row []int64) {
		g, nextFree := &slots[i], NoGoroutine
		if g.state == 0 {
			nextFree = g.next
		}
		*(*[7]int64)(row) = [...]int64{int64(g.id), int64(g.seq), int64(g.state), int64(nextFree), rows.Flag(g.assisting), rows.Flag(g.pausing), rows.Flag(g.marks)}
	}), buckets, t}
}

// unpack takes the memory of a table that is no longer used.
func (p packedGoroutines) unpack(spent goroutines) goroutines {
	t := p.empty
	t.slots, t.buckets = rows.Room(p.slots, spent.slots), slices.Grow(spent.buckets[:0], p.buckets)[:p.buckets]
	clear(t.buckets)
	for i, row := range p.slots.All() {
		t.slots[i] = goroutine{id: uint64(row[0]), seq: uint64(row[1]), state: State(row[2]), next: Slot(row[3]), assisting: row[4] != 0, pausing: row[5] != 0, marks: row[6] != 0}
	}
	t.chain()
	return t
}
