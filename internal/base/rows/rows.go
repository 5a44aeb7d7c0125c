// Package rows keeps a long table of numbers in a few bytes a row, where each
// row is much like the one before it, as the goroutines of one program are.
package rows

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
)

// A Table is packed rows. Each is a mask of the columns that differ from the
// row before, then the differences. Columns that often differ are best put first.
type Table struct {
	data          []byte
	width, length int
}

// Pack makes a table of so many rows, of up to 64 columns. fill sets every column of row i.
func Pack(length, width int, fill func(i int, row []int64)) Table {
	data := make([]byte, 0, 8*length)
	row, before := make([]int64, width), make([]int64, width)
	for i := range length {
		fill(i, row)
		var differ uint64
		for column, value := range row {
			if value != before[column] {
				differ |= 1 << column
			}
		}
		for data = binary.AppendUvarint(data, differ); differ != 0; differ &= differ - 1 {
			column := bits.TrailingZeros64(differ)
			data = binary.AppendVarint(data, row[column]-before[column])
		}
		row, before = before, row
	}
	return Table{slices.Clone(data), width, length}
}

// Len returns the number of rows.
func (t Table) Len() int { return t.length }

// Size returns the bytes that the table takes.
func (t Table) Size() int { return len(t.data) }

// All gives the rows in order. Each is only lent, and must not be changed.
func (t Table) All() iter.Seq2[int, []int64] {
	return func(yield func(int, []int64) bool) {
		data, row := t.data, make([]int64, t.width)
		for i := range t.length {
			differ, n := binary.Uvarint(data)
			for data = data[n:]; differ != 0; differ &= differ - 1 {
				change, n := binary.Varint(data)
				row[bits.TrailingZeros64(differ)] += change
				data = data[n:]
			}
			if !yield(i, row) {
				return
			}
		}
	}
}

// Room returns a slice with an element for each of t's rows, in spent's memory if that is enough. The elements are not cleared.
func Room[T any](t Table, spent []T) []T { return slices.Grow(spent[:0], t.length)[:t.length] }

// Flag returns a condition as a column's value.
func Flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
