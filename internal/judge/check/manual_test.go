package check

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

var update = flag.Bool("update", false, "rewrite docs/checks.md")

func TestManualIsCurrent(t *testing.T) {
	path := filepath.Join(testenv.Root(), "docs", "checks.md")
	if *update {
		if err := os.WriteFile(path, []byte(Manual()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(path); err != nil || string(written) != Manual() {
		t.Errorf("docs/checks.md is out of date (%v): run go test ./internal/judge/check -run Manual -update", err)
	}
}

func TestEveryCheckIsDocumented(t *testing.T) {
	for _, c := range All {
		if d := c.Doc; d.Title == "" || d.LooksFor == "" || d.Measures == "" || len(d.Fixes) == 0 {
			t.Errorf("%s lacks part of its page", c.Name)
		}
	}
}
