package snapshot

import "math/bits"

// Bits is a set of small numbers.
type Bits []uint64

// NewBits returns an empty set for the numbers below n.
func NewBits(n uint64) Bits { return make(Bits, n/64+1) }

// Has reports whether i is in the set.
func (b Bits) Has(i uint64) bool { return b[i/64]&(1<<(i%64)) != 0 }

// Add adds i, and reports whether it is new.
func (b Bits) Add(i uint64) bool {
	had := b.Has(i)
	b[i/64] |= 1 << (i % 64)
	return !had
}

// Take removes i, and reports whether it was there.
func (b Bits) Take(i uint64) bool {
	had := b.Has(i)
	b[i/64] &^= 1 << (i % 64)
	return had
}

// Next returns the first member from i on, or end if there is none before that.
func (b Bits) Next(i, end uint64) uint64 {
	for i < end {
		if rest := b[i/64] >> (i % 64); rest != 0 {
			return min(i+uint64(bits.TrailingZeros64(rest)), end)
		}
		i += 64 - i%64
	}
	return end
}
