package snapshot

import (
	"errors"
	"math/bits"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
)

// The allocator's geometry on 64-bit Linux.
const (
	pageShift = 13
	pageSize  = 1 << pageShift
	// An object with pointers that is larger than this begins with the address of
	// its type. For smaller ones, a bitmap at the end of the span says where they are.
	maxHeaderless = 512

	spanInUse, spanManual = 1, 2

	maxModules = 1000
)

// A Span is a run of memory: heap objects of one size, or stacks, or globals.
type Span struct {
	// What a walk needs at each pointer fills one line of the cache.
	Base       uint64
	ObjectSize uint64 // 0 outside the heap
	Data       []byte // nil if it has no pointers, and so was not copied
	FirstWord  uint64 // its first bit in Pointers
	firstSlot  uint64
	divMul     uint32 // divides by ObjectSize; 0 for a large object
	objects    uint16
	Sampled    bool // it has some of the Samples
	Awaited    bool // it has an object that Waits has returned

	Size        uint64
	freeIndex   uint16
	pointerFree bool
	sweepGen    uint32
	allocBits   []byte
	largeType   uint64 // or for globals, the address of their mask
	specials    uint64
	_           uint64
}

// An Object is a place for one in the heap.
type Object struct {
	Base uint64
	Slot uint64 // numbers it among all places
}

// Object returns the one that holds address, which must be in the span.
func (s *Span) Object(address uint64) (Object, bool) {
	i := (address - s.Base) * uint64(s.divMul) >> 32
	return Object{s.Base + i*s.ObjectSize, s.firstSlot + i}, i < uint64(s.objects)
}

// Bit returns the number in Pointers of the word at address, which must be in the span.
func (s *Span) Bit(address uint64) uint64 { return s.FirstWord + (address-s.Base)/word }

// Word returns the word that a bit of Pointers stands for.
func (s *Span) Word(bit uint64) uint64 { return le.Uint64(s.Data[(bit-s.FirstWord)*word:]) }

// Header returns the bytes that come before the value in each object.
func (s *Span) Header() uint64 {
	if s.pointerFree || s.ObjectSize <= maxHeaderless || s.divMul == 0 {
		return 0
	}
	return word
}

// Descriptor returns the address of the type that the allocator recorded for the object at base, or 0.
func (s *Span) Descriptor(base uint64) uint64 {
	if s.Header() != 0 {
		return le.Uint64(s.Data[base-s.Base:])
	} else if s.pointerFree || s.divMul != 0 {
		return 0
	}
	return s.largeType
}

func (s *Span) isAllocated(i uint64) bool {
	return i < uint64(s.freeIndex) || i/8 < uint64(len(s.allocBits)) && s.allocBits[i/8]>>(i%8)&1 != 0
}

// IsObject reports whether address is in an allocated object, as a word that only may be a pointer has to be.
func (s *Snapshot) IsObject(address uint64) bool {
	span := s.Find(address)
	if span == nil {
		return false
	}
	object, ok := span.Object(address)
	return ok && span.isAllocated(object.Slot-span.firstSlot)
}

// A pageTable gives the span of each page of a 48-bit address space.
type pageTable [1 << 11]*[1 << 11]*[1 << 13]*Span

func (t *pageTable) find(address uint64) *Span {
	if address >= 1<<48 || t[address>>37] == nil {
		return nil
	}
	if pages := t[address>>37][address>>26&(1<<11-1)]; pages != nil {
		return pages[address>>pageShift&(1<<13-1)]
	}
	return nil
}

func (t *pageTable) add(span *Span) {
	for address := span.Base; address < span.Base+span.Size; address += pageSize {
		if t[address>>37] == nil {
			t[address>>37] = new([1 << 11]*[1 << 13]*Span)
		}
		pages := &t[address>>37][address>>26&(1<<11-1)]
		if *pages == nil {
			*pages = new([1 << 13]*Span)
		}
		(*pages)[address>>pageShift&(1<<13-1)] = span
	}
}

