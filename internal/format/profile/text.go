package profile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// The lines of a debug=1 profile, as runtime/pprof writes them.
var (
	heapHeader       = regexp.MustCompile(`^heap profile: +\d+: +\d+ +\[ *(\d+): +\d+ *\] @ heap/(\d+)`)
	countHeader      = regexp.MustCompile(`^(\S+) profile: total (\d+)$`)
	contentionHeader = regexp.MustCompile(`^--- (mutex|contention):$`)
	sampleLine       = regexp.MustCompile(`^(?:\d+|\d+ \d+|\d+: +\d+ +\[ *\d+: +\d+ *\]) @(?: +0x[0-9a-f]+)+`)
	frameLine        = regexp.MustCompile(`^#?\s*0x([0-9a-f]+)(?:\s+(.+?)\+0x[0-9a-f]+\s+(.*):(\d+))?$`)
	labelPair        = regexp.MustCompile(`("(?:[^"\\]|\\.)*"):("(?:[^"\\]|\\.)*")`)
	memStatLine      = regexp.MustCompile(`^# (\w+) = (\S+)(?: / (\S+))?$`)
)

// legacyHeader starts the other text formats that the pprof library reads.
var legacyHeader = regexp.MustCompile(`^(heap profile: +\d+:|--- (threadz|heapz|contentionz) )`)

// opensText reports whether an unwrapped line is the first of a debug=1 profile.
func opensText(line []byte) bool {
	if !bytes.Contains(line, []byte(" profile: ")) && !bytes.Contains(line, []byte("--- ")) {
		return false
	}
	line = bytes.TrimSpace(line)
	return heapHeader.Match(line) || countHeader.Match(line) || contentionHeader.Match(line)
}

// unquote takes a line out of the quotation that an issue or a chat put it in.
func unquote(line string) string { return strings.TrimSpace(strings.TrimLeft(line, "> \t`")) }

// isSample reports whether an unquoted line starts a sample of a debug=1 profile.
func isSample(line string) bool { return strings.Contains(line, "@") && sampleLine.MatchString(line) }

// Recognise reports whether head, the first bytes of a file, holds the start of
// a text profile or folded stacks.
func Recognise(head []byte) bool {
	if isBinary(head) {
		return false
	}
	for lines := logtext.NewScanner(bytes.NewReader(head)); lines.Scan(); {
		if line := unquote(lines.Text()); opensText(lines.Bytes()) || legacyHeader.MatchString(line) || isSample(line) || tableRow(line) != nil {
			return true
		}
	}
	return isPerfScript(head) || isFolded(head)
}

// readText reads any of the text formats. Of several debug=1 profiles in one log it takes the last.
func readText(data []byte) (*Profile, error) {
	var t *textProfile
	profiles, hasTable := 0, false
	lines := logtext.NewScanner(bytes.NewReader(data))
	for lines.Scan() {
		line := unquote(lines.Text())
		switch {
		case opensText(lines.Bytes()):
			t = newTextProfile(line)
			profiles++
			continue
		case t != nil:
		case legacyHeader.MatchString(line):
			return nil, ErrNotProfile // it is the library's to read
		case isSample(line):
			t = newHeadless(line)
			profiles++
		default:
			hasTable = hasTable || tableRow(line) != nil
			continue
		}
		t.read(line)
		if err := checkSize(len(t.Samples), len(t.Frames), 0); err != nil {
			return nil, err
		}
	}
	switch {
	case t != nil:
	case hasTable:
		return readTable(data)
	case isPerfScript(data[:min(len(data), foldedHead)]):
		return readPerfScript(data)
	default:
		return readFolded(data)
	}
	if err := t.finish(); err != nil {
		return nil, err
	}
	if profiles > 1 {
		t.Warnings = append(t.Warnings, fmt.Sprintf("holds %d profiles, of which only the last is read: split it to use the others", profiles))
	}
	t.Warnings = append(t.Warnings, lines.Warnings()...)
	return &t.Profile, nil
}

// longestAddresses is several times the bytes that the deepest stack takes.
const longestAddresses = 64 << 10

