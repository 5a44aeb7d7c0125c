package capture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/dump"
	"github.com/lagwhy/lagwhy/internal/format/escape"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/host"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
	"github.com/lagwhy/lagwhy/internal/format/profile"
	"github.com/lagwhy/lagwhy/internal/format/runtimelog"
)

// A recogniser tells one kind of file by its content. It sets head, or text, line or both.
type recogniser struct {
	kind Kind
	// head is given the file's first bytes as they are. A match claims the whole file.
	head func([]byte) bool
	// text is given the first lines, unwrapped, and line is given every line, so it must be quick.
	// A text gets a part for each that matches: one log may hold GC lines and a dump.
	text, line func([]byte) bool
	// words spares a large file the unwrapping: line is tried only if the file has one of them.
	words []string
	// inspect, if set, reads a matching file to complete its part, or says why it is unusable.
	inspect func(*item, *Part) error
}

// recognisers are tried in order. A new reader adds a line here.
var recognisers = []recogniser{
	{kind: Trace, head: traceHeader.Match, inspect: inspectTrace},
	{kind: Host, head: host.Recognise},
	{kind: Load, head: loadresult.Recognise},
	{kind: OtherProfile, head: isBinaryProfile, inspect: inspectProfile},
	{kind: OtherProfile, text: profile.Recognise, line: opensTextProfile, words: textProfileWords, inspect: inspectProfile},
	{kind: Escape, text: escape.Recognise},
	{kind: Benchmark, line: benchmark.Recognise, words: []string{"Benchmark"}},
	{kind: RuntimeLog, line: runtimelog.Matches, words: []string{"ms clock", "gomaxprocs"}},
	{kind: Dump, line: dump.Matches, words: []string{"goroutine "}},
}

// headSize is how much of a file the head and text functions see.
const headSize = 64 << 10

// recognise returns a part for each kind of evidence in a file that is not an
// archive. An error beside parts is about a kind that the file only seemed to hold.
func recognise(in input) (item, error) {
	found := item{input: in}
	head := in.head(headSize)
	if err := knownMistake(head); err != nil {
		return found, err
	}
	var failure error
	for _, r := range recognisers {
		if r.head != nil && r.head(head) {
			if failure = found.add(r); failure == nil {
				return found, nil
			}
			if !isUnknown(failure) {
				return found, failure
			}
		}
	}
	matches, text, err := matchText(in.content)
	if err != nil {
		return found, unreadable(err)
	}
	for _, r := range matches {
		failure = cmp.Or(found.add(r), failure)
	}
	switch {
	case len(found.parts) > 0 && isUnknown(failure):
		return found, nil
	case len(found.parts) > 0 || failure != nil:
		return found, failure
	}
	return found, cmp.Or(knownSummary(text), knownSummary(head), unrecognised(head, in.size))
}

// matchText reads a file as text, no further than it must, and returns the recognisers that match it and its first lines.
func matchText(data content) ([]recogniser, []byte, error) {
	var waiting []int
	for i, r := range recognisers {
		if r.line != nil {
			waiting = append(waiting, i)
		}
	}
	matched := make([]bool, len(recognisers))
	var head []byte
	lines := logtext.NewScanner(data.open())
	for read := 0; (len(waiting) > 0 || len(head) < headSize) && lines.Scan(); read++ {
		line := lines.Bytes()
		if len(head) < headSize {
			// A line that is cut here gets no end.
			if head = append(head, line[:min(len(line), headSize)]...); len(line) <= headSize {
				head = append(head, '\n')
			}
		}
		for at, i := range slices.Backward(waiting) {
			if matched[i] = recognisers[i].line(line); matched[i] {
				waiting = slices.Delete(waiting, at, at+1)
			}
		}
		if read == linesBeforeWords && !worthReading(data, waiting) {
			waiting = nil
		}
	}
	var matches []recogniser
	for i, r := range recognisers {
		if matched[i] || r.text != nil && r.text(head) {
			matches = append(matches, r)
		}
	}
	return matches, head, lines.Err()
}

// linesBeforeWords is how far a text is read before its words are searched for.
const linesBeforeWords = 20_000

// worthReading reports whether any of the waiting recognisers could still match.
func worthReading(data content, waiting []int) bool {
	var words []string
	for _, i := range waiting {
		if len(recognisers[i].words) == 0 {
			return true
		}
		words = append(words, recognisers[i].words...)
	}
	found, err := logtext.Mentions(data.open(), words...)
	return found || err != nil // the scanner will meet the error too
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

// textProfileWords find a debug=1 profile that a service printed far into its log.
var textProfileWords = []string{"profile: total ", "heap profile: ", "--- mutex:", "--- contention:"}

func opensTextProfile(line []byte) bool {
	start := line[:min(len(line), len("goroutineleak profile: total "))]
	return bytes.IndexByte(start, ':') > 0 &&
		slices.ContainsFunc(textProfileWords, func(word string) bool { return bytes.Contains(start, []byte(word)) })
}

func inspectProfile(it *item, part *Part) error {
	p, err := profile.Describe(it.open())
	switch {
	case errors.Is(err, profile.ErrNotProfile):
		return unknownError("starts like a profile, but is damaged, cut off or something else")
	case err != nil:
		return fmt.Errorf("cannot be read: %w", err)
	}
	part.Kind, part.Taken, it.build = Kind(p.Kind), p.Time, buildOf(p)
	if p.PeriodType == profile.KernelClock {
		part.Kind = Kernel // so that it is not added to Go's profile of the same time
	}
	// Empty block and mutex profiles are the same bytes. Only the name is left to go by.
	if p.Ambiguous && bytes.Contains(bytes.ToLower([]byte(lastElement(it.name))), []byte(Mutex)) {
		part.Kind = Mutex
	}
	return nil
}
