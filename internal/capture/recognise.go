package capture

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/lagwhy/lagwhy/internal/read/exectrace"
	"github.com/lagwhy/lagwhy/internal/read/loadresult"
	"github.com/lagwhy/lagwhy/internal/read/profile"
)

// A recogniser tells one kind of file by its content. It sets head or line.
type recogniser struct {
	kind Kind
	// head is given the file's first bytes as they are. A match claims the whole file.
	head func([]byte) bool
	// inspect, if set, reads a matching file to complete its part, or says why it is unusable.
	inspect func(*item, *Part) error
}

// recognisers are tried in order. A new reader adds a line here.
var recognisers = []recogniser{
	{kind: Trace, head: traceHeader.Match, inspect: inspectTrace},
	{kind: Load, head: loadresult.Recognise},
	{kind: OtherProfile, head: isBinaryProfile, inspect: inspectProfile},
}

// headSize is how much of a file a recogniser's head function sees.
const headSize = 16 << 10

// recognise returns a part for each kind of evidence in a file that is not an archive.
func recognise(in input) (item, error) {
	head := in.head(headSize)
	if err := knownMistake(head); err != nil {
		return item{}, err
	}
	found := item{input: in}
	var failure error
	for _, r := range recognisers {
		if r.head != nil && r.head(head) {
			err := found.add(r)
			if err == nil {
				return found, nil
			}
			failure = err
		}
	}
	if failure != nil {
		return item{}, failure
	}
	return item{}, unrecognised(head, in.size)
}

func (it *item) add(r recogniser) error {
	part := Part{Name: it.name, Kind: r.kind, content: it.content}
	if r.inspect != nil {
		if err := r.inspect(it, &part); err != nil {
			return err
		}
	}
	it.parts = append(it.parts, part)
	return nil
}

var (
	traceHeader = regexp.MustCompile(`^go 1\.\d+ trace\x00`)
	// Opening a trace of these formats reads all of it, and they hold no time of day.
	wholeFileTrace = regexp.MustCompile(`^go 1\.(11|19|21) `)
)

func inspectTrace(it *item, part *Part) error {
	if wholeFileTrace.Match(it.head(exectrace.HeaderSize)) {
		return nil
	}
	trace, err := exectrace.NewReader(it.open())
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if events, _ := trace.Next(); len(events) > 0 {
		if at, ok := trace.WallClock(events[0].Time); ok {
			part.Taken = at
		}
	}
	return nil
}

// isBinaryProfile reports whether head is worth giving to the profile reader:
// it starts with a field of profile.proto or a legacy CPU header, and is not text.
func isBinaryProfile(head []byte) bool {
	const varint, lengthDelimited = 0, 2
	if len(head) < 8 {
		return false
	}
	if wire := head[0] & 7; head[0] >= 8 && head[0] < 0x80 && (wire == varint || wire == lengthDelimited) {
		return bytes.ContainsAny(head[:min(len(head), 256)], "\x01\x02\x08\x10")
	}
	return bytes.HasPrefix(head, []byte{0, 0, 0, 0}) && bytes.IndexByte(head[:min(len(head), 16)], 3) >= 0
}

func inspectProfile(it *item, part *Part) error {
	p, err := profile.Read(it.open())
	switch {
	case errors.Is(err, profile.ErrNotProfile):
		return unknownError("starts like a profile, but is damaged, cut off or something else")
	case err != nil:
		return fmt.Errorf("cannot be read: %w", err)
	}
	part.Kind, part.Taken, it.build = Kind(p.Kind), p.Time, buildOf(p)
	// Empty block and mutex profiles are the same bytes. Only the name is left to go by.
	if p.Ambiguous && bytes.Contains(bytes.ToLower([]byte(lastElement(it.name))), []byte(Mutex)) {
		part.Kind = Mutex
	}
	return nil
}