// A textProfile is a debug=1 profile that is being read.
type textProfile struct {
	Profile
	frames map[Frame]int32
	byLine map[string]int32 // saves parsing the same line again

	open      bool    // the last sample may get more lines
	addresses string  // of the last sample, for use if it has no names
	cycleRate float64 // of the clock that timed delays, per second

	promised, counted int64 // the header's total, and what the samples add up to
	damaged           int
	headless          bool
}

func newTextProfile(header string) *textProfile {
	t := &textProfile{frames: map[Frame]int32{}, byLine: map[string]int32{}}
	t.Period = 1
	if m := heapHeader.FindStringSubmatch(header); m != nil {
		t.Kind, t.PeriodType = Heap, SampleType{"space", "bytes"}
		t.Types = []SampleType{{"alloc_objects", "count"}, {"alloc_space", "bytes"}, {"inuse_objects", "count"}, {"inuse_space", "bytes"}}
		t.promised, _ = strconv.ParseInt(m[1], 10, 64)
		// The header holds twice the sampling rate.
		t.Period, _ = strconv.ParseInt(m[2], 10, 64)
		t.Period /= 2
	} else if m := countHeader.FindStringSubmatch(header); m != nil {
		t.Types = []SampleType{{m[1], "count"}}
		t.PeriodType = t.Types[0]
		t.promised, _ = strconv.ParseInt(m[2], 10, 64)
		t.detectKind()
	} else {
		t.Kind, t.PeriodType = Block, SampleType{"contentions", "count"}
		t.Types = []SampleType{t.PeriodType, {"delay", "nanoseconds"}}
		if strings.Contains(header, "mutex") {
			t.Kind = Mutex
		}
	}
	t.Default = len(t.Types) - 1
	return t
}

// newHeadless starts a profile that was pasted without its first line. The figures of a sample tell its kind.
func newHeadless(sample string) *textProfile {
	figures, _, _ := strings.Cut(sample, "@")
	header, guess := "goroutine profile: total 0", "a part of a goroutine profile"
	switch len(strings.Fields(figures)) {
	case 1:
	case 2:
		header, guess = "--- contention:", "a part of a block or mutex profile"
	default:
		header, guess = "heap profile: 0: 0 [0: 0] @ heap/1048576", "a part of a heap profile at the default sampling rate"
	}
	t := newTextProfile(header)
	t.headless, t.Warnings = true, []string{"lacks its first line, and is taken for " + guess + ": its totals are lower bounds"}
	return t
}

// read takes in one line. It skips those that other writers put in between.
func (t *textProfile) read(line string) {
	if rate, ok := strings.CutPrefix(line, "cycles/second="); ok {
		t.cycleRate, _ = strconv.ParseFloat(rate, 64)
	} else if strings.HasPrefix(line, "#") {
		t.comment(line)
	} else if t.open && (strings.HasPrefix(line, "0x") || strings.HasPrefix(line, "labels: {")) {
		t.comment("# " + line) // Markdown takes the mark for a heading's
	} else if figures, addresses, ok := strings.Cut(line, " @"); ok && figures != "" && strings.Trim(figures, "0123456789:[] \t") == "" {
		t.sample(figures, addresses)
	}
}

