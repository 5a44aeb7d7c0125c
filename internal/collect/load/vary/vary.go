// Package vary gives each request of a load its own values: a counter, a
// random number, a UUID or a row of a CSV file. A value depends only on the
// seed, its name and the request's number, so a run can be repeated, and a name
// has one value throughout a request. Errors never quote a value.
package vary

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/fnv"
	"iter"
	"math/bits"
	"strconv"
	"strings"
	"sync/atomic"
)

// A Set is the variables of a load. Once they are defined, any goroutine may use it.
type Set struct {
	seed        uint64
	variables   map[string]*variable
	rows        int // of the CSV file
	taken       atomic.Int64
	first, step int64 // of the rows that this Set gives
}

type kind int

const (
	counter kind = iota
	random
	uuid
	column
)

type variable struct {
	name      string
	kind      kind
	key       uint64 // sets its random numbers apart from those of other names and seeds
	low, high int64
	cells     []string
}

// A Row stands for the values of one request.
type Row int64

// These rows have every random number at an end of its range.
const (
	lowest Row = -1 - iota
	highest
)

// NewSet returns a Set without variables.
func NewSet(seed uint64) *Set { return &Set{seed: seed, step: 1, variables: map[string]*variable{}} }

// Next returns a row that no request has had. Later runs go on where the last
// stopped, so that a repeat does not find the caches that it warmed.
func (s *Set) Next() Row { return Row(s.first + (s.taken.Add(1)-1)*s.step) }

// Share leaves this Set one row in every so many, so that no two machines of a load give the same.
func (s *Set) Share(index, of int) { s.first, s.step = int64(index), int64(of) }

// Samples yields the rows with which to try a request before the load: the ends
// of each range, and then the CSV file's. With each comes its name for a message.
func (s *Set) Samples() iter.Seq2[Row, string] {
	return func(yield func(Row, string) bool) {
		more := yield(lowest, "the lowest values") && yield(highest, "the highest values")
		for row := 0; more && row < s.rows; row++ {
			more = yield(Row(row), "row "+strconv.Itoa(row+1)+" of the CSV file")
		}
	}
}

// Seed returns the seed, or nil if nothing depends on it. The Set may be nil.
func (s *Set) Seed() *uint64 {
	if s != nil {
		for _, v := range s.variables {
			if v.kind == random || v.kind == uuid {
				return new(s.seed)
			}
		}
	}
	return nil
}

var errForm = errors.New("write it as id=counter, id=counter:1000, id=random:1..1000 or id=uuid")

// Define adds a variable: NAME=counter[:FIRST], NAME=random:LOW..HIGH or NAME=uuid.
func (s *Set) Define(definition string) (err error) {
	name, source, _ := strings.Cut(definition, "=")
	if !isName(name) {
		return errForm
	}
	hash := fnv.New64a()
	hash.Write([]byte(name))
	v := &variable{name: name, key: mix(hash.Sum64() ^ mix(s.seed)), low: 1}
	switch word, argument, hasArgument := strings.Cut(source, ":"); {
	case word == "counter" && hasArgument:
		v.low, err = strconv.ParseInt(argument, 10, 63) // it has room to count on
	case word == "counter":
	case word == "uuid" && !hasArgument:
		v.kind = uuid
	case word == "random":
		low, high, _ := strings.Cut(argument, "..")
		v.kind = random
		if v.low, err = strconv.ParseInt(low, 10, 64); err == nil {
			v.high, err = strconv.ParseInt(high, 10, 64)
		}
		if err == nil && v.low > v.high {
			return fmt.Errorf("the range of %s is empty: write its lower end first", name)
		}
	default:
		err = errForm
	}
	if err != nil {
		return errForm
	}
	return s.add(v)
}

func (s *Set) add(v *variable) error {
	if s.variables[v.name] != nil {
		return fmt.Errorf("{{%s}} is defined twice: rename one", v.name)
	}
	s.variables[v.name] = v
	return nil
}

// append writes the variable's value. Only a cell can need escaping.
func (v *variable) append(dst []byte, row Row, escape escaper) []byte {
	n := int64(max(row, 0))
	switch v.kind {
	case counter:
		return strconv.AppendInt(dst, v.low+n, 10)
	case random:
		return strconv.AppendInt(dst, v.pick(row), 10)
	case uuid:
		return appendUUID(dst, v.draw(2*n), v.draw(2*n+1))
	}
	cell := v.cells[n%int64(len(v.cells))]
	if escape != nil {
		cell = escape(cell)
	}
	return append(dst, cell...)
}

func (v *variable) pick(row Row) int64 {
	switch row {
	case lowest:
		return v.low
	case highest:
		return v.high
	}
	offset := v.draw(int64(row))
	if span := uint64(v.high-v.low) + 1; span != 0 { // 0 is all of int64
		offset, _ = bits.Mul64(offset, span)
	}
	return v.low + int64(offset)
}

// draw returns the nth number of the variable's SplitMix64 sequence.
func (v *variable) draw(n int64) uint64 { return mix(v.key + uint64(n)*0x9e3779b97f4a7c15) }

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// appendUUID writes a UUID of version 4.
func appendUUID(dst []byte, high, low uint64) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], high)
	binary.BigEndian.PutUint64(id[8:], low)
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}
