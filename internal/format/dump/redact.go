package dump

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/internal/base/redact"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// Redact writes the dumps in a text, and none of the program's data: no other
// line, no label, no message of its own and no argument that could be a value.
// Read gives the same dumps for both, but for those messages and for Source.
func Redact(w io.Writer, r io.Reader, aliases *redact.Aliases) error {
	d := &reader{lines: logtext.NewScanner(r)}
	d.kept = &excerpt{Excerpt: logtext.NewExcerpt(w, aliases), reader: d, vocabulary: vocabularyOf(), functions: map[string]string{}}
	if err := d.read(); err != nil {
		return err
	}
	return d.kept.Close(d.lines.Warnings())
}

// An excerpt is told of each line as the reader meets it. A nil one ignores them.
type excerpt struct {
	*logtext.Excerpt
	*vocabulary
	reader *reader

	written   int    // the number of the last line that was kept
	called    int    // and of the last call
	heading   string // the last notice, while lines may still come under it
	functions map[string]string
	line      []byte
}

// A vocabulary is what the runtime and the standard library print. A pattern matches no further than their words.
type vocabulary struct {
	status, function, message, signal, notice, test, offset *regexp.Regexp
}

var vocabularyOf = sync.OnceValue(func() *vocabulary {
	const hex = `0x[0-9a-f]+`
	anyOf := func(patterns ...string) string { return `(?:` + strings.Join(patterns, `|`) + `)` }
	return &vocabulary{
		status:   regexp.MustCompile(`^[\w .,()-]{0,200}$`),
		function: regexp.MustCompile(`^(?:[\pL\pN_./%*()\[\]·~+-]+|(?:type|go):[^=]*)$`),
		message: regexp.MustCompile(`^` + anyOf(
			`runtime error: `+anyOf(`invalid memory address or nil pointer dereference`, `integer (?:divide by zero|overflow)`,
				`(?:index|slice bounds) out of range(?: \[[-\d:]+\](?: with (?:length|capacity) \d+)?)?`,
				`(?:makeslice|growslice): (?:len|cap) out of range`, `(?:hash of unhashable|comparing uncomparable) type [\w.*\[\]]+`, `negative shift amount`),
			`interface conversion: (?:interface \{\}|[\w.*\[\]]+) is (?:[\w.*\[\]]+, )?not [\w.*\[\]]+`,
			`assignment to entry in nil map`, `send on closed channel`, `close of (?:closed|nil) channel`, `panic called with nil argument`,
			`sync: `+anyOf(`negative WaitGroup counter`, `WaitGroup is reused before previous Wait has returned`,
				`WaitGroup misuse: Add called concurrently with Wait`, `(?:unlock|Unlock|RUnlock) of unlocked (?:mutex|RWMutex)`),
			`test timed out after [\d.hmsµn]+`, `deadlock: all goroutines in bubble are blocked`,
			`deadlock: main bubble goroutine has exited but blocked goroutines remain`,
			`all goroutines are asleep - deadlock!`, `no goroutines \(main called runtime\.Goexit\) - deadlock!`,
			`(?:runtime: )?(?:out of memory|cannot allocate memory)`, `failed to reserve page summary memory`, `stack overflow`, `thread exhaustion`, `newosproc`,
			`concurrent map (?:writes|read and map write|iteration and map write)`, `go of nil func value`,
			`unexpected signal during runtime execution`, `fault\b`, `found (?:bad pointer in Go heap|pointer to free object)`, `invalid pointer found on stack`,
		)),
		signal: regexp.MustCompile(`^SIG[A-Z]{0,8}: (?:quit|abort|segmentation violation|illegal instruction|trace trap|bus error|floating-point exception|bad system call)`),
		notice: regexp.MustCompile(`(?:^|\s)(` + anyOf(
			`runtime: `+anyOf(`out of memory: cannot allocate \d+-byte block \(\d+ in use\)`, `goroutine stack exceeds \d+-byte limit`,
				`program exceeds \d+-thread limit`, `failed to create new OS thread \(have \d+ already; errno=\d+\)`,
				`may need to increase max user processes \(ulimit -u\)`, `VirtualAlloc of \d+ bytes failed with errno=\d+`),
			`runtime/cgo: pthread_create failed: Resource temporarily unavailable`, `runtime stack:`, `signal arrived during cgo execution`,
			`\[signal SIG[A-Z]+: [a-z -]+ code=`+hex+` addr=`+hex+` pc=`+hex+`\]`, `PC=`+hex+` m=\d+ sigcode=\d+(?: addr=`+hex+`)?`,
			`\.\.\.(?:\d+|additional) frames elided\.\.\.`, `running tests:`,
		) + `)$`),
		test:   regexp.MustCompile(`(?:^|\s)((?:Test|Benchmark|Fuzz|Example)\S* \([\d.hmsµn]+\))$`),
		offset: regexp.MustCompile(`^\s*\+` + hex),
	}
})

// write adds a line. Those left out before it become empty, since the reader goes by how far apart lines are.
func (e *excerpt) write(line []byte) {
	if e.written > 0 {
		for range min(e.reader.number-e.written-1, reasonReach+1) {
			e.Line(nil)
		}
	}
	e.written = e.reader.number
	e.Line(line)
}

func (e *excerpt) printf(format string, args ...any) {
	e.line = fmt.Appendf(e.line[:0], format, args...)
	e.write(e.line)
}

// from names the writer of the current line.
func (e *excerpt) from(source string) {
	if e != nil {
		e.From(source)
	}
}

// fixed adds a line that holds nothing of the original.
func (e *excerpt) fixed(line string) {
	if e != nil {
		e.printf("%s", line)
	}
}

