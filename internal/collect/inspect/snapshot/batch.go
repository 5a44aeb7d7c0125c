package snapshot

import "slices"

// A Batch takes work off a walk's stack, in order of address. Following pointers
// as they come misses the cache and the TLB at each one, and is several times slower.
type Batch[T any] struct {
	Size    int // the most that it takes
	address func(T) uint64
	a, b    []T
	pages   *pageTable
	sum     byte // keeps Prefetch's loads from being dropped
}

// NewBatch returns one that is large enough to find neighbours in the heap of s, and small beside it.
func NewBatch[T any](s *Snapshot, address func(T) uint64) *Batch[T] {
	return &Batch[T]{Size: int(min(max(s.Copied>>12, 1<<10), 1<<18)), address: address, pages: &s.pages}
}

// Take returns the top of stack, which is valid until the next call, and the rest.
func (b *Batch[T]) Take(stack []T) (top, rest []T) {
	const digit = 11
	rest = stack[:len(stack)-min(len(stack), b.Size)]
	b.a = append(b.a[:0], stack[len(rest):]...)
	if len(b.a) < 1<<digit/4 {
		return b.a, rest
	}
	// A radix sort by the page within 32 GB, which is near enough.
	b.b = slices.Grow(b.b[:0], len(b.a))[:len(b.a)]
	for shift := pageShift; shift < pageShift+2*digit; shift += digit {
		var starts [1<<digit + 1]int32
		for _, each := range b.a {
			starts[b.address(each)>>shift%(1<<digit)+1]++
		}
		for i := range 1 << digit {
			starts[i+1] += starts[i]
		}
		for _, each := range b.a {
			next := &starts[b.address(each)>>shift%(1<<digit)]
			b.b[*next] = each
			*next++
		}
		b.a, b.b = b.b, b.a
	}
	return b.a, rest
}

// Prefetch, called as each of top is taken up, brings the memory of the next few into the cache, so that the waits for it overlap.
func (b *Batch[T]) Prefetch(top []T, i int) {
	const few = 32
	if i%few != 0 {
		return
	}
	var places [few]*byte
	n := 0
	for _, each := range top[i:min(i+few, len(top))] {
		address := b.address(each)
		if span := b.pages.find(address); span != nil && span.Data != nil {
			places[n], n = &span.Data[address-span.Base], n+1
		}
	}
	for _, place := range places[:n] {
		b.sum += *place
	}
}
