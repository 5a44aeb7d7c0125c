package launch_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/labels"
	"github.com/lagwhy/lagwhy/internal/collect/launch"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
)

func TestMain(m *testing.M) {
	labels.ServeGoCommand()
	// The tests' builds must not push the user's own out of the cache.
	os.Setenv(builds.Variable, "off")
	m.Run()
}

func prepare(t *testing.T, what string, flags ...string) *launch.Program {
	t.Helper()
	program, err := launch.Prepare(t.Context(), strings.Fields(what), launch.BuildOptions{Flags: flags})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { program.Close() })
	return program
}

// A trial is one run of a program, and what came of it.
type trial struct {
	launch.Options
	window  collect.Options
	onPrint func(soFar string)

	*capture.Capture
	printed bytes.Buffer
	err     error
}

func newTrial(args ...string) *trial {
	return &trial{Options: launch.Options{Args: args, StartTimeout: time.Minute}, window: collect.Options{Duration: time.Minute}}
}

func (r *trial) Write(p []byte) (int, error) {
	r.printed.Write(p)
	if r.onPrint != nil {
		r.onPrint(r.printed.String())
	}
	return len(p), nil
}

func (r *trial) underLoad(t *testing.T, address string) *trial {
	plan, err := load.Get("http://" + address + "/work")
	if err == nil {
		r.Ready, err = launch.Listener("http://" + address)
	}
	if err != nil {
		t.Fatal(err)
	}
	plan.Concurrency = 1
	r.window.Load, r.window.Duration = &plan, time.Second
	return r
}

func (r *trial) run(ctx context.Context, t *testing.T, program *launch.Program) *trial {
	r.Output = r
	if r.Capture, r.err = program.Window(ctx, r.Options, r.window); r.Capture != nil {
		t.Cleanup(func() { r.Close() })
	}
	return r
}

func (r *trial) wantParts(t *testing.T, kinds ...capture.Kind) {
	t.Helper()
	for _, kind := range kinds {
		if r.Capture == nil || len(r.Of(kind)) == 0 {
			t.Fatalf("no %s: %v\n%+v\n%s", kind, r.err, r.Capture, &r.printed)
		}
	}
}

// wantWhole checks for all that a program which ended in good order leaves.
func (r *trial) wantWhole(t *testing.T) {
	t.Helper()
	r.wantParts(t, capture.Trace, capture.CPU, capture.Heap, capture.Block, capture.Mutex, capture.Goroutine, capture.Metrics, capture.RuntimeLog)
	reader, err := exectrace.NewReader(r.Of(capture.Trace)[0].Open())
	for err == nil {
		_, err = reader.Next()
	}
	if !errors.Is(err, io.EOF) || len(reader.Warnings()) > 0 || r.err != nil || len(r.Missing) > 0 {
		t.Errorf("want a whole trace and nothing missing, got %v, %v, %+v", err, r.err, r.Manifest)
	}
}

// contents returns the last part of a kind, uncompressed.
func (r *trial) contents(kind capture.Kind) string {
	parts := r.Of(kind)
	var reader io.Reader = parts[len(parts)-1].Open()
	if unzipped, err := gzip.NewReader(parts[len(parts)-1].Open()); err == nil {
		reader = unzipped
	}
	data, _ := io.ReadAll(reader)
	return string(data)
}

