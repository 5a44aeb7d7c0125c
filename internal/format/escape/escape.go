// Package escape reads what the compiler prints with -gcflags=-m or -m=2, and
// says in plain words why a line's values are on the heap.
package escape

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// A Report is the compiler's decisions, by source line.
type Report struct {
	Warnings []string // each reads on from the name of the file

	files map[string][]*file // by base name
}

// A file is one source file as one package's compilation named it.
type file struct {
	path  string // absolute, under an import path, or relative to where the compiler ran
	unit  *unit
	lines map[int]*line
}

// A unit is one compiled package.
type unit struct {
	importPath string // empty if the output has lost its "# package" lines
	main       bool
}

// A line is what the compiler decided on one line of source.
type line struct {
	values  []*value
	inlined map[int]string // the outermost inlined callee, by column
}

// A value is one variable or expression that needs memory.
type value struct {
	column   int
	text     string
	variable bool // a declared variable, moved to the heap
	escapes  bool
	steps    []step // the way to the heap; only -m=2 prints it
	sink     string // where the last step leads
}

// A step is one hop of a value's address.
type step struct {
	text         string
	how          string // the compiler's word: assign, return, call parameter, ...
	line, column int
}

var (
	diagnosticLine = regexp.MustCompile(`^\s*(.*?\.go):(\d+)(?::(\d+))?: (.*)$`)
	explainedValue = regexp.MustCompile(`^(.*) escapes to heap(?: in (.*))?:$`)
	stepLine       = regexp.MustCompile(`^from (.*) \(([^()]+)\) at .*?:(\d+)(?::(\d+))?$`)
	flowLine       = regexp.MustCompile(`^flow: (.*?) (?:←|=) `)
	decision       = regexp.MustCompile(`(?m)\.go:\d+(:\d+)?: (can inline |cannot inline |inlining call to |moved to heap: |leaking param|.* (escapes to heap|does not escape))`)
)

// Recognise reports whether the start of a file looks like the compiler's -m output.
func Recognise(head []byte) bool { return decision.Match(head) }

// Read reads the output of go build or go test with -gcflags=-m or -m=2.
// Other lines, such as those of a build log, are passed over.
func Read(r io.Reader) (*Report, error) { return read(r, nil) }

func read(r io.Reader, kept *logtext.Excerpt) (*Report, error) {
	first := &unit{}
	p := parser{report: &Report{files: map[string][]*file{}}, unit: first, units: map[string]*unit{}, kept: kept, keptUnit: first}
	scanner := logtext.NewScanner(r)
	for scanner.Scan() {
		p.line(scanner.Bytes())
	}
	if err := scanner.Err(); err != nil {
		return nil, fmt.Errorf("reading escape analysis: %w", err)
	}
	if !p.decided {
		return nil, errors.New("it holds no escape analysis: save that with go build -gcflags=-m=2 ./... 2> escapes.txt")
	}
	if p.escaped && !p.explained {
		p.report.Warnings = append(p.report.Warnings,
			"says what is on the heap but seldom why: build with -gcflags=-m=2 for the reasons")
	}
	return p.report, nil
}

type parser struct {
	report *Report
	units  map[string]*unit
	unit   *unit
	open   *value // the value whose flow is being listed

	decided, escaped, explained bool

	kept     *logtext.Excerpt
	keptUnit *unit
}

func (p *parser) line(text []byte) {
	if header, ok := bytes.CutPrefix(text, []byte("# ")); ok {
		p.enter(string(header))
		return
	}
	match := diagnosticLine.FindSubmatch(text)
	if match == nil {
		return
	}
	p.decided = p.decided || decision.Match(text)
	number, _ := strconv.Atoi(string(match[2]))
	column, _ := strconv.Atoi(string(match[3]))
	message := strings.TrimSpace(string(match[4]))
	if p.flow(message) {
		p.keep(text)
		return
	}
	// log.Lshortfile and t.Log start their lines as the compiler does.
	if p.kept != nil && (decision.Match(text) || strings.HasPrefix(message, "zero-copy ")) {
		p.keep(text)
	} else if p.open != nil {
		p.kept.Line([]byte("_.go:0: *")) // it ends an explanation
	}
	p.open = nil
	p.decision(func() *line { return p.at(string(match[1]), number) }, column, message)
}

// enter starts a package. Its header may name a test variant: "a/b_test [a/b.test]".
func (p *parser) enter(header string) {
	importPath, _, _ := strings.Cut(strings.TrimSpace(header), " ")
	if importPath == "command-line-arguments" {
		importPath = ""
	}
	if p.units[importPath] == nil {
		p.units[importPath] = &unit{importPath: importPath}
	}
	p.unit = p.units[importPath]
}

// flow reads one line of a -m=2 explanation, and reports whether message was one.
func (p *parser) flow(message string) bool {
	if match := flowLine.FindStringSubmatch(message); match != nil {
		if p.open != nil {
			p.open.sink = match[1]
		}
		return true
	}
	match := stepLine.FindStringSubmatch(message)
	if match != nil && p.open != nil {
		number, _ := strconv.Atoi(match[3])
		column, _ := strconv.Atoi(match[4])
		p.open.steps = append(p.open.steps, step{text: match[1], how: match[2], line: number, column: column})
	}
	return match != nil
}

// decision records one message. It calls at only for those that it keeps.
func (p *parser) decision(at func() *line, column int, message string) {
	if strings.HasPrefix(message, "can inline ") || strings.HasPrefix(message, "cannot inline ") {
		name := strings.TrimSuffix(strings.Fields(message)[2], ":")
		p.unit.main = p.unit.main || name == "main"
	} else if callee, ok := strings.CutPrefix(message, "inlining call to "); ok {
		if l := at(); l.inlined[column] == "" {
			l.inlined[column] = callee
		}
	} else if name, ok := strings.CutPrefix(message, "moved to heap: "); ok {
		v := at().value(column, name)
		v.variable, v.escapes, p.escaped = true, true, true
	} else if match := explainedValue.FindStringSubmatch(message); match != nil {
		v := at().value(column, match[1])
		v.escapes, p.explained = true, true
		// A generic function is explained again for each instance.
		if len(v.steps) == 0 {
			p.open = v
		}
	} else if text, ok := strings.CutSuffix(message, " escapes to heap"); ok {
		at().value(column, text).escapes, p.escaped = true, true
	} else if text, ok := strings.CutSuffix(message, " does not escape"); ok {
		at().value(column, text)
	} else if strings.HasPrefix(message, "zero-copy ") {
		at().forget(column)
	}
}

func (p *parser) at(name string, number int) *line {
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	base := path.Base(name)
	var found *file
	for _, f := range p.report.files[base] {
		if f.path == name && f.unit == p.unit {
			found = f
			break
		}
	}
	if found == nil {
		found = &file{path: name, unit: p.unit, lines: map[int]*line{}}
		p.report.files[base] = append(p.report.files[base], found)
	}
	if found.lines[number] == nil {
		found.lines[number] = &line{inlined: map[int]string{}}
	}
	return found.lines[number]
}

// value returns the line's value at column, new if need be.
func (l *line) value(column int, text string) *value {
	if strings.HasPrefix(text, "append(") {
		text = "append" // the verdict leaves out the arguments that the explanation prints
	}
	for _, v := range l.values {
		if v.column == column && v.text == text {
			return v
		}
	}
	v := &value{column: column, text: text}
	l.values = append(l.values, v)
	return v
}

// forget drops a conversion that turned out to need no memory.
func (l *line) forget(column int) {
	l.values = slices.DeleteFunc(l.values, func(v *value) bool { return v.column == column && !v.escapes })
}
