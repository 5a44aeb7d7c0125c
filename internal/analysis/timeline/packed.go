package timeline

import (
	"encoding/base64"
	"encoding/binary"
)

// Spans are those of one lane, in order of Start. A busy view has tens of
// thousands, so in JSON they are one string, which spans.js in the page reads.
type Spans []Span

// MarshalText gives base64 of unsigned varints: the fields of each span, in the order below.
func (spans Spans) MarshalText() ([]byte, error) {
	const usualSize = 28
	packed := make([]byte, 0, usualSize*len(spans))
	previous := int64(0)
	for i := range spans {
		s := &spans[i]
		length, rowAndCut := s.End-s.Start, uint64(s.Row)<<1
		if s.Cut {
			rowAndCut++
		}
		longest, covered := s.Longest, s.Covered
		if s.Count == 1 {
			longest, covered = 0, 0 // both are the length
		}
		for _, field := range [...]uint64{
			uint64(s.Start - previous), uint64(length), uint64(s.Count), uint64(longest), uint64(covered),
			uint64(s.Activity), uint64(s.Proc + 1), rowAndCut,
			s.Goroutine, s.Other, uint64(s.OtherStack), uint64(s.Stack), uint64(s.Text), uint64(s.Group),
		} {
			packed = binary.AppendUvarint(packed, field)
		}
		previous = s.Start
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}
