package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// The tests' builds must not push the user's own out of the cache.
func TestMain(m *testing.M) {
	os.Setenv(builds.Variable, "off")
	testenv.MostlyWait()
	m.Run()
}

// A collector is lagwhy in a working folder and a temporary folder of its own.
type collector struct {
	*exec.Cmd
	stdout, stderr strings.Builder
	temporary      string
}

func newCollector(t *testing.T, args ...string) *collector {
	c := &collector{Cmd: exec.Command(testenv.Lagwhy(t), args...)}
	// t.TempDir is named after the test, which can be too long for a socket's path.
	var err error
	if c.temporary, err = os.MkdirTemp("", "t"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(c.temporary) })
	c.Dir, c.Env, c.Stdout, c.Stderr = t.TempDir(), append(os.Environ(), "TMPDIR="+c.temporary), &c.stdout, &c.stderr
	return c
}

// wantStatus runs lagwhy, or waits for it, and checks that it cleaned up.
func (c *collector) wantStatus(t *testing.T, status int) *collector {
	t.Helper()
	if c.Process == nil {
		_ = c.Start()
	}
	if err := c.Wait(); c.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v, want status %d\n%s%s", c.Args, err, status, &c.stdout, &c.stderr)
	}
	if left, _ := os.ReadDir(c.temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return c
}

func (c *collector) captures(t *testing.T, pattern string, want int) (captures []*capture.Capture) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(c.Dir, pattern))
	if len(paths) != want {
		t.Fatalf("%s: got %v, want %d", pattern, paths, want)
	}
	for _, path := range paths {
		saved, err := capture.Open([]string{path}, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { saved.Close() })
		captures = append(captures, saved)
	}
	return captures
}

var releasedCapture = filepath.Join(testenv.Root(), "internal", "format", "capture", "testdata", "format1.lagwhy")

// in has lagwhy work in dir.
func (c *collector) in(dir string) *collector {
	c.Dir = dir
	return c
}

func mustRead(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func mustWrite(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

// A workspace is a directory in which a user edits and measures.
type workspace struct {
	*testing.T
	dir string
}

func (w workspace) write(name, text string) {
	w.Helper()
	path := filepath.Join(w.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		w.Fatal(err)
	}
}

// run fails the test unless the program exits with status.
func (w workspace) run(status int, program, args string) (stdout, stderr string) {
	w.Helper()
	var out, messages bytes.Buffer
	cmd := exec.Command(program, strings.Fields(args)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = w.dir, &out, &messages
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		w.Fatalf("%s: %v, want status %d\n%s%s", args, err, status, &out, &messages)
	}
	return out.String(), messages.String()
}

func (w workspace) lagwhy(status int, args string) (stdout, stderr string) {
	w.Helper()
	return w.run(status, testenv.Lagwhy(w), args)
}
