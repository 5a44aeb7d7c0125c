package capture

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// A Capture is evidence about one process, ready to read: a capture file, a
// collection just made, or loose files. Close releases its files.
type Capture struct {
	Manifest
	cleanups []func() error
}

// content is where a part's bytes are.
type content struct {
	at   io.ReaderAt
	size int64
}

// Open returns a new reader of the part's bytes. It is valid until the capture is closed.
func (p Part) Open() *io.SectionReader {
	return io.NewSectionReader(p.content.at, 0, p.content.size)
}

// Of returns the parts of the given kinds, in the manifest's order.
func (c *Capture) Of(kinds ...Kind) []Part {
	var parts []Part
	for _, part := range c.Parts {
		if slices.Contains(kinds, part.Kind) {
			parts = append(parts, part)
		}
	}
	return parts
}

// Add appends a part that holds data, and keeps data. It is not safe for concurrent use.
func (c *Capture) Add(part Part, data []byte) {
	part.content = content{bytes.NewReader(data), int64(len(data))}
	c.Parts = append(c.Parts, part)
}

// Close releases the capture's open and temporary files.
func (c *Capture) Close() error {
	var errs []error
	for _, cleanup := range slices.Backward(c.cleanups) {
		errs = append(errs, cleanup())
	}
	c.cleanups = nil
	return errors.Join(errs...)
}
