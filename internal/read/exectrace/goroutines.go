package exectrace

import (
	"math/rand/v2"
	"slices"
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

func (t *goroutines) bucket(id uint64) *Slot { return &t.buckets[id*t.scatter>>(t.shift&63)] }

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

// grow is called only when no slot is free.
func (t *goroutines) grow() {
	t.buckets = make([]Slot, 2*len(t.buckets))
	t.shift--
	for s := 1; s < len(t.slots); s++ {
		head := t.bucket(t.slots[s].id)
		t.slots[s].next, *head = *head, Slot(s)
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

func (t goroutines) clone() goroutines {
	t.slots, t.buckets = slices.Clone(t.slots), slices.Clone(t.buckets)
	return t
}
