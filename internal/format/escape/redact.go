package escape

import (
	"io"

	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// Redact writes the compiler's decisions, without the rest of a build's log. Read gives the same for both.
func Redact(w io.Writer, r io.Reader) error {
	kept := logtext.NewExcerpt(w, nil)
	if _, err := read(r, kept); err != nil {
		return err
	}
	return kept.Close(nil)
}

// keep adds a line to the excerpt, under the name of its package: a line that starts with # may be anything until then.
func (p *parser) keep(text []byte) {
	if p.unit != p.keptUnit {
		p.kept.Line([]byte("# " + p.unit.importPath))
		p.keptUnit = p.unit
	}
	p.kept.Line(text)
}
