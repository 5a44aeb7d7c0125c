//go:build unix

package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

// Each command reads a pipe that is never closed, so only the signal can end it.
func TestOneSignalEndsACommandThatIsReading(t *testing.T) {
	t.Parallel()
	var all []*collector
	for i, args := range []string{
		"analyze -", "analyze - -o c.lagwhy", "analyze pipe", "top -", "list main -", "disasm main -", "export - -o c.svg",
		"view --no-open -", "compare pipe pipe", "load --targets -", "load --targets pipe", "diagnose --instances -",
	} {
		c := newCollector(t, strings.Fields(args)...)
		path := filepath.Join(c.Dir, "pipe")
		if err := syscall.Mkfifo(path, 0o600); err != nil {
			t.Fatal(err)
		}
		pipe, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer pipe.Close()
		if !strings.Contains(args, "pipe") {
			c.Stdin = pipe
		}
		if err := c.Start(); err != nil {
			t.Fatal(err)
		}
		defer time.AfterFunc(time.Minute, func() { _ = c.Process.Kill() }).Stop()
		// More than a pipe holds: once this returns, the command is reading.
		if _, err := pipe.Write(bytes.Repeat([]byte("# a comment\n"), 20_000)); err != nil {
			t.Fatal(err)
		}
		_ = c.Process.Signal([]os.Signal{os.Interrupt, syscall.SIGTERM}[i%2])
		all = append(all, c)
	}
	for _, c := range all {
		collecttest.WantText(t, &c.wantStatus(t, 2).stderr, "interrupted")
		if left, _ := os.ReadDir(c.Dir); len(left) != 1 {
			t.Errorf("%v left %v", c.Args, left)
		}
	}
}
