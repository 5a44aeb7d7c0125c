//go:build live

package launch_test

import (
	"bytes"
	"context"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/launch"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

func TestProgramsThatAreWaitedFor(t *testing.T) {
	t.Parallel()
	program := prepare(t, "testdata/program")
	t.Run("a batch outlasts the window", func(t *testing.T) { testLetFinish(t, program) })
	t.Run("never listens", func(t *testing.T) { testNeverListens(t, program) })
}

// A closer closes a pipe when it is told that lagwhy is waiting.
type closer struct{ pipe *os.File }

func (c closer) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("Ctrl-C stops it")) {
		c.pipe.Close()
	}
	return len(p), nil
}

func testLetFinish(t *testing.T, program *launch.Program) {
	input, feed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	r := newTrial("batch")
	r.Stdin, r.LetFinish, r.window.Duration, r.window.Progress = input, true, time.Second, terminal.NewProgress(closer{feed})
	r.run(t.Context(), t, program).wantWhole(t)
	collecttest.WantText(t, &r.printed, "last row")
	collecttest.WantText(t, r.Warnings, "only the first 1 s of program were recorded")

	collecttest.NeedLinux(t)
	r = newTrial("serve", collecttest.FreeAddress(t))
	r.LetFinish, r.window.Duration = true, time.Second
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	collecttest.WantText(t, r.run(ctx, t, program).Warnings, "was stopped")
}

func testNeverListens(t *testing.T, program *launch.Program) {
	address := collecttest.FreeAddress(t)
	r := newTrial("hang").underLoad(t, address)
	r.StartTimeout = 3 * time.Second
	r.run(t.Context(), t, program)
	collecttest.WantText(t, r.err, "did not answer at "+address, "--start-timeout", "connecting to the database")
	r.wantParts(t, capture.Goroutine)
	collecttest.WantText(t, r.contents(capture.Goroutine), "main.waitForDatabase")
}

func TestBinaryWithPprof(t *testing.T) {
	t.Parallel()
	binary := collecttest.Service(t)
	program, address := prepare(t, binary), collecttest.FreeAddress(t)
	r := newTrial("-addr", address).underLoad(t, address)
	r.window.Target, _ = collect.NewTarget(address, collect.Access{})
	r.run(t.Context(), t, program).wantParts(t, capture.Trace, capture.CPU, capture.Heap, capture.RuntimeLog, capture.Load)

	taken, _ := collecttest.Start(t, binary)
	r = newTrial("-addr", taken).underLoad(t, taken).run(t.Context(), t, program)
	collecttest.WantText(t, r.err, "something already answers at "+taken)

	collecttest.NeedLinux(t)
	r = newTrial("-addr", address).underLoad(t, address).run(t.Context(), t, program)
	if r.wantParts(t, capture.Trace); r.Process.Main.Path != "example.com/service" || r.err != nil {
		t.Errorf("with its endpoints found: %v, %+v", r.err, r.Manifest)
	}
}

func TestBinaryWithoutPprof(t *testing.T) {
	t.Parallel()
	r := newTrial("exit").run(t.Context(), t, prepare(t, testenv.Build(t, "testdata/program", ".")))
	r.wantParts(t, capture.RuntimeLog)
	collecttest.WantText(t, r.Missing, "all profiles", "give run its package")
	collecttest.WantText(t, r.Shortfalls, "serves no profiles")
	collecttest.WantText(t, &r.printed, "to stdout", "to stderr")
	if r.err != nil || len(r.Parts) != 1 || r.End.Sub(r.Start) < 200*time.Millisecond || !slices.Equal(r.Warnings, []string{"program exited with status 3"}) {
		t.Errorf("got %v, %+v", r.err, r.Manifest)
	}
}
