package logtext

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/redact"
)

// A directive is a line of an excerpt that tells a Scanner what it knew of the
// original text. Other tools take it for a comment.
const (
	directive        = "#lagwhy "
	sourceDirective  = "source"  // the Source of the lines that follow
	warningDirective = "warning" // one of Warnings
	cutDirective     = "cut"     // the next line is Unended
)

// obey acts on line if it is a directive, and reports whether it was.
func (s *Scanner) obey(line []byte) bool {
	const mostWarnings = 100
	rest, ok := bytes.CutPrefix(line, []byte(directive))
	if !ok || len(rest) > maxPrefix {
		return false
	}
	switch name, text, _ := strings.Cut(strings.TrimSpace(string(rest)), " "); {
	case name == sourceDirective:
		s.named = &text
	case name == warningDirective && len(s.carried) < mostWarnings:
		s.carried = append(s.carried, text)
	case name == cutDirective:
		s.unended = true
	}
	return true
}

// An Excerpt is the lines of a text that a reader chose to keep, without their
// wrapping. A Scanner gives them back as it gave the originals, but for the names
// of their writers, which are aliases: a prefix can hold anything.
//
// A nil *Excerpt keeps nothing, so that one parser serves for reading and for keeping.
type Excerpt struct {
	out     *bufio.Writer
	aliases *redact.Aliases
	source  string
}

// NewExcerpt returns an excerpt that is written to w. Texts that share aliases can be read together.
func NewExcerpt(w io.Writer, aliases *redact.Aliases) *Excerpt {
	return &Excerpt{out: bufio.NewWriter(w), aliases: aliases}
}

// From sets the writer of the lines that follow.
func (e *Excerpt) From(source string) {
	if e == nil || source == e.source {
		return
	}
	e.source = source
	// Word by word, since one writer's names may differ by further words.
	words := strings.Fields(source)
	for i, word := range words {
		words[i] = e.aliases.Of(word)
	}
	e.direct(sourceDirective, strings.Join(words, " "))
}

// Cut says that the text ended in the middle of the next line.
func (e *Excerpt) Cut() { e.direct(cutDirective, "") }

// Line adds a line.
func (e *Excerpt) Line(line []byte) {
	if e != nil {
		_, _ = e.out.Write(line) // Close reports a failure
		_ = e.out.WriteByte('\n')
	}
}

func (e *Excerpt) direct(name, text string) {
	e.Line([]byte(strings.TrimSpace(directive + name + " " + text)))
}

// Close adds the warnings that the lines no longer give cause for, and flushes the excerpt.
func (e *Excerpt) Close(warnings []string) error {
	for _, warning := range warnings {
		e.direct(warningDirective, warning)
	}
	return e.out.Flush()
}
