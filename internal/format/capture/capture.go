package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/lagwhy/lagwhy/internal/base/version"
)

// A Capture is evidence about one process, ready to read: a capture file, a
// collection just made, or loose files. Close releases its files.
//
// Add, Spool, Warn and Of are safe for concurrent use. The manifest's fields are not.
type Capture struct {
	Manifest
	mu       sync.Mutex
	cleanups []func() error
}

// New returns an empty capture. It fills in the manifest's Format, and Tool if that is empty.
func New(manifest Manifest) *Capture {
	manifest.Format = Format
	if manifest.Tool == "" {
		manifest.Tool = version.String()
	}
	return &Capture{Manifest: manifest}
}

// content is where a part's bytes are.
type content struct {
	at   io.ReaderAt
	size int64
}

func inMemory(data []byte) content { return content{bytes.NewReader(data), int64(len(data))} }

func (c content) open() *io.SectionReader { return io.NewSectionReader(c.at, 0, c.size) }

// Open returns a new reader of the part's bytes. It is valid until the capture is closed.
func (p Part) Open() *io.SectionReader { return p.content.open() }

// Of returns the parts of the given kinds, in the manifest's order.
func (c *Capture) Of(kinds ...Kind) []Part {
	c.mu.Lock()
	defer c.mu.Unlock()
	var parts []Part
	for _, part := range c.Parts {
		if slices.Contains(kinds, part.Kind) {
			parts = append(parts, part)
		}
	}
	return parts
}

// Add appends a part that holds data, and keeps data.
func (c *Capture) Add(part Part, data []byte) {
	part.content = inMemory(data)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Parts = append(c.Parts, part)
}

// Spool copies r to a temporary file, appends it as a part and returns its
// size. When the copy fails, what arrived is still kept: a trace cut short has
// whole generations. No part is added if nothing arrived.
func (c *Capture) Spool(part Part, r io.Reader) (int64, error) {
	file, remove, err := temporaryFile()
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, r)
	if size == 0 {
		return 0, errors.Join(err, remove())
	}
	part.content = content{file, size}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Parts = append(c.Parts, part)
	c.cleanups = append(c.cleanups, remove)
	return size, err
}

// Warn appends a warning to the manifest.
func (c *Capture) Warn(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// Close releases the capture's open and temporary files.
func (c *Capture) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, cleanup := range slices.Backward(c.cleanups) {
		errs = append(errs, cleanup())
	}
	c.cleanups = nil
	return errors.Join(errs...)
}

// Remove takes out the parts of one kind.
func (c *Capture) Remove(kind Kind) {
	c.Parts = slices.DeleteFunc(c.Parts, func(p Part) bool { return p.Kind == kind })
}