// Find returns the span that holds address, or nil.
func (s *Snapshot) Find(address uint64) *Span {
	if span := s.pages.find(address); span != nil {
		return span
	}
	for _, span := range s.Globals {
		if address-span.Base < span.Size {
			return span
		}
	}
	return nil
}

func (s *Snapshot) readSpans() error {
	all := s.elements(s.variables.spans)
	if len(all) == 0 {
		return errors.New("its heap cannot be read: it has ended, or has not finished starting")
	}
	s.Spans = make([]Span, 0, len(all)+2)
	for _, address := range all {
		s.readSpan(s.record(address, s.layout.span.size))
	}
	inHeap, l := len(s.Spans), &s.layout.module
	for address, n := s.moduleAt, 0; address != 0 && n < maxModules; n++ { // any after the first are plug-ins
		m := s.record(address, l.size)
		s.Spans = append(s.Spans,
			Span{Base: m.get(l.data), Size: m.get(l.dataEnd) - m.get(l.data), largeType: m.get(l.dataMask)},
			Span{Base: m.get(l.bss), Size: m.get(l.bssEnd) - m.get(l.bss), largeType: m.get(l.bssMask)})
		address = m.get(l.next)
	}
	for i := range s.Spans {
		span := &s.Spans[i]
		if i < inHeap {
			s.pages.add(span)
		} else {
			s.Globals = append(s.Globals, span)
		}
	}
	return nil
}

func (s *Snapshot) readSpan(m record) {
	l := &s.layout.span
	span, state := Span{Base: m.get(l.start), Size: m.get(l.pages) << pageShift}, m.get(l.state)
	if state != spanInUse && state != spanManual || span.Base%pageSize != 0 || m.get(l.pages) > 1<<27 || span.Base >= 1<<48-span.Size {
		return
	}
	if state == spanInUse {
		span.ObjectSize, span.objects, span.freeIndex = m.get(l.objectSize), uint16(m.get(l.objects)), uint16(m.get(l.freeIndex))
		if span.ObjectSize == 0 || span.ObjectSize > span.Size || span.ObjectSize*uint64(span.objects) > span.Size {
			return
		}
		span.divMul, span.pointerFree = uint32(m.get(l.divMul)), m.get(l.class)&1 != 0
		span.largeType, span.specials, span.sweepGen = m.get(l.largeType), m.get(l.specials), uint32(m.get(l.sweepGen))
		span.allocBits = s.read(m.get(l.allocBits), (uint64(span.objects)+7)/8)
		span.firstSlot = s.Slots
		s.Slots += uint64(span.objects)
		s.Allocated += m.get(l.allocated) * span.ObjectSize
	}
	s.Spans = append(s.Spans, span)
}

// toCopy lists the spans that can hold pointers. Those of the heap are by address, so that neighbours are read as one.
func (s *Snapshot) toCopy() (spans []*Span, ranges []image.Range) {
	spans = make([]*Span, 0, len(s.Spans))
	for _, arenas := range s.pages {
		if arenas == nil {
			continue
		}
		for _, pages := range arenas {
			if pages == nil {
				continue
			}
			for _, span := range pages {
				if span != nil && !span.pointerFree && (len(spans) == 0 || spans[len(spans)-1] != span) {
					spans = append(spans, span)
				}
			}
		}
	}
	spans = append(spans, s.Globals...)
	ranges = make([]image.Range, len(spans))
	for i, span := range spans {
		ranges[i] = image.Range{Start: span.Base, Size: span.Size}
	}
	return spans, ranges
}

// countLive works out what the last collection marked, for want of the runtime's
// variable. Sweeping turns a span's marks into its allocation bits, so it must be over.
func (s *Snapshot) countLive() {
	var live uint64
	var generation uint32
	for i := range s.Spans {
		span := &s.Spans[i]
		if span.ObjectSize == 0 {
			continue
		}
		if span.sweepGen%2 == 0 { // odd while a processor allocates from it
			if generation != 0 && span.sweepGen != generation {
				return
			}
			generation = span.sweepGen
		}
		for _, b := range span.allocBits {
			live += uint64(bits.OnesCount8(b)) * span.ObjectSize
		}
	}
	s.Live = live
}
