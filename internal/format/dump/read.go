package dump

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// Limits on one text. The number of goroutines has none: those that look the same take no room.
const (
	MaxDepth  = 1024      // frames kept of one stack; the runtime prints 100
	MaxGroups = 2_000_000 // summed over its dumps
	MaxStacks = 512 << 20 // bytes in its distinct stacks
	// MaxExamples is the goroutines of one group whose IDs and operands are kept.
	MaxExamples = 64

	maxFrameLine = 16 << 10
	maxWriters   = 256
	reasonReach  = 300  // lines from a reason to its dump: a stack overflow prints a long runtime stack between them
	maxSingles   = 1000 // stacks of one goroutine that are kept, besides the last
)

// A reader follows the lines of every process that writes to a text.
type reader struct {
	lines   *logtext.Scanner
	number  int // of the current line
	writers []*writer
	last    *writer
	reason  reason
	stacks  stackTable
	dumps   []*Dump
	groups  int
	kept    *excerpt

	damaged  int // goroutines with a line lost
	headless int // goroutines whose header was lost
	tooDeep  int
	singles  int // dumps of one goroutine that another has followed
	dropped  int // those past maxSingles
}

// A reason is a line that announces stacks, until a header claims it.
type reason struct {
	text   string
	fatal  bool
	line   int
	more   bool // it heads another thread's part of the same crash
	ruleAt int  // the line of the last "-----", which GOTRACEBACK=crash prints between threads
}

// Read finds the goroutine dumps in a text. A text without any gives a File without dumps.
func Read(r io.Reader) (*File, error) {
	d := &reader{lines: logtext.NewScanner(r)}
	if err := d.read(); err != nil {
		return nil, err
	}
	for _, w := range d.writers {
		w.finishGoroutine()
	}
	return d.file(), nil
}

func (d *reader) read() error {
	for d.lines.Scan() {
		d.number++
		if line := bytes.TrimSpace(d.lines.Bytes()); len(line) > 0 {
			d.line(line)
		}
		if d.groups > MaxGroups || d.stacks.size > MaxStacks {
			return fmt.Errorf("the dumps are past the limit of %s groups of goroutines, or %d MiB of distinct stacks: "+
				"cut out the dumps that matter", units.Count(MaxGroups), MaxStacks>>20)
		}
	}
	return d.lines.Err()
}

func (d *reader) line(line []byte) {
	if h, ok := parseHeader(line); ok {
		d.header(h)
		return
	}
	if d.last != nil && len(line) <= maxFrameLine && d.stackLine(line) {
		return
	}
	if function, parent, ok := parseCreator(line); ok && d.last == nil {
		d.headless++
		d.kept.creator(function, parent)
		return
	}
	// A recovered panic that panics again prints both. The first is the cause.
	const sameReason = 3
	switch text, fatal := parseReason(line); {
	case text != nil:
		if d.kept.reason(text); d.reason.text != "" && d.number-d.reason.line <= sameReason {
			return
		}
		const longest = 500
		d.reason = reason{
			text: strings.ToValidUTF8(string(text[:min(len(text), longest)]), ""), fatal: fatal, line: d.number,
			more: d.reason.ruleAt > 0 && d.number-d.reason.ruleAt <= sameReason,
		}
	case string(line) == "-----":
		d.reason.ruleAt = d.number
		d.kept.fixed("-----")
	default:
		d.kept.other(line)
	}
}

const ancestorStart = "[originating from goroutine "

// stackLine reports whether line is part of a goroutine's stack, and adds it.
func (d *reader) stackLine(line []byte) bool {
	if function, ok := parseCall(line); ok {
		w := d.writer()
		d.kept.call(w, line, function)
		w.call(function, false, parseOperand(line, function))
	} else if function, parent, ok := parseCreator(line); ok {
		d.writer().call(function, true, parent)
		d.kept.creator(function, parent)
	} else if position, addressed, ok := parsePosition(line); ok {
		w := d.writer()
		if d.kept.position(w, line, position, addressed); d.lines.Unended() && !addressed {
			position = nil // the line number may have lost digits
		}
		return w.position(position, addressed)
	} else if bytes.HasPrefix(line, []byte(ancestorStart)) {
		d.writer().setAside()
		d.kept.ancestor(line)
	} else if string(line) == "runtime stack:" {
		d.writer().setAside()
		d.kept.other(line)
	} else if bytes.HasSuffix(line, []byte("; stack unavailable")) {
		d.writer().unavailable = true
		d.kept.fixed("\tgoroutine running on other thread; stack unavailable")
	} else {
		return false
	}
	return true
}

