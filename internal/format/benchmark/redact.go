package benchmark

import (
	"io"

	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

// Redact writes the results, without whatever else the run printed. Read gives the same for both.
func Redact(w io.Writer, r io.Reader) error {
	set, err := Read(r)
	if err != nil {
		return err
	}
	if _, err := w.Write(set.Encode()); err != nil {
		return err
	}
	return logtext.NewExcerpt(w, nil).Close(set.Warnings)
}
