package exectrace

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"time"
)

// maxBatches bounds one generation, at 16 GiB of full batches.
const maxBatches = 1 << 18

// A batch says where a run of records is, which one thread wrote.
type batch struct {
	offset int64 // of the records
	thread uint64
	ticks  uint64
	size   int32
	first  byte // tells a thread's events from the tables
}

// A layout is what the batch headers tell of one generation.
type layout struct {
	offset, end        int64
	batches            []batch
	rate               tickRate
	minTicks, maxTicks uint64
	tableBytes         int // in strings and stacks
	hasStrings         bool
	hasStacks          bool
}

// A byteSource gives the byte at an offset, or io.EOF. Offsets mostly rise.
type byteSource interface {
	byteAt(offset int64) (byte, error)
}

// A window is the byteSource of a file. It is small because scanning skips
// from one header to the next.
type window struct {
	file   io.ReaderAt
	offset int64
	size   int
	bytes  [512]byte
}

func (w *window) byteAt(offset int64) (byte, error) {
	if offset < w.offset || offset >= w.offset+int64(w.size) {
		var err error
		w.offset = offset
		if w.size, err = w.file.ReadAt(w.bytes[:], offset); w.size == 0 {
			return 0, err
		}
	}
	return w.bytes[offset-w.offset], nil
}

// A scanner reads from a byteSource, and after an error returns zeros.
type scanner struct {
	source byteSource
	offset int64
	err    error
}

func (s *scanner) byte() (b byte) {
	if s.err == nil {
		b, s.err = s.source.byteAt(s.offset)
		s.offset++
	}
	return b
}

func (s *scanner) number() (v uint64) {
	for i := range binary.MaxVarintLen64 {
		b := s.byte()
		v |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			return v
		}
	}
	s.err = damaged("a number near byte %d does not end", s.offset)
	return 0
}

// scan lays out the generation at offset. It returns io.EOF if the trace ends there.
func (l *layout) scan(source byteSource, f format, offset int64) error {
	*l = layout{offset: offset, end: offset, batches: l.batches[:0], minTicks: math.MaxUint64}
	s := scanner{source: source, offset: offset}
	var current uint64
	for {
		kind := s.byte()
		if kind == wireEndOfGeneration && f >= firstMarked {
			l.end = s.offset
			return l.check()
		}
		if s.err == nil && kind != wireBatch && kind != wireExperimentBatch {
			s.err = damaged("no batch starts at byte %d", l.end)
		}
		if kind == wireExperimentBatch {
			s.byte()
		}
		generation := s.number()
		if s.err != nil {
			return l.stop(f, s.err, s.offset-1 == offset)
		}
		if l.end > offset && generation != current {
			if f >= firstMarked {
				return damaged("a generation is not closed at byte %d", l.end)
			}
			return l.check()
		}
		current = generation
		if err := l.add(&s, kind == wireExperimentBatch); errors.Is(err, io.EOF) {
			return l.cut()
		} else if err != nil {
			return err
		}
	}
}

// add reads the rest of a batch's header, and skips its records.
func (l *layout) add(s *scanner, experimental bool) error {
	b := batch{thread: s.number(), ticks: s.number()}
	size := s.number()
	if s.err != nil {
		return s.err
	}
	if size > maxBatchSize || len(l.batches) == maxBatches {
		return damaged("the batch at byte %d, or its generation, is too large", l.end)
	}
	b.offset, b.size = s.offset, int32(size)
	l.minTicks, l.maxTicks = min(l.minTicks, b.ticks), max(l.maxTicks, b.ticks)
	if size > 0 && !experimental {
		b.first = s.byte()
		switch b.first {
		case wireStrings:
			l.hasStrings = true
			l.tableBytes += int(size)
		case wireStacks:
			l.hasStacks = true
			l.tableBytes += int(size)
		case wireSync, wireFrequency:
			if b.first == wireFrequency || s.byte() == wireFrequency {
				if perSecond := s.number(); perSecond > 0 {
					l.rate = tickRate(1 / (float64(perSecond) / 1e9))
				}
			}
		}
		l.batches = append(l.batches, b)
	}
	s.offset = b.offset + int64(size) - 1
	if s.byte(); s.err == nil {
		l.end = s.offset
	}
	return s.err
}

// stop judges a generation that is followed by something other than a batch.
func (l *layout) stop(f format, err error, empty bool) error {
	ended := errors.Is(err, io.EOF)
	switch {
	case ended && empty:
		return io.EOF
	case !ended && asDamage(err) == nil:
		return err
	case f < firstMarked && l.rate > 0 && l.hasStrings && l.hasStacks:
		// With no mark to go by: the runtime writes these tables last.
		return l.check()
	case ended:
		return l.cut()
	}
	return err
}

func (l *layout) check() error {
	if l.rate == 0 || uint64(l.rate.nanoseconds(l.minTicks)) > maxTime || uint64(l.rate.nanoseconds(l.maxTicks)) > maxTime {
		return damaged("the generation at byte %d has no usable clock", l.offset)
	}
	return nil
}

func (l *layout) cut() error {
	d := &damage{cut: true}
	if l.check() == nil {
		d.lost = time.Duration(l.rate.nanoseconds(l.maxTicks - l.minTicks))
	}
	return d
}

func (l *layout) extent() Extent {
	return Extent{
		Offset: l.offset, Size: l.end - l.offset,
		Start: l.rate.nanoseconds(l.minTicks), End: l.rate.nanoseconds(l.maxTicks),
	}
}

// read returns a batch's records and their padding, in buffer if it is large enough.
func (b batch) read(file io.ReaderAt, buffer []byte) ([]byte, error) {
	size := int(b.size)
	if cap(buffer) < size+padding {
		buffer = make([]byte, size+padding, size+size/16+padding)
	}
	buffer = buffer[:size+padding]
	clear(buffer[size:])
	if n, err := file.ReadAt(buffer[:size], b.offset); n < size {
		if errors.Is(err, io.EOF) {
			err = &damage{cut: true}
		}
		return nil, err
	}
	return buffer, nil
}
