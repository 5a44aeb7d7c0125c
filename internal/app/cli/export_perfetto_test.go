package cli_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

func TestExportToPerfetto(t *testing.T) {
	trace, output := filepath.Join(t.TempDir(), "trace.out"), filepath.Join(t.TempDir(), "trace.json")
	if err := os.WriteFile(trace, tracetest.Record(t, "brief"), 0o600); err != nil {
		t.Fatal(err)
	}
	export := func(args ...string) (string, error) {
		said, err := exec.Command(testenv.Lagwhy(t), append([]string{"export", trace, "-o", output}, args...)...).CombinedOutput()
		return string(said), err
	}
	if said, err := export(); err != nil {
		t.Fatal(err, said)
	}
	for args, want := range map[string]string{
		"--from 1h":               "before the part asked for",
		"--from 2s --to 1s":       "before --to",
		"--to 1s --format folded": "with --format perfetto",
	} {
		if said, err := export(strings.Fields(args)...); err == nil || !strings.Contains(said, want) {
			t.Errorf("%s: got %q, want %q", args, said, want)
		}
	}
	// The failures must have left the file as it was.
	data, err := os.ReadFile(output)
	if err != nil || !json.Valid(data) || !strings.Contains(string(data), `"name":"inner"`) {
		t.Errorf("%v: %.300s", err, data)
	}
}
