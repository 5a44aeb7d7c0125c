package inspect

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

func TestInspectsAProcess(t *testing.T) {
	p := plain.start(t, allModes...)
	var said strings.Builder
	r := p.inspect(t, Options{Progress: terminal.NewProgress(&said)})
	wantAll(t, r)
	p.wantRunning(t)
	collecttest.WantText(t, &said, "Stopped target for ")
	// Nearly all of its heap is bytes, which stay where they are.
	if r.Pause <= 0 || r.Copied > r.Heap.Reachable/4 || r.Process.GOGC != 100 || r.Process.GOMAXPROCS == 0 || r.Process.Main.Path != "target" {
		t.Errorf("paused for %v to copy %d bytes of %+v", r.Pause, r.Copied, r.Process)
	}
}

func TestInspectsAStrippedProcess(t *testing.T) {
	p := stripped.start(t, allModes...)
	r := p.inspect(t, Options{})
	if wantAll(t, r); !r.Stripped {
		t.Error("it is not said to be stripped")
	}
	collecttest.WantText(t, r.Capture().Warnings, "-s -w")

	if r = p.inspect(t, Options{Binary: plain.path(t)}); r.Stripped {
		t.Error("the DWARF of the same code was not used")
	}
	wantAll(t, r)
}

func TestTheProcessRunsOnWhenLagwhyIsKilled(t *testing.T) {
	p := plain.start(t, "idle")
	lagwhy := p.holder(t, time.Hour)
	if states := p.threads(); strings.Count(states, "t (tracing stop)") != strings.Count(states, "State:") {
		t.Errorf("not every thread has stopped:\n%s", states)
	}
	_, err := Process(t.Context(), p.Process.Pid, Options{})
	collecttest.WantText(t, err, "traced by process")
	_ = lagwhy.Process.Kill()
	p.wantRunning(t)
}

func TestAStoppedProcessStaysStopped(t *testing.T) {
	p := plain.start(t, "hang")
	stopped := func() bool {
		states := p.threads()
		return strings.Count(states, "T (stopped)") == strings.Count(states, "State:")
	}
	_ = p.Process.Signal(syscall.SIGSTOP)
	eventually(t, "it has stopped", stopped)
	wantEndless(t, p.inspect(t, Options{}).Inspection)
	eventually(t, "it has stopped again", stopped)
	_ = p.Process.Signal(syscall.SIGCONT)
	p.wantRunning(t)
}

func TestAHoldEndsAtItsLimit(t *testing.T) {
	p := plain.start(t)
	process, err := image.OpenProcess(p.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	readUntilRefused := func() error {
		for process.Read(process.Entry(), 1) != nil {
			time.Sleep(time.Millisecond)
		}
		return nil
	}
	if _, err := process.Hold(t.Context(), 20*time.Millisecond, readUntilRefused); !errors.Is(err, image.ErrTooLong) {
		t.Errorf("at the limit: %v", err)
	}
	p.wantRunning(t)

	ctx, cancel := context.WithCancel(t.Context())
	if _, err := process.Hold(ctx, time.Hour, func() error { cancel(); return readUntilRefused() }); !errors.Is(err, context.Canceled) {
		t.Errorf("when interrupted: %v", err)
	}
	p.wantRunning(t)
}

func TestAParentCanWaitWhileItInspects(t *testing.T) {
	p := plain.start(t)
	ended := make(chan error)
	go func() { AwaitExit(p.Process.Pid); ended <- p.Wait() }()
	c := capture.New(capture.Manifest{})
	p.inspect(t, Options{}).AddTo(c, capture.Start)
	p.inspect(t, Options{}).AddTo(c, capture.End)
	p.wantRunning(t)
	p.in.Close()
	if err := <-ended; err != nil || len(c.Parts) != 2 || c.Parts[1].Name != "inspection-end.json" {
		t.Errorf("it ended with %v, and gave %+v", err, c.Parts)
	}
}

func TestTheCopyGoesToDiskWhenMemoryIsShort(t *testing.T) {
	folder, err := os.MkdirTemp(DefaultScratch, "")
	if err != nil {
		testenv.Lacks(t, "needs a folder on a disk: %v", err)
	}
	defer os.Remove(folder)
	var said strings.Builder
	p := plain.start(t, "hang")
	wantEndless(t, p.inspect(t, Options{freeMemory: 56 << 20, Scratch: folder, Progress: terminal.NewProgress(&said)}).Inspection)
	collecttest.WantText(t, &said, "Memory is short")
	maps, _ := os.ReadFile("/proc/self/maps")
	if left, _ := os.ReadDir(folder); len(left) > 0 || strings.Contains(string(maps), folder) {
		t.Errorf("the copy is left: %v\n%s", left, maps)
	}
}

func TestRefusesBeforeStopping(t *testing.T) {
	p := plain.start(t)
	shell := exec.Command("sh", "-c", `"$0"; exit`, plain.path(t))
	start(t, shell)
	ended := exec.Command("sh", "-c", "")
	if err := ended.Start(); err != nil {
		t.Fatal(err)
	}
	AwaitExit(ended.Process.Pid)
	defer ended.Wait() //nolint:errcheck // only to reap it

	for _, c := range []struct {
		pid     int
		options Options
		want    string
	}{
		{1<<22 + 1, Options{}, "there is no process"},
		{os.Getpid(), Options{}, "cannot inspect itself"},
		{ended.Process.Pid, Options{}, "has ended"},
		{shell.Process.Pid, Options{}, "not a Go program. Its child is: lagwhy inspect "},
		{p.Process.Pid, Options{Binary: os.Args[0]}, "is not the build that ran"},
		{p.Process.Pid, Options{Binary: "testdata/target/main.go"}, "main.go, is not a Go program"},
		{p.Process.Pid, Options{MaxPause: time.Nanosecond}, "raise that to go ahead. It was not stopped"},
		{p.Process.Pid, Options{freeMemory: 1 << 20}, "of DWARF, and 1 MB of memory is free"},
		{p.Process.Pid, Options{freeMemory: 20 << 20}, "the walk needs"},
		{p.Process.Pid, Options{freeMemory: 56 << 20, Scratch: "/dev/shm"}, "/dev/shm is itself in memory"},
		{p.Process.Pid, Options{freeMemory: 56 << 20, Scratch: "/proc"}, "/proc has only 0 B free"},
	} {
		var said strings.Builder
		c.options.Progress = terminal.NewProgress(&said)
		if _, err := Process(t.Context(), c.pid, c.options); err == nil || !strings.Contains(err.Error(), c.want) || said.Len() > 0 {
			t.Errorf("got %v after %q, want %q", err, &said, c.want)
		}
	}
	p.wantRunning(t)
}

func TestRefusesWhatIsNoCore(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	for path, want := range map[string]string{
		filepath.Join(dir, "missing"):            "no such file",
		dir:                                      "is not an ordinary file",
		write("empty", ""):                       "is empty",
		write("dump", "goroutine 1 [running]:"):  "use lagwhy analyze",
		write("core.zst", "\x28\xb5\x2f\xfd..."): "is compressed",
		os.Args[0]:                               "give a program with --binary",
	} {
		_, err := Core(t.Context(), path, Options{})
		collecttest.WantText(t, err, path, want)
	}
}
