// Package logtext recovers what a Go program printed from the log that it ended up in.
//
// It knows no logger by name. It looks for the lines that open the formats
// that lagwhy reads, takes whatever stands before one for a prefix, and removes
// prefixes of that shape from the lines that follow. Wrappings nest: a dump in
// a JSON field in a container's partial records comes out as plain lines.
// Other lines pass through, so readers must skip what they do not know.
package logtext

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

const (
	// MaxLine is the longest line that is read. It holds the largest dump that
	// net/http/pprof serves, escaped into one JSON field.
	MaxLine = 128 << 20
	// maxDepth is how many wrappings within one another are removed.
	maxDepth = 8

	bufferSize = 64 << 10
)

// A Scanner yields the unwrapped lines of a text, in time and memory that do not depend on what came before.
type Scanner struct {
	in      *bufio.Reader
	long    []byte // a line that outgrew in's buffer
	maxLine int
	err     error
	unended bool // the last line read had no line end
	dropped int  // lines past maxLine

	layers [maxDepth + 1]layer
	depth  int // of the layer that the current line is from
	text   []byte

	partials   partials
	messageKey []byte // the JSON field in which a known line was last seen
	sources    sources

	// What an Excerpt has told.
	named   *string
	carried []string
}

// A layer is text that came out of a line of the layer before. Layer 0 is the input.
type layer struct {
	rest     []byte // lines still to be read
	more     bool   // rest holds a line, if only an empty one
	decoded  []byte // reused for text that the next layer reads
	label    []byte // what the current line's wrapping says about its writer
	prefixes prefixes
}

// NewScanner returns a scanner of r, which is UTF-8, or UTF-16 with a byte-order mark.
func NewScanner(r io.Reader) *Scanner {
	return &Scanner{in: decode(r), maxLine: MaxLine}
}

func decode(r io.Reader) *bufio.Reader {
	decoded := transform.NewReader(bufio.NewReaderSize(r, bufferSize), unicode.BOMOverride(transform.Nop))
	return bufio.NewReaderSize(decoded, bufferSize)
}

// Scan moves to the next line, and reports whether there is one.
func (s *Scanner) Scan() bool {
	for {
		line, ok := s.nextLine()
		if !ok {
			return false
		}
		if len(line) > 0 && line[0] == directive[0] && s.obey(line) {
			continue
		}
		if s.text, ok = s.unwrap(line); ok {
			return true
		}
	}
}

// Bytes returns the line without its end. The next Scan overwrites it.
func (s *Scanner) Bytes() []byte { return s.text }

// Text returns a copy of the line.
func (s *Scanner) Text() string { return string(s.text) }

// Source names the writer of the line as far as its wrapping does, such as
// "web-1 shop[812]". It is a hint: one writer may go by several names, or none.
func (s *Scanner) Source() string {
	if s.named != nil {
		return *s.named
	}
	return s.sources.name(s.layers[:s.depth+1])
}

// Unended reports whether the input stops in this line, which may then be cut off.
func (s *Scanner) Unended() bool { return s.unended && s.depth == 0 }

// Err returns the error that ended the input, if it was not io.EOF.
func (s *Scanner) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// Warnings says what was left out. Each reads on from the file's name.
func (s *Scanner) Warnings() []string {
	if s.dropped == 0 {
		return s.carried
	}
	return append(s.carried, fmt.Sprintf("has %s past the limit of %d MiB, left out", units.Plural(s.dropped, "line"), MaxLine>>20))
}

// nextLine takes a line from the innermost layer that has one.
func (s *Scanner) nextLine() ([]byte, bool) {
	for ; s.depth > 0; s.depth-- {
		if l := &s.layers[s.depth]; l.more {
			line, rest, _ := bytes.Cut(l.rest, []byte{'\n'})
			l.rest, l.more = rest, len(rest) > 0
			return line, true
		}
	}
	if line, ok := s.readLine(); ok {
		return line, true
	}
	if text, ok := s.partials.takeAny(); ok {
		s.descend(text)
		return s.nextLine()
	}
	return nil, false
}

// descend has text read next, as the lines of a new layer.
func (s *Scanner) descend(text []byte) {
	s.depth++
	s.layers[s.depth].rest, s.layers[s.depth].more = text, true
}

func (s *Scanner) readLine() ([]byte, bool) {
	for s.err == nil {
		line, err := s.in.ReadSlice('\n')
		if err == nil {
			return line[:len(line)-1], true
		}
		s.long = append(s.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = s.in.ReadSlice('\n')
			if len(s.long) <= s.maxLine {
				s.long = appendDoubling(s.long, line, s.maxLine+bufferSize)
			}
		}
		s.err, s.unended = err, err != nil
		if len(s.long) > s.maxLine {
			s.dropped++
		} else if len(s.long) > 0 {
			return bytes.TrimSuffix(s.long, []byte{'\n'}), true
		}
	}
	return nil, false
}

// appendDoubling is append with less garbage for very large slices, which append grows by a quarter.
func appendDoubling(to, more []byte, ceiling int) []byte {
	if need := len(to) + len(more); need > cap(to) {
		size := 2 * need
		if size > ceiling/2 {
			size = max(ceiling, need)
		}
		to = append(make([]byte, 0, size), to...)
	}
	return append(to, more...)
}

// A Reader gives a Scanner's lines as a stream, each ended by "\n".
type Reader struct {
	*Scanner
	rest []byte
	owed bool // the current line's end is still to be written
}

// NewReader returns a reader of r's unwrapped text.
func NewReader(r io.Reader) *Reader { return &Reader{Scanner: NewScanner(r)} }

// Read implements io.Reader.
func (r *Reader) Read(p []byte) (int, error) {
	n := 0
	for n < len(p) {
		switch {
		case len(r.rest) > 0:
			copied := copy(p[n:], r.rest)
			n, r.rest = n+copied, r.rest[copied:]
		case r.owed:
			p[n], r.owed = '\n', false
			n++
		case r.Scan():
			r.rest, r.owed = r.Bytes(), true
		case n > 0:
			return n, nil
		default:
			return 0, r.err
		}
	}
	return n, nil
}
