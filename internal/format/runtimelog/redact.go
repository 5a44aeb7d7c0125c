package runtimelog

import (
	"io"

	"github.com/lagwhy/lagwhy/internal/base/redact"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// Redact writes the runtime's lines in a log and nothing else: no prefix, and
// none of the output that tore them. Read gives the same for both.
func Redact(w io.Writer, r io.Reader, aliases *redact.Aliases) error {
	p := parser{kept: logtext.NewExcerpt(w, aliases)}
	lines := logtext.NewScanner(r)
	if err := p.read(lines, MaxLines); err != nil {
		return err
	}
	for range p.damaged {
		p.kept.Line([]byte("gc 0 @ (torn)"))
	}
	return p.kept.Close(lines.Warnings())
}

// keep adds to the excerpt what c has understood of a line.
func (p *parser) keep(c *cursor, source string) {
	if p.kept != nil {
		p.kept.From(source)
		p.kept.Line(c.understood())
	}
}