func TestBuiltProgram(t *testing.T) {
	program := prepare(t, "testdata/program")
	for name, test := range map[string]func(*testing.T, *launch.Program){
		"os.Exit after 200 ms": testExit, "main returns at once": testReturn, "output stays whole": testNoisy,
		"a service": testService, "bad ends": testBadEnds, "Ctrl-C": testInterrupt,
	} {
		t.Run(name, func(t *testing.T) { test(t, program) })
	}
	if err := program.Close(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(filepath.Dir(filepath.Dir(program.Binary))); err == nil {
		t.Error("the temporary folder is still there")
	}
}

func testExit(t *testing.T, program *launch.Program) {
	t.Setenv("GODEBUG", "madvdontneed=1")
	r := newTrial("exit").run(t.Context(), t, program)
	r.wantWhole(t)
	collecttest.WantText(t, r.Warnings, "program exited with status 3")
	collecttest.WantText(t, r.Shortfalls, string(capture.TargetEnded), "status 3")
	collecttest.WantText(t, &r.printed, "to stdout", "to stderr, GODEBUG=madvdontneed=1 socket=.")
	collecttest.WantText(t, r.contents(capture.RuntimeLog), "gc 1 @", "SCHED ")
	for _, kind := range []capture.Kind{capture.Heap, capture.Block} {
		collecttest.WantText(t, r.contents(kind), "main.work")
	}
	if lines := strings.Count(r.printed.String(), "\n"); lines != 2 {
		t.Errorf("want the program's two lines only, got:\n%s", &r.printed)
	}
	if length := r.End.Sub(r.Start); length < 200*time.Millisecond || length >= time.Minute || !r.Process.Started.Before(r.Start) {
		t.Errorf("the window is not the program's life: %+v", r.Manifest)
	}
	readings, err := metrics.Read(r.Of(capture.Metrics)[0].Open())
	if err != nil {
		t.Fatal(err)
	}
	if cycles, _ := readings.Series["/gc/cycles/forced:gc-cycles"].Change(); cycles < 2 {
		t.Errorf("the metrics saw %v cycles", cycles)
	}
}

func testReturn(t *testing.T, program *launch.Program) {
	r := newTrial("return").run(t.Context(), t, program)
	if r.wantWhole(t); len(r.Warnings) > 0 {
		t.Error(r.Warnings)
	}
}

func testNoisy(t *testing.T, program *launch.Program) {
	collecttest.NeedLinux(t)
	var want strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&want, "line", i)
	}
	r := newTrial("noisy").run(t.Context(), t, program)
	if r.wantWhole(t); r.printed.String() != want.String() || strings.Contains(r.contents(capture.RuntimeLog), "line") {
		t.Errorf("the program's lines and the runtime's were mixed; the output ends %q", r.printed.Bytes()[max(0, r.printed.Len()-200):])
	}
}

func testService(t *testing.T, program *launch.Program) {
	address := collecttest.FreeAddress(t)
	r := newTrial("serve", address).underLoad(t, address).run(t.Context(), t, program)
	r.wantWhole(t)
	result, err := loadresult.Read(r.Of(capture.Load)[0].Open())
	if err != nil || result.Errors > 0 || len(r.Warnings) > 0 || r.Process.Main.Path != "example.com/program" {
		t.Errorf("got %+v, %v, %+v", result, err, r.Manifest)
	}
}

func testBadEnds(t *testing.T, program *launch.Program) {
	r := newTrial("panic").run(t.Context(), t, program)
	collecttest.WantText(t, r.err, "program crashed", "panic: out of cheese", "main.go")
	r.wantParts(t, capture.RuntimeLog)
	if !strings.HasPrefix(r.printed.String(), "panic: out of cheese\n\ngoroutine ") {
		t.Errorf("the crash does not look as it would without lagwhy:\n%s", &r.printed)
	}
	if strings.Contains(fmt.Sprint(r.Warnings), "cheese") {
		t.Errorf("the program's output reached the capture: %v", r.Warnings)
	}

	r = newTrial("fatal").underLoad(t, collecttest.FreeAddress(t)).run(t.Context(), t, program)
	collecttest.WantText(t, r.err, "exited with status 1 before the measured window", "no configuration")

	collecttest.NeedLinux(t)
	r = newTrial("killed").run(t.Context(), t, program)
	collecttest.WantText(t, r.err, "when memory runs out", "loading everything")
	r.wantParts(t, capture.RuntimeLog)
}

// testInterrupt has a program that ignores SIGTERM, with one child in its process group and one outside.
func testInterrupt(t *testing.T, program *launch.Program) {
	collecttest.NeedLinux(t)
	testenv.Program(t, "setsid")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r := newTrial("family")
	r.onPrint = func(soFar string) {
		if strings.Count(soFar, "connecting") == 3 {
			interrupt()
		}
	}
	r.run(ctx, t, program).wantWhole(t)
	collecttest.WantText(t, r.Warnings, "interrupted")
	pids := regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(r.printed.String(), -1)
	if len(pids) != 3 {
		t.Fatalf("got %s", &r.printed)
	}
	for _, pid := range pids {
		collecttest.WantGone(t, pid[1])
	}
}
