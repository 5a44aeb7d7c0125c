package runtimelog

import (
	"bytes"
	"regexp"
)

// A mender puts a torn line together again.
//
// The runtime writes a line in some forty pieces, and the program's own lines
// land between them. They are cut out where they are seen to begin: at a date,
// or at the bytes with which the last ordinary line began. Other output may
// start with a digit and so change a figure unseen, so nothing is guessed: what
// does not then parse as a whole line is left out.
type mender struct {
	mark   []byte // how the last ordinary line began
	pieces []byte // of the torn line; empty if there is none
	source string
	waited int // lines since it began
}

const (
	markSize  = 8
	maxWait   = 5000
	maxPieces = 64 << 10 // bytes
)

var date = regexp.MustCompile(`20\d\d[-/][01]\d[-/][0-3]\d[T ]`)

// observe notes a line that is not the runtime's.
func (m *mender) observe(line []byte) {
	if len(line) >= markSize {
		m.mark = append(m.mark[:0], line[:markSize]...)
	}
}

func (m *mender) busy() bool { return len(m.pieces) > 0 }

// begin starts on a line that did not parse, and gives up any before it.
func (m *mender) begin(line []byte, source string) {
	m.abandon()
	if piece, torn := m.cut(line); torn {
		m.pieces, m.source, m.waited = append(m.pieces, piece...), source, 0
	}
}

func (m *mender) abandon() { m.pieces = m.pieces[:0] }

// add takes the next line, and returns the runtime's line as far as it has got, or nil if it got no further.
func (m *mender) add(line []byte) []byte {
	piece, torn := m.cut(line)
	m.pieces = append(m.pieces, piece...)
	whole := m.pieces
	if m.waited++; !torn || m.waited > maxWait || len(whole) > maxPieces {
		m.abandon()
	}
	if len(piece) == 0 {
		return nil
	}
	return whole
}

// cut returns what stands before another writer's output in line, and whether there is any such output.
func (m *mender) cut(line []byte) (piece []byte, torn bool) {
	line = line[:min(len(line), maxPieces)]
	end := len(line)
	if at := bytes.Index(line, m.mark); at >= 0 && len(m.mark) > 0 {
		end = at
	}
	if at := date.FindIndex(line[:end]); at != nil {
		end = at[0]
	}
	return line[:end], end < len(line)
}
