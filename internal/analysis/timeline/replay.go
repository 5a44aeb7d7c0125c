package timeline

import (
	"errors"
	"io"
	"slices"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A replay gives a trace's events, again and from any place marked on the way.
type replay interface {
	Next() ([]exectrace.Event, error)
	Message(*exectrace.Event) string
	// mark returns this place, or false at the very end.
	mark() (place, bool)
	rewind() error
}

// A place is between two batches of a replay.
type place struct {
	comeBack func() error
	size     int // in bytes
}

// newReplay also returns when the trace starts, and roughly when it ends.
func newReplay(r *exectrace.Reader, extents []exectrace.Extent) (_ replay, start, end int64, err error) {
	if r.Seekable() {
		return fileReplay{r}, extents[0].Start, extents[len(extents)-1].End, nil
	}
	m := &memoryReplay{}
	for {
		batch, err := r.Next()
		if errors.Is(err, io.EOF) {
			return m, m.batches[0][0].Time, end, nil
		} else if err != nil {
			return nil, 0, 0, err
		}
		batch = slices.Clone(batch)
		for i := range batch {
			if e := &batch[i]; e.Kind == exectrace.Log {
				m.messages = append(m.messages, r.Message(e))
				e.Parent = uint64(len(m.messages) - 1)
			}
		}
		m.batches, end = append(m.batches, batch), batch[len(batch)-1].Time
	}
}

type fileReplay struct{ *exectrace.Reader }

func (f fileReplay) rewind() error { return f.Return(nil) }

func (f fileReplay) mark() (place, bool) {
	m := f.Mark()
	if m == nil {
		return place{}, false
	}
	return place{func() error { return f.Return(m) }, m.Size()}, true
}

// A memoryReplay holds the events of a format in which one cannot seek.
type memoryReplay struct {
	batches  [][]exectrace.Event
	messages []string
	next     int
}

func (m *memoryReplay) Next() ([]exectrace.Event, error) {
	if m.next == len(m.batches) {
		return nil, io.EOF
	}
	m.next++
	return m.batches[m.next-1], nil
}

func (m *memoryReplay) Message(e *exectrace.Event) string { return m.messages[e.Parent] }

func (m *memoryReplay) rewind() error {
	m.next = 0
	return nil
}

func (m *memoryReplay) mark() (place, bool) {
	here := m.next
	return place{comeBack: func() error {
		m.next = here
		return nil
	}}, true
}

// each calls take with the batches that next gives, while it returns true.
func each(next func() ([]exectrace.Event, error), take func([]exectrace.Event) bool) error {
	for {
		batch, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !take(batch) {
			return nil
		}
	}
}
