package exectrace

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/lagwhy/lagwhy/internal/base/redact"
)

// OwnCategory starts the categories of the log messages that Redact keeps. Whoever logs under one vouches that they hold no data.
const OwnCategory = "lagwhy."

// CheckRedactable returns an error unless Redact knows the trace's format.
func CheckRedactable(file *io.SectionReader) error {
	f, _, err := readHeader(io.NewSectionReader(file, 0, HeaderSize))
	if err == nil && !f.decoded() && f != 11 && f != 19 && f != 21 {
		return &FormatError{Format: f.String()}
	}
	return err
}

// Redact copies a trace without the program's data. Every event stays, and go tool
// trace reads the result. A log message becomes redact.Mark unless its category
// starts with OwnCategory. Categories, and the names of tasks and regions, pass through redact.Text.
func Redact(w io.Writer, file *io.SectionReader) error {
	if err := CheckRedactable(file); err != nil {
		return err
	}
	f, header, _ := readHeader(io.NewSectionReader(file, 0, HeaderSize))
	out := bufio.NewWriterSize(w, maxBatchSize)
	_, _ = out.Write(header) // Flush reports a failure
	r := &redactor{out: out, file: file, copied: HeaderSize, uses: map[uint64]use{}, names: map[string]string{}}
	if f.decoded() {
		return errors.Join(r.generations(f), out.Flush())
	}
	return errors.Join(r.unstreamed(), out.Flush())
}

// A use is what a string is for. Of several, the greatest decides what becomes of it.
type use uint8

const (
	asData use = iota // a message, or a string that nothing refers to
	asName            // the program chose it
	asCode            // a function, a file, the runtime's own words, or a message that is vouched for
)

type redactor struct {
	out    *bufio.Writer
	file   *io.SectionReader
	copied int64 // how much of file has been dealt with

	uses   map[uint64]use    // by a string's ID
	names  map[string]string // saves redacting a name again in each generation
	buffer []byte
}

func (r *redactor) note(id uint64, u use) {
	if r.uses[id] < u {
		r.uses[id] = u
	}
}

// text returns what is written for a string, which is never longer.
func (r *redactor) text(id uint64, text []byte) string {
	const mostNames = 1 << 16
	switch u := r.uses[id]; {
	case u == asCode || len(text) == 0:
		return string(text)
	case u == asData:
		return redact.Mark
	}
	name, ok := r.names[string(text)]
	if !ok {
		if name = cmp.Or(redact.Text(string(text)), redact.Mark); len(r.names) < mostNames {
			r.names[string(text)] = name
		}
	}
	return name
}

// copyTo copies the file as it is, up to an offset.
func (r *redactor) copyTo(offset int64) error {
	_, err := io.Copy(r.out, io.NewSectionReader(r.file, r.copied, offset-r.copied))
	r.copied = offset
	return err
}

