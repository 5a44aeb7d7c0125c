// Package tracetest gives tests real execution traces.
package tracetest

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// Corpus lists the shared traces, as paths for Shared.
var Corpus = []string{
	"go1.19/trace.out", "go1.21/trace.out", "go1.22/trace.out", "go1.23/trace.out",
	"go1.25/trace.out", "go1.26/trace.out", "go1.27/trace.out",
	"public/json-tests-go1.19.trace", "public/json-tests-go1.25.trace", "public/tasks-go1.21.trace",
}

// Shared returns the contents of a file of the shared corpus.
func Shared(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, "corpus", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Record returns a fresh trace of testdata/busy, whose comment lists the modes.
func Record(t testing.TB, mode string) []byte {
	t.Helper()
	program := testenv.Build(t, filepath.Join(testenv.Root(), "internal", "format", "exectrace", "tracetest"), "./testdata/busy")
	var stderr bytes.Buffer
	cmd := exec.Command(program, mode)
	cmd.Stderr = &stderr
	data, err := cmd.Output()
	if err != nil {
		t.Fatalf("recording a trace: %v\n%s", err, &stderr)
	}
	return data
}

// File presents data as the readers take it.
func File(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// GoTool returns the path of the program behind "go tool trace".
func GoTool(t testing.TB) string {
	t.Helper()
	path, err := exec.Command(testenv.Program(t, "go"), "tool", "-n", "trace").Output()
	if err != nil {
		testenv.Lacks(t, "needs go tool trace: %v", err)
	}
	return string(bytes.TrimSpace(path))
}