func (t *textProfile) sample(figures, addresses string) {
	t.closeSample()
	var numbers []int64
	for field := range strings.FieldsFuncSeq(figures, func(r rune) bool { return r < '0' || r > '9' }) {
		if n, err := strconv.ParseInt(field, 10, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	if len(numbers) != len(t.Types) {
		t.damaged++
		return
	}
	s := Sample{Values: numbers}
	switch len(numbers) {
	case 1:
		t.counted += numbers[0]
	case 2:
		s.Values = []int64{numbers[1], numbers[0]}
	default:
		t.counted += numbers[2]
		s.Values = append(unsample(numbers[2], numbers[3], t.Period), unsample(numbers[0], numbers[1], t.Period)...)
		if numbers[2] > 0 {
			s.Labels = []Label{{Key: "bytes", Number: numbers[3] / numbers[2]}}
		}
	}
	t.Samples = append(t.Samples, s)
	t.open, t.addresses = true, addresses[:min(len(addresses), longestAddresses)]
}

// unsample estimates all the objects and bytes from those that were sampled.
// The runtime records an object of size s with the chance 1 - exp(-s/rate).
func unsample(objects, size, rate int64) []int64 {
	if objects == 0 || size == 0 || rate <= 1 {
		return []int64{objects, size}
	}
	weight := 1 / (1 - math.Exp(-float64(size)/float64(objects)/float64(rate)))
	return []int64{int64(float64(objects) * weight), int64(float64(size) * weight)}
}

func (t *textProfile) comment(line string) {
	if line == "# runtime.MemStats" {
		t.closeSample()
		t.MemStats = map[string]float64{}
	} else if t.open {
		t.sampleComment(&t.Samples[len(t.Samples)-1], line)
	} else if m := memStatLine.FindStringSubmatch(line); m != nil && t.MemStats != nil {
		if m[3] == "" {
			t.memStat(m[1], m[2])
		} else {
			t.memStat(m[1]+"Inuse", m[2])
			t.memStat(m[1]+"Sys", m[3])
		}
	}
}

func (t *textProfile) memStat(name, text string) {
	if value, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
		t.MemStats[name] = value
	}
}

func (t *textProfile) sampleComment(s *Sample, line string) {
	if index, ok := t.byLine[line]; ok {
		s.Stack = append(s.Stack, index)
	} else if strings.HasPrefix(line, "# labels:") {
		for _, pair := range labelPair.FindAllStringSubmatch(line, -1) {
			key, _ := strconv.Unquote(pair[1])
			text, _ := strconv.Unquote(pair[2])
			s.Labels = append(s.Labels, Label{Key: key, Text: text})
		}
	} else if m := frameLine.FindStringSubmatch(line); m != nil {
		frame := Frame{Frame: stack.Frame{Function: m[2], File: m[3]}}
		frame.Address, _ = strconv.ParseUint(m[1], 16, 64)
		frame.Line, _ = strconv.Atoi(m[4])
		t.byLine[line] = t.frame(frame)
		s.Stack = append(s.Stack, t.byLine[line])
	} else if strings.HasPrefix(strings.TrimSpace(line[1:]), "0x") {
		t.damaged++
	}
}

func (t *textProfile) frame(frame Frame) int32 {
	index, ok := t.frames[frame]
	if !ok {
		index = int32(len(t.Frames))
		t.frames[frame] = index
		t.Frames = append(t.Frames, frame)
	}
	return index
}

// closeSample gives the last sample its addresses if no line has named its frames.
func (t *textProfile) closeSample() {
	if !t.open {
		return
	}
	t.open = false
	s := &t.Samples[len(t.Samples)-1]
	if len(s.Stack) > 0 {
		return
	}
	for text := range strings.FieldsSeq(t.addresses) {
		if address, err := strconv.ParseUint(text, 0, 64); err == nil && address > 0 {
			// A return address is just past the call.
			s.Stack = append(s.Stack, t.frame(Frame{Address: address - 1}))
		}
	}
}

func (t *textProfile) finish() error {
	t.closeSample()
	if delay := t.Column("delay"); delay == 1 && len(t.Samples) > 0 {
		if !(t.cycleRate >= 1) {
			return errors.New("the block or mutex profile lacks its cycles/second line, so its delays have no unit: bring its first lines too")
		}
		for _, s := range t.Samples {
			s.Values[delay] = int64(float64(s.Values[delay]) / (t.cycleRate / float64(time.Second)))
		}
	}
	if t.counted != t.promised && !t.headless {
		t.Warnings = append(t.Warnings, fmt.Sprintf("is cut short or damaged: its first line counts %s, and its stacks %s", units.Count(t.promised), units.Count(t.counted)))
	} else if t.damaged > 0 {
		t.Warnings = append(t.Warnings, fmt.Sprintf("has %s, left out", units.Plural(t.damaged, "damaged line")))
	}
	return nil
}
