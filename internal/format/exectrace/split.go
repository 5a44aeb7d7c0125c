package exectrace

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// maxChunk bounds what a Splitter holds in memory.
const maxChunk = 1 << 30

// A Splitter cuts a trace that is still being written into generations. The
// Header followed by the Data of any run of Chunks is a trace.
type Splitter struct {
	format format
	header []byte
	layout layout
	stream stream
}

// A Chunk is one whole generation. Data is the caller's to keep.
type Chunk struct {
	Extent
	Data []byte
}

// NewSplitter waits for the header of a trace in format 1.22 to 1.26.
func NewSplitter(r io.Reader) (*Splitter, error) {
	format, header, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	if !format.decoded() {
		return nil, errNoGenerations(format)
	}
	return &Splitter{format: format, header: header, stream: stream{reader: r, offset: HeaderSize}}, nil
}

// Header returns the bytes that start the trace.
func (s *Splitter) Header() []byte { return s.header }

// Next waits for the next generation to be complete. Before format 1.26 that is
// known only when another begins. It returns io.EOF if the trace ends between
// generations, and io.ErrUnexpectedEOF if it ends inside one.
func (s *Splitter) Next() (Chunk, error) {
	err := s.layout.scan(&s.stream, s.format, s.stream.offset)
	if d := asDamage(err); d != nil && d.cut {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return Chunk{}, err
	}
	extent := s.layout.extent()
	chunk := Chunk{extent, slices.Clone(s.stream.held[:extent.Size])}
	s.stream.held = append(s.stream.held[:0], s.stream.held[extent.Size:]...)
	s.stream.offset += extent.Size
	return chunk, nil
}

// A stream is the byteSource of a reader. It never reads a byte that it was not
// asked for, because a chunked HTTP body blocks until the buffer that it is given is full.
type stream struct {
	reader io.Reader
	offset int64 // of held[0]
	held   []byte
	err    error
}

func (s *stream) byteAt(offset int64) (byte, error) {
	for offset-s.offset >= int64(len(s.held)) {
		switch {
		case errors.Is(s.err, io.ErrUnexpectedEOF):
			return 0, io.EOF // as an HTTP body ends when its server dies
		case s.err != nil:
			return 0, s.err
		case len(s.held) > maxChunk:
			return 0, fmt.Errorf("a generation of the trace is larger than %s", units.Bytes(maxChunk))
		}
		end := int(offset-s.offset) + 1
		s.held = slices.Grow(s.held, end-len(s.held))
		var n int
		n, s.err = s.reader.Read(s.held[len(s.held):end])
		s.held = s.held[:len(s.held)+n]
	}
	return s.held[offset-s.offset], nil
}