func (r *redactor) generations(f format) error {
	var l layout
	for {
		switch err := l.scan(&window{file: r.file}, f, r.copied); {
		case asDamage(err) != nil:
			return r.unfinished(&l, asDamage(err).cut)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if err := r.findUses(&l); err != nil {
			return err
		}
		for _, b := range l.batches {
			if b.first == wireStrings {
				if err := r.rewriteStrings(b); err != nil {
					return err
				}
			}
		}
		if err := r.copyTo(l.end); err != nil {
			return err
		}
	}
}

// findUses goes through a generation for all that refers to its strings.
func (r *redactor) findUses(l *layout) (err error) {
	clear(r.uses)
	own := map[uint64]bool{}
	for _, tables := range []bool{true, false} {
		for _, b := range l.batches {
			if isTable := b.first == wireStrings || b.first == wireStacks; isTable != tables {
				continue
			}
			if r.buffer, err = b.read(r.file, r.buffer); err != nil {
				return err
			}
			switch b.first {
			case wireStrings:
				eachString(r.buffer, int(b.size), func(id uint64, text []byte) {
					if isOwn(text) {
						own[id] = true
					}
				})
			case wireStacks:
				r.noteStacks(r.buffer, int(b.size))
			default:
				r.noteEvents(r.buffer, int(b.size), own)
			}
		}
	}
	return nil
}

func isOwn(category []byte) bool { return bytes.HasPrefix(category, []byte(OwnCategory)) }

// eachString visits the strings of a batch, and reports whether it is well formed.
func eachString(data []byte, size int, visit func(id uint64, text []byte)) bool {
	for i := 1; i < size; {
		var head [2]uint64
		kind := data[i]
		if i = uvarints(data, i+1, head[:]); kind != wireString || i > size || head[1] > uint64(size-i) {
			return false
		}
		visit(head[0], data[i:i+int(head[1])])
		i += int(head[1])
	}
	return true
}

func (r *redactor) noteStacks(data []byte, size int) {
	for i := 1; i < size && data[i] == wireStack; {
		var head [2]uint64
		i = uvarints(data, i+1, head[:])
		for n := head[1]; n > 0 && i < size; n-- {
			var frame [4]uint64
			i = uvarints(data, i, frame[:])
			r.note(frame[1], asCode)
			r.note(frame[2], asCode)
		}
	}
}

func (r *redactor) noteEvents(data []byte, size int, own map[uint64]bool) {
	var args [5]uint64
	var reason uint64 // the last that was noted: this is the inner loop
	for i := 0; i < size && arity[data[i]] > 0; {
		kind := data[i]
		i = uvarints(data, i+1, args[:arity[kind]])
		switch kind {
		case wireGoStop, wireGoBlock, wirePauseBegin, wireLabel:
			if args[1] != reason {
				reason = args[1]
				r.note(reason, asCode)
			}
		case wireTaskBegin:
			r.note(args[3], asName)
		case wireRegionBegin, wireRegionEnd:
			r.note(args[2], asName)
		case wireLog:
			if r.note(args[2], asName); own[args[2]] {
				r.note(args[2], asCode)
				r.note(args[3], asCode)
			}
		}
	}
}

// rewriteStrings copies the file up to the end of a batch of strings, which gets a new size.
func (r *redactor) rewriteStrings(b batch) (err error) {
	// The size ends the header, and the number before it ends in a byte under 0x80.
	source, sizeAt := window{file: r.file}, b.offset-1
	for ; ; sizeAt-- {
		if before, err := source.byteAt(sizeAt - 1); err != nil {
			return err
		} else if before < 0x80 {
			break
		}
	}
	if err := r.copyTo(sizeAt); err != nil {
		return err
	}
	if r.buffer, err = b.read(r.file, r.buffer); err != nil {
		return err
	}
	table := []byte{wireStrings}
	if !eachString(r.buffer, int(b.size), func(id uint64, text []byte) {
		table = appendString(binary.AppendUvarint(append(table, wireString), id), r.text(id, text))
	}) {
		table = append(table, 0) // so that it is still seen to be damaged
	}
	r.copied = b.offset + int64(b.size)
	_, err = r.out.Write(append(binary.AppendUvarint(nil, uint64(len(table))), table...))
	return err
}

func appendString(to []byte, text string) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

// unfinished deals with the end of a trace, which no reader can use. Of one that
// was cut off it keeps the outline, from which a reader tells how much was lost.
func (r *redactor) unfinished(l *layout, cut bool) error {
	if !cut {
		return r.out.WriteByte(0) // which starts no batch
	}
	for _, b := range l.batches {
		if b.first == wireSync || b.first == wireFrequency {
			continue
		}
		end := min(b.offset+int64(b.size), r.file.Size())
		if err := r.copyTo(min(b.offset+1, end)); err != nil {
			return err
		}
		_, _ = r.out.Write(make([]byte, end-r.copied))
		r.copied = end
	}
	return r.copyTo(r.file.Size())
}
