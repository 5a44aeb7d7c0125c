package exectrace

import (
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

const (
	// chunkSize makes a handover between the two goroutines rare, and still fits a second-level cache.
	chunkSize = 16 * batchSize
	// chunks is enough for the decoder to load a generation's tables while its consumer keeps busy.
	chunks = 8
)

// An Ahead reads a trace on a goroutine of its own, while its caller works on earlier events.
// Its methods are those of a Reader.
type Ahead struct {
	reader     *Reader
	full, free chan *chunk
	current    *chunk
}

// A chunk is a run of events, with the tables as they stood after it. Tables only grow, so these stay true.
type chunk struct {
	events            []Event
	stacks            stackTable
	strings, messages []string
	err               error // that follows the events
}

// Ahead takes r over. The caller must close the result before it closes the file.
func (r *Reader) Ahead() *Ahead {
	a := &Ahead{reader: r, full: make(chan *chunk, chunks), free: make(chan *chunk, chunks), current: new(chunk)}
	a.current.stacks, a.current.strings = r.tables.stackTable, r.tables.strings
	for range chunks - 1 {
		a.free <- new(chunk)
	}
	go a.read()
	return a
}

func (a *Ahead) read() {
	defer close(a.full)
	r := a.reader
	for c := range a.free {
		// A copy claims the other core's cache lines far faster than decoding into them does.
		c.events = slices.Grow(c.events[:0], chunkSize)
		for len(c.events) <= chunkSize-batchSize && c.err == nil {
			var batch []Event
			batch, c.err = r.next()
			c.events = append(c.events, batch...)
		}
		c.stacks, c.strings = r.tables.stackTable, r.tables.strings
		c.messages, r.tables.messages = r.tables.messages, c.messages[:0]
		last := c.err != nil
		if a.full <- c; last {
			return
		}
	}
}

// Next returns the next events, which the following call gives back to the decoder.
func (a *Ahead) Next() ([]Event, error) {
	for a.current.err == nil {
		a.free <- a.current
		if a.current = <-a.full; len(a.current.events) > 0 {
			return a.current.events, nil
		}
	}
	return nil, a.current.err
}

// Close stops the reading, and waits for that.
func (a *Ahead) Close() {
	close(a.free)
	for range a.full {
	}
}

// Stack returns the frames of a stack, innermost first. Each call makes them anew.
func (a *Ahead) Stack(id StackID) stack.Stack { return a.current.stacks.stack(id) }

// String returns the text of a string.
func (a *Ahead) String(id StringID) string { return a.current.strings[id] }

// Message returns the message of a Log event among the latest.
func (a *Ahead) Message(e *Event) string { return a.current.messages[e.Parent] }

// Format returns the format that the header names.
func (a *Ahead) Format() string { return a.reader.Format() }

// WallClock is that of Reader, once Next has returned an error.
func (a *Ahead) WallClock(t int64) (time.Time, bool) { return a.reader.WallClock(t) }

// Warnings is that of Reader, once Next has returned an error.
func (a *Ahead) Warnings() []string { return a.reader.Warnings() }
