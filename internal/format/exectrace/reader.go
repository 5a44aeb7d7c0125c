package exectrace

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// batchSize keeps a batch within the processor's first-level cache.
const batchSize = 512

// A source turns a file into events.
type source interface {
	// fill writes the next events to the start of batch and returns their
	// number. The events count even when there is an error, which is final.
	fill(batch *[batchSize]Event) (int, error)
}

// A Reader reads one trace. It is not safe for concurrent use, but once nothing
// calls Next, any goroutine may call Stack, String and WallClock.
type Reader struct {
	format  format
	tables  *tables
	source  source
	batch   *[batchSize]Event
	primed  int     // events that NewReader left in batch
	stopped error   // why source gives no more
	damage  *damage // that ended the trace early

	first, last int64 // event times
}

// NewReader opens a trace. It fails if the trace has no event that can be read.
func NewReader(file *io.SectionReader) (*Reader, error) {
	return open(file, false)
}

func open(file *io.SectionReader, useLibrary bool) (*Reader, error) {
	format, _, err := readHeader(io.NewSectionReader(file, 0, HeaderSize))
	if err != nil {
		return nil, err
	}
	r := &Reader{format: format, tables: newTables(), batch: new([batchSize]Event)}
	if format.decoded() && !useLibrary {
		r.source = newDecoder(file, format, r.tables)
	} else if r.source, err = newLibrary(file, format, r.tables); err != nil {
		return nil, err
	}
	r.primed, r.stopped = r.source.fill(r.batch)
	if r.primed == 0 {
		return nil, unusable(r.stopped)
	}
	r.first = r.batch[0].Time
	return r, nil
}

// Next returns the next events, in a batch that the following call overwrites.
// It returns io.EOF at the end, which is early if the rest of the trace is cut
// off or damaged: Warnings then says so. Any other error is the file's own.
func (r *Reader) Next() ([]Event, error) {
	if r.primed == 0 {
		r.tables.messages = r.tables.messages[:0]
	}
	return r.next()
}

// next is Next, but adds to the messages of earlier batches.
func (r *Reader) next() ([]Event, error) {
	n := r.primed
	r.primed = 0
	if n == 0 && r.stopped == nil {
		n, r.stopped = r.source.fill(r.batch)
	}
	if d := asDamage(r.stopped); d != nil {
		r.damage = d
	}
	if n > 0 {
		r.last = max(r.last, r.batch[n-1].Time)
		return r.batch[:n], nil
	}
	if asDamage(r.stopped) != nil {
		return nil, io.EOF
	}
	return nil, r.stopped
}

// Stack returns the frames of a stack, innermost first. Each call makes them anew.
func (r *Reader) Stack(id StackID) stack.Stack { return r.tables.stack(id) }

// FrameIDs is Stack without the cost of making it.
func (r *Reader) FrameIDs(id StackID) iter.Seq[FrameID] { return r.tables.ids(id) }

// Frame returns the frame that an ID stands for.
func (r *Reader) Frame(id FrameID) stack.Frame { return r.tables.frames[id] }

// Stacks returns the number of StackIDs given out so far.
func (r *Reader) Stacks() int { return len(r.tables.stacks) }

// String returns the text of a string.
func (r *Reader) String(id StringID) string { return r.tables.strings[id] }

// Message returns the message of a Log event in the current batch.
func (r *Reader) Message(e *Event) string { return r.tables.messages[e.Parent] }

// Format returns the format that the header names, such as "1.26".
func (r *Reader) Format() string { return r.format.String() }

// WallClock returns the time of day at t on the trace's clock. Formats before
// 1.25 do not say.
func (r *Reader) WallClock(t int64) (time.Time, bool) { return r.tables.wallClock(t) }

// Warnings says what could not be read. It is complete once Next has returned
// io.EOF. Each warning reads on from the file's name: "ends early: ...".
func (r *Reader) Warnings() []string {
	var warnings []string
	if r.damage != nil {
		warnings = append(warnings, r.damage.warning(time.Duration(r.last-r.first)))
	}
	if r.tables.overflow {
		warnings = append(warnings, fmt.Sprintf("has more than %s frames in its distinct stacks: later stacks are left out",
			units.Count(maxFrames)))
	}
	return warnings
}

// A damage is a fault in a trace's bytes. What came before it can be used.
type damage struct {
	cut    bool          // the file just stops
	detail string        // what is wrong otherwise
	bytes  int64         // left unused, if known
	lost   time.Duration // that those bytes are seen to cover, if known
}

func damaged(format string, args ...any) error { return &damage{detail: fmt.Sprintf(format, args...)} }

func asDamage(err error) *damage {
	d, _ := errors.AsType[*damage](err)
	return d
}

func (d *damage) Error() string {
	if d.cut {
		return "the trace ends early"
	}
	return "the trace is damaged: " + d.detail
}

func (d *damage) warning(kept time.Duration) string {
	if !d.cut {
		return fmt.Sprintf("is damaged (%s): only its first %s could be read", d.detail, units.Duration(kept))
	}
	warning := fmt.Sprintf("ends early: all after its first %s is missing", units.Duration(kept))
	switch unfinished := units.Bytes(float64(d.bytes)); {
	case d.lost >= time.Millisecond:
		warning += fmt.Sprintf(" (at least %s, of which an unfinished %s cannot be used)", units.Duration(d.lost), unfinished)
	case d.bytes > 0:
		warning += fmt.Sprintf(" (an unfinished %s at its end cannot be used)", unfinished)
	}
	return warning
}

// unusable explains a trace that gave no event at all.
func unusable(err error) error {
	d := asDamage(err)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("the trace has a header and no events: record it again, and let the program call trace.Stop")
	case d == nil:
		return err
	case d.cut:
		return errors.New("the trace ends early, before its first generation (about 1 s) is complete: " +
			"copy or record it again, and let the recording finish")
	}
	return fmt.Errorf("%w: copy it again as a binary file, or record it again", err)
}
