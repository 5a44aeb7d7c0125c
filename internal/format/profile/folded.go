package profile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// foldedHead is how much of a text decides whether it is folded stacks.
const foldedHead = 64 << 10

// isFolded reports whether head, the first bytes of a file, is folded stacks:
// lines such as "main;parse;read 12", outermost call first.
func isFolded(head []byte) bool {
	nested, good, bad := false, 0, 0
	for lines := logtext.NewScanner(bytes.NewReader(head)); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		calls, _, ok := cutCount(line)
		switch {
		case line == "" || line[0] == '#':
		case ok && !strings.Contains(calls, `="`): // which is a Prometheus label
			good++
			// Prose has a space after a semicolon.
			nested = nested || strings.Count(calls, ";") > strings.Count(calls, "; ")
		case !lines.Unended():
			bad++
		case len(head) >= foldedHead && len(line) > foldedHead/2:
			// The head ends in a very deep stack.
			nested = nested || strings.Count(line, ";") > strings.Count(line, "; ")
		}
	}
	return nested && good >= 2*bad
}

// cutCount splits a line before the number that ends it.
func cutCount(line string) (calls string, count float64, ok bool) {
	space := strings.LastIndexAny(line, " \t")
	if space < 0 {
		return "", 0, false
	}
	count, err := strconv.ParseFloat(line[space+1:], 64)
	return strings.TrimSpace(line[:space]), count, err == nil && math.Abs(count) < math.MaxInt64
}

func readFolded(data []byte) (*Profile, error) {
	if !isFolded(data[:min(len(data), foldedHead)]) {
		return nil, ErrNotProfile
	}
	p := &Profile{Kind: Other, Types: []SampleType{{"samples", "count"}}}
	frames := map[string]int32{}
	skipped, rounded, paired, calls := 0, 0, 0, 0
	lines := logtext.NewScanner(bytes.NewReader(data))
	for lines.Scan() {
		line := strings.TrimSpace(lines.Text())
		if line == "" || line[0] == '#' {
			continue
		}
		names, count, ok := cutCount(line)
		if !ok {
			skipped++
			continue
		}
		if _, _, ok := cutCount(names); ok {
			paired++
		}
		if count != math.Round(count) {
			rounded++
		}
		if err := checkSize(0, strings.Count(names, ";"), 0); err != nil {
			return nil, err
		}
		s := Sample{Values: []int64{int64(math.Round(count))}}
		for _, name := range slices.Backward(splitCalls(names)) {
			index, ok := frames[name]
			if !ok {
				name = strings.Clone(name)
				index, frames[name] = int32(len(p.Frames)), int32(len(p.Frames))
				p.Frames = append(p.Frames, Frame{Frame: stack.Frame{Function: name}})
			}
			s.Stack = append(s.Stack, index)
		}
		calls += len(s.Stack)
		if err := checkSize(len(p.Samples), len(p.Frames), calls); err != nil {
			return nil, err
		}
		p.Samples = append(p.Samples, s)
	}
	if len(p.Samples) == 0 || len(p.Samples) < skipped {
		return nil, ErrNotProfile
	}
	if paired == len(p.Samples) {
		return nil, errors.New("the folded stacks have two counts on each line: give the two profiles that they were made from")
	}
	if skipped > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("has %s without a count at the end, left out", units.Plural(skipped, "line")))
	}
	if rounded > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("has %s with a fraction, rounded", units.Plural(rounded, "count")))
	}
	p.Warnings = append(p.Warnings, lines.Warnings()...)
	return p, nil
}

// splitCalls splits at semicolons, except those among a generic function's type arguments.
func splitCalls(text string) []string {
	var calls []string
	begin, depth := 0, 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '[':
			depth++
		case c == ']' && depth > 0:
			depth--
		case c == ';' && depth == 0:
			calls, begin = append(calls, text[begin:i]), i+1
		}
	}
	// A bracket that never closes, as in Java's type names, holds no type arguments.
	if depth > 0 {
		calls = append(calls, strings.Split(text[begin:], ";")...)
	} else {
		calls = append(calls, text[begin:])
	}
	return slices.DeleteFunc(calls, func(name string) bool { return name == "" })
}
