package demo

import (
	"embed"
	"regexp"

	"github.com/lagwhy/lagwhy/internal/code/source"
)

//go:embed backend/*.go bank/*.go dns/*.go matcher/*.go orders/*.go receipts/*.go search/*.go service/*.go shop/*.go tail/*.go
var sources embed.FS

// Source returns the services' source, as the Source part of a capture holds it.
func Source() ([]byte, error) {
	saved, err := source.SavedFromFS(sources, "internal/app/demo")
	// The marks on guilty lines are for the tests, and would be noise in a report.
	return regexp.MustCompile(` // want[ a-z-]+`).ReplaceAll(saved, nil), err
}
