package exectrace

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// An Extent says where a generation is in a trace and when it ran. Start and
// End are on the trace's clock, and neighbours overlap a little, because
// threads move on to a new generation one by one.
type Extent struct {
	Offset, Size int64
	Start, End   int64
}

// Index lists a trace's complete generations, reading only batch headers.
func Index(file *io.SectionReader) ([]Extent, error) {
	format, _, err := readHeader(io.NewSectionReader(file, 0, HeaderSize))
	if err != nil {
		return nil, err
	}
	if !format.decoded() {
		return nil, errNoGenerations(format)
	}
	var extents []Extent
	l, source := layout{end: HeaderSize}, &window{file: file}
	for {
		switch err := l.scan(source, format, l.end); {
		case err == nil:
			extents = append(extents, l.extent())
		case len(extents) > 0 && (errors.Is(err, io.EOF) || asDamage(err) != nil):
			return extents, nil
		default:
			return nil, unusable(err)
		}
	}
}

func errNoGenerations(f format) error {
	return fmt.Errorf("a trace in format %s cannot be cut into generations: that needs format 1.22 to 1.26 (Go 1.22 to 1.27)", f)
}

// Slice returns the header and the generations from first to last, which are a
// trace of their own. Nothing is copied.
func Slice(file *io.SectionReader, first, last Extent) *io.SectionReader {
	return io.NewSectionReader(sliced{file, first.Offset - HeaderSize}, 0, HeaderSize+last.Offset+last.Size-first.Offset)
}

// sliced is a file without the gap bytes that follow its header.
type sliced struct {
	file io.ReaderAt
	gap  int64
}

func (s sliced) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < HeaderSize {
		n, err = s.file.ReadAt(p[:min(int64(len(p)), HeaderSize-offset)], offset)
		if err != nil || n == len(p) {
			return n, err
		}
	}
	m, err := s.file.ReadAt(p[n:], offset+int64(n)+s.gap)
	return n + m, err
}

// A Mark is a place between two batches that a Reader can return to.
type Mark struct {
	world      world // without its goroutines
	goroutines packedGoroutines
	offset     int64    // of the generation
	cursors    []cursor // those in the queue first, in its order
	queued     int
}

// Size returns about how many bytes the mark takes, which follows the goroutines alive there.
func (m *Mark) Size() int { return m.goroutines.slots.Size() }

// Seekable reports whether Mark works, as it does for formats 1.22 to 1.26.
func (r *Reader) Seekable() bool {
	_, ok := r.source.(*decoder)
	return ok
}

// Mark returns the place after the batch that Next last returned. It returns
// nil if that batch is known to be the last, or the Reader is not Seekable.
func (r *Reader) Mark() *Mark {
	d, ok := r.source.(*decoder)
	if !ok || r.stopped != nil || r.primed > 0 {
		return nil
	}
	d.gen.marked[d.gen.offset] = d.gen.stacks
	m := &Mark{world: d.with(goroutines{}), goroutines: d.goroutines.pack(), offset: d.gen.offset, queued: len(d.queue)}
	for _, t := range d.queue {
		m.cursors = append(m.cursors, t.cursor)
	}
	for _, t := range d.threads {
		if t.batches == nil {
			m.cursors = append(m.cursors, t.cursor)
		}
	}
	return m
}

// Return takes a Seekable Reader to one of its marks, or with nil to the start.
// The events then come as they did before, with the same slots and IDs.
func (r *Reader) Return(m *Mark) error {
	d, ok := r.source.(*decoder)
	if !ok {
		return errNoGenerations(r.format)
	}
	if m == nil {
		marked := d.gen.marked
		*d = *newDecoder(d.file, d.format, r.tables)
		d.gen.marked = marked
	} else {
		d.err = d.restore(m)
	}
	r.primed, r.stopped = 0, d.err
	return d.err
}

// with returns a copy of w that has other goroutines.
func (w world) with(g goroutines) world {
	w.goroutines, w.procs = g, slices.Clone(w.procs)
	return w
}

func (d *decoder) restore(m *Mark) error {
	if d.err != nil || d.gen.offset != m.offset {
		if err := d.gen.load(d.file, d.format, m.offset); err != nil {
			return err
		}
	}
	d.world, d.err, d.queue = m.world.with(m.goroutines.unpack(d.goroutines)), nil, d.queue[:0]
	d.effort = max(d.effort, initialEffort)
	clear(d.threads)
	d.dealBatches()
	for i, c := range m.cursors {
		t := d.thread(c.id)
		t.cursor = c
		if i >= m.queued {
			t.batches = nil
			continue
		}
		if t.index >= len(t.batches) || t.at > int(t.batches[t.index].size)+2 {
			return errors.New("the trace changed while it was open")
		}
		if !d.readBatch(t) {
			return d.err
		}
		d.queue = append(d.queue, t)
	}
	return nil
}
