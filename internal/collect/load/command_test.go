//go:build unix

package load_test

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

func TestACommandIsStoppedWithAllThatItStarted(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := reader.SetDeadline(time.Now().Add(patient)); err != nil {
		t.Fatal(err)
	}
	output, line, after := bufio.NewReader(reader), "", false
	plan := load.Plan{Command: "KEY=hush; trap '' INT; sleep 100 & echo started >&2; wait", CommandOutput: writer, Duration: 100 * time.Millisecond}
	result, err := load.Run(t.Context(), plan, load.Hooks{
		BeforeWindow: func() { line, _ = output.ReadString('\n') },
		AfterWindow:  func() { after = true },
	})
	if err != nil {
		t.Fatal(err)
	}
	writer.Close()
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("a process still holds the output: %v", err)
	}
	if line != "started\n" || !after || result.Mode != loadresult.ModeCommand || len(result.Warnings) > 0 || strings.Contains(string(result.Encode()), "hush") {
		t.Errorf("output %q, result %s", line, result.Encode())
	}
}

func TestACommandThatEndsTooSoon(t *testing.T) {
	t.Parallel()
	if _, err := load.Run(t.Context(), load.Plan{Command: "exit 3", Warmup: patient, Duration: time.Second}, load.Hooks{}); err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("a failure: %v", err)
	}
	if result := run(t, load.Plan{Command: "true", Duration: 3 * time.Second}); len(result.Warnings) != 1 {
		t.Errorf("an early end: %q", result.Warnings)
	}
}
