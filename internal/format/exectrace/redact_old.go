package exectrace

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/lagwhy/lagwhy/internal/base/redact"
)

// The records of formats 1.11 to 1.21 that hold strings or refer to them. In the comments, their arguments.
const (
	oldStack      = 3  // ID, count, then for each frame: PC, function, file, line
	oldString     = 37 // ID, size, bytes
	oldStartLabel = 41 // time, goroutine, sequence, label
	oldTask       = 45 // time, task, parent, name, stack
	oldRegion     = 47 // time, task, mode, name, stack
	oldLog        = 48 // time, task, category, stack, and then the message: size, bytes

	oldLongest = 1 << 20 // bytes in a string or in a record's arguments
)

// An oldRecord is valid until the next is read.
type oldRecord struct {
	kind byte
	head []byte // as written, without any text
	args []uint64
	text []byte // of a string or a log
}

// unstreamed redacts a trace from before Go 1.22. Its records follow one
// another with no table of sizes, so each string can be written anew.
func (r *redactor) unstreamed() error {
	own := map[uint64]bool{}
	err := r.eachOldRecord(func(record *oldRecord) {
		switch args := record.args; {
		case record.kind == oldString && isOwn(record.text):
			own[args[0]] = true
			r.note(args[0], asCode)
		case record.kind == oldStack:
			for i := 2; i+3 < len(args); i += 4 {
				r.note(args[i+1], asCode)
				r.note(args[i+2], asCode)
			}
		case len(args) < 4:
		case record.kind == oldStartLabel:
			r.note(args[3], asCode)
		case record.kind == oldTask, record.kind == oldRegion:
			r.note(args[3], asName)
		case record.kind == oldLog:
			r.note(args[2], asName)
		}
	})
	if err != nil && asDamage(err) == nil {
		return err
	}
	var encoded []byte
	err = r.eachOldRecord(func(record *oldRecord) {
		encoded = append(encoded[:0], record.head...)
		switch {
		case record.kind == oldString:
			encoded = appendString(encoded, r.text(record.args[0], record.text))
		case record.kind != oldLog:
		case len(record.text) == 0 || len(record.args) > 2 && own[record.args[2]]:
			encoded = appendString(encoded, string(record.text))
		default:
			encoded = appendString(encoded, redact.Mark)
		}
		_, _ = r.out.Write(encoded) // Flush reports a failure
	})
	if asDamage(err) != nil {
		return r.out.WriteByte(oldString) // so that it still ends early
	}
	return err
}

func (r *redactor) eachOldRecord(visit func(*oldRecord)) error {
	in := &oldReader{Reader: bufio.NewReader(io.NewSectionReader(r.file, HeaderSize, r.file.Size()-HeaderSize))}
	for {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		if in.next(); errors.Is(in.err, io.EOF) || errors.Is(in.err, io.ErrUnexpectedEOF) {
			return &damage{cut: true}
		} else if in.err != nil {
			return in.err
		}
		visit(&in.oldRecord)
	}
}

// An oldReader reads one record after another, and after an error returns zeros.
type oldReader struct {
	*bufio.Reader
	oldRecord
	err error
}

func (o *oldReader) next() {
	const prefixed = 3 // in the top two bits: a size comes in place of a count
	o.head, o.args, o.text = o.head[:0], o.args[:0], o.text[:0]
	first := o.byte()
	switch o.kind = first & 0x3f; {
	case o.kind == oldString:
		o.args = append(o.args, o.number())
	case first>>6 < prefixed:
		for range first>>6 + 1 {
			o.args = append(o.args, o.number())
		}
	default:
		size := o.size()
		for end := len(o.head) + size; len(o.head) < end && o.err == nil; {
			o.args = append(o.args, o.number())
		}
	}
	if o.kind == oldString || o.kind == oldLog {
		head := len(o.head)
		o.text = append(o.text, make([]byte, o.size())...)
		if o.head = o.head[:head]; o.err == nil {
			_, o.err = io.ReadFull(o, o.text)
		}
	}
}

func (o *oldReader) byte() (b byte) {
	if o.err == nil {
		b, o.err = o.ReadByte()
		o.head = append(o.head, b)
	}
	return b
}

func (o *oldReader) number() (v uint64) {
	for i := range binary.MaxVarintLen64 {
		b := o.byte()
		if v |= uint64(b&0x7f) << (7 * i); b < 0x80 {
			return v
		}
	}
	o.err = damaged("a number does not end")
	return 0
}

func (o *oldReader) size() int {
	size := o.number()
	if size > oldLongest {
		o.err = damaged("a record is too large")
		return 0
	}
	return int(size)
}