func (e *excerpt) header(h header) {
	switch {
	case e == nil:
	case h.torn:
		e.printf("goroutine %d [", h.id)
	case e.status.Match(h.status):
		e.printf("goroutine %d [%s]:", h.id, h.status)
	default:
		e.printf("goroutine %d [%s]:", h.id, redact.Mark)
	}
}

// name returns a function's name, unless it is some other output that ended as a call does.
func (e *excerpt) name(function []byte) string {
	name, ok := e.functions[string(function)]
	if !ok {
		if name = stack.Identity(string(function)); !e.function.MatchString(name) {
			name = redact.Mark + "." + redact.Mark
		}
		e.functions[string(function)] = name
	}
	return name
}

// call keeps the arguments of the runtime and of sync, which tell one lock or
// channel from another, and the address of a method's receiver. Any other may be data.
func (e *excerpt) call(w *writer, line, function []byte) {
	if e == nil || !w.open && !w.aside {
		return
	}
	name, arguments := e.name(function), line[bytes.LastIndexByte(line, '('):]
	if bytes.HasPrefix(line, []byte("panic(")) {
		name = "panic"
	}
	shown := 0
	if strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "sync.") || strings.HasPrefix(name, "internal/sync.") {
		shown = len(arguments)
	} else if end := bytes.IndexAny(arguments, "?,{)"); isPointerMethod([]byte(name)) && arguments[end] != '?' {
		shown = end // after a question mark it may be any value that was once there
	}
	e.line = append(append(e.line[:0], name...), arguments[:shown]...)
	for _, c := range arguments[shown:] {
		if strings.IndexByte("(){}, .", c) >= 0 {
			e.line = append(e.line, c)
		} else if e.line[len(e.line)-1] != '_' {
			e.line = append(e.line, '_') // as the runtime prints a value that it cannot show
		}
	}
	e.write(e.line)
	e.called = e.written
}

func (e *excerpt) creator(function []byte, parent uint64) {
	if e == nil {
		return
	}
	if parent > 0 {
		e.printf("created by %s in goroutine %d", e.name(function), parent)
	} else {
		e.printf("created by %s", e.name(function))
	}
	e.called = e.written
}

func (e *excerpt) position(w *writer, line, position []byte, addressed bool) {
	if e == nil {
		return
	}
	// Only a call gives cause to think that the text is a file's name.
	if expected := w.open && len(w.function) > 0 || w.aside && e.called == e.reader.number-1; !expected {
		if w.open && addressed {
			e.printf("\t%s:0 +0x0", redact.Mark)
		}
		return
	}
	var offset []byte
	if addressed {
		if offset = bytes.TrimSpace(e.offset.Find(line[len(position):])); offset == nil {
			offset = []byte("+0x0")
		}
	} else if e.reader.lines.Unended() {
		e.Cut()
	}
	if file, number := splitPosition(position); bytes.IndexByte(file, '=') >= 0 {
		position = fmt.Appendf(nil, "%s:%d", redact.Text(string(file)), number)
	}
	e.line = append(append(append(append(e.line[:0], '\t'), position...), ' '), offset...)
	e.write(bytes.TrimRight(e.line, " "))
}

func (e *excerpt) ancestor(line []byte) {
	if e != nil {
		id, _, _ := cutNumber(line[len(ancestorStart):])
		e.printf("%s%d]:", ancestorStart, id)
	}
}

// reason keeps a message as far as it is in the runtime's words. The program's own may say anything.
func (e *excerpt) reason(text []byte) {
	if e == nil {
		return
	}
	if known := e.signal.Find(text); known != nil {
		e.write(known)
		return
	}
	kind, message, _ := bytes.Cut(text, []byte(": "))
	if bytes.HasPrefix(kind, []byte("panic serving ")) {
		kind = []byte("panic serving " + redact.Mark) // a client's address
	}
	known := e.message.Find(message)
	if known == nil {
		known = []byte(redact.Mark)
	}
	var recovered []byte
	for _, suffix := range []string{" [recovered]", " [recovered, repanicked]"} {
		if bytes.HasSuffix(message, []byte(suffix)) {
			recovered = []byte(suffix)
		}
	}
	e.printf("%s: %s%s", kind, known, recovered)
}

// other keeps the lines with which the runtime and the testing package say more about a crash.
func (e *excerpt) other(line []byte) {
	if e == nil {
		return
	}
	const longest = 1024
	line = line[max(len(line)-longest, 0):]
	if e.written == e.reader.number-1 && e.continues(line) {
		return
	}
	e.heading = ""
	// Most lines of a log are far from any dump, and must cost little.
	const near = 5
	if (e.written == 0 || e.reader.number-e.written > near) && !bytes.Contains(line, []byte("runtime")) {
		return
	}
	if match := e.notice.FindSubmatch(line); match != nil {
		e.write(match[1])
		e.heading = string(match[1])
	}
}

// continues keeps line if it belongs under the heading, and reports whether it does.
func (e *excerpt) continues(line []byte) bool {
	switch e.heading {
	case "running tests:":
		if match := e.test.FindSubmatch(line); match != nil {
			e.printf("\t\t%s", match[1])
		}
	case "runtime stack:": // before the first goroutine, the reader does not look for frames
		if function, ok := parseCall(line); ok {
			e.call(&writer{goroutine: goroutine{aside: true}}, line, function)
		} else if position, addressed, ok := parsePosition(line); ok {
			e.position(&writer{goroutine: goroutine{aside: true}}, line, position, addressed)
		}
	}
	return e.written == e.reader.number
}