func (d *reader) header(h header) {
	why := d.reason
	if d.reason = (reason{}); d.number-why.line > reasonReach {
		why = reason{}
	}
	source := d.lines.Source()
	d.kept.from(source)
	d.kept.header(h)
	w := d.find(source)
	if w != nil && len(source) < len(w.source) {
		w.source = source
	} else if w == nil {
		// A new name on a header in the middle of a dump is a prefix that changes, not a new process.
		opens := d.last == nil || why.text != "" || string(h.state) == "running" || d.last.ids.has(h.id)
		if w = d.last; opens && len(d.writers) < maxWriters {
			w = &writer{reader: d, source: source}
			d.writers = append(d.writers, w)
		}
	}
	d.last = w
	w.startGoroutine(h, why)
}

// retire takes note that a dump is complete. A service that recovers from a
// panic in every request logs stacks without end, so only so many are kept.
func (d *reader) retire(dump *Dump) {
	if dump == nil || len(dump.Groups) > 1 || dump.Count() > 1 {
		return
	}
	if d.singles++; d.singles > maxSingles && d.dumps[len(d.dumps)-1] == dump {
		d.dumps = d.dumps[:len(d.dumps)-1]
		d.groups--
		d.dropped++
	}
}

// writer returns the process that wrote the current line.
func (d *reader) writer() *writer {
	if len(d.writers) > 1 {
		source := d.lines.Source()
		d.kept.from(source)
		return cmp.Or(d.find(source), d.last)
	}
	return d.last
}

// find returns the writer of that name, or nil.
func (d *reader) find(source string) *writer {
	if d.last != nil && (d.last.source == source || source == "") {
		return d.last
	}
	for _, w := range d.writers {
		if sameWriter(source, w.source) {
			return w
		}
	}
	return nil
}

// sameWriter reports whether two names differ only by further words, as the first line of a message has.
func sameWriter(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return a == "" || strings.HasPrefix(b, a) && (len(a) == len(b) || b[len(a)] == ' ')
}

func (d *reader) file() *File {
	file := &File{Warnings: d.lines.Warnings()}
	warn := func(format string, args ...any) { file.Warnings = append(file.Warnings, fmt.Sprintf(format, args...)) }
	anyFull := slices.ContainsFunc(d.dumps, func(dump *Dump) bool { return dump.Count() > 1 })
	single, cut := d.dropped, 0
	var lastReason string
	for _, dump := range d.dumps {
		slices.SortStableFunc(dump.Groups, func(a, b Group) int { return b.Count - a.Count })
		if dump.Reason != "" {
			file.Announced = append(file.Announced, *dump)
		}
		if anyFull && dump.Count() == 1 {
			if single++; dump.Reason != "" {
				lastReason = " (" + dump.Reason + ")"
			}
			continue
		}
		if dump.CutOff {
			cut++
		}
		file.Dumps = append(file.Dumps, *dump)
	}
	if why := differentProcesses(file.Dumps); anyFull && why != "" {
		warn("holds dumps of different processes (%s), so a difference between them is not growth: split it to see each", why)
	}
	if single > 0 {
		warn("also holds %s of a single goroutine%s, left out of the counts", units.Plural(single, "stack"), lastReason)
	}
	if cut > 0 {
		warn("has %s cut off in the middle of a goroutine, so there may be more goroutines than it shows "+
			"(debug=2 stops at 64 MB; debug=1 has no limit)", units.Plural(cut, "dump"))
	}
	if d.headless > 0 && len(d.dumps) > 0 {
		warn("has %s whose first line is missing, left out: the start of a dump may be lost", units.Plural(d.headless, "goroutine"))
	}
	if damaged := d.damaged - cut; damaged > 0 {
		warn("has %s with lines torn or missing: counted, but with an incomplete stack", units.Plural(damaged, "goroutine"))
	}
	if d.tooDeep > 0 {
		warn("has %s past the limit of %s frames: the outer frames are left out", units.Plural(d.tooDeep, "stack"), units.Count(MaxDepth))
	}
	return file
}

// differentProcesses says what shows that the dumps are not of one process, if anything does.
func differentProcesses(dumps []Dump) string {
	for i := 1; i < len(dumps); i++ {
		switch before, after := dumps[i-1], dumps[i]; {
		case !sameWriter(before.Source, after.Source):
			return before.Source + " and " + after.Source
		case before.Fatal:
			return "one ended with " + before.Reason
		}
	}
	return ""
}
