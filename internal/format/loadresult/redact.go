package loadresult

import (
	"io"

	"github.com/lagwhy/lagwhy/internal/base/redact"
)

// Redact writes results of any format in lagwhy's own, which has figures and
// no requests or replies, and takes any tokens out of the targets' paths.
func Redact(w io.Writer, r io.Reader) error {
	result, err := Read(r)
	if err != nil {
		return err
	}
	result.Target = redact.Path(result.Target)
	for i, target := range result.Targets {
		result.Targets[i].Name = redact.Path(target.Name)
	}
	_, err = w.Write(result.Encode())
	return err
}
