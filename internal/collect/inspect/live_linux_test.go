//go:build live

package inspect

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

var (
	otherGo = flag.String("go", "", "test with this go `command`, in place of Go 1.22, 1.24 and the current one")
	stops   = flag.Int("stops", 5, "how many times to stop each busy process")
)

func TestEachRelease(t *testing.T) {
	commands := map[string]string{"GO122": os.Getenv("LAGWHY_TEST_GO122"), "GO124": os.Getenv("LAGWHY_TEST_GO124"), "current": "go"}
	if *otherGo != "" {
		commands = map[string]string{"other": *otherGo}
	}
	for name, command := range commands {
		t.Run(name, func(t *testing.T) {
			if command == "" {
				testenv.Lacks(t, "needs LAGWHY_TEST_%s, the path of that release's go command", name)
			}
			t.Parallel()
			for _, b := range []build{{command, plain.flag, false}, {command, stripped.flag, false}} {
				p := startCrashable(t, b, allModes...)
				wantAll(t, p.inspect(t, Options{}))
				r := inspectCore(t, p.crash(t), Options{})
				if wantAll(t, r); r.Signal != "SIGABRT" || !r.Stack(r.Goroutines[0].Stack).Has("runtime.gopanic") {
					t.Errorf("the core of a panic has the signal %q, and main at %v", r.Signal, r.Stack(r.Goroutines[0].Stack))
				}
				wantHealthyWhileBusy(t, b, *stops)
			}
		})
	}
}

func startCrashable(t *testing.T, b build, modes ...string) *target {
	t.Helper()
	cmd := exec.Command(b.path(t), modes...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "GOTRACEBACK=crash")
	return start(t, cmd)
}

// crash has the target panic, and returns its core.
func (p *target) crash(t *testing.T) string {
	t.Helper()
	err := unix.Prlimit(p.Process.Pid, unix.RLIMIT_CORE, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}, nil)
	if pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern"); err != nil || strings.ContainsAny(string(pattern), "|/@") {
		testenv.Lacks(t, "needs cores to be written to the working directory: %s %v", pattern, err)
	}
	fmt.Fprintln(p.in, "crash")
	err = p.Wait()
	cores, _ := filepath.Glob(filepath.Join(p.Dir, "*"))
	if len(cores) != 1 {
		t.Fatalf("it ended with %v, and left %v", err, cores)
	}
	return cores[0]
}

func inspectCore(t *testing.T, path string, options Options) *Result {
	t.Helper()
	r, err := Core(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestPositionIndependentWithC(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "gcc")
	b := build{"go", "-buildmode=pie", true}
	p := b.start(t, allModes...)
	r := p.inspect(t, Options{})
	if wantAll(t, r); goroutinesIn(t, r.Inspection, "main.fromC")[0].System {
		t.Error("a callback from C is taken for the runtime's own")
	}

	core := filepath.Join(t.TempDir(), "core")
	if out, err := exec.Command(testenv.Program(t, "gcore"), "-o", core, fmt.Sprint(p.Process.Pid)).CombinedOutput(); err != nil {
		t.Fatalf("gcore: %v\n%s", err, out)
	}
	core = fmt.Sprint(core, ".", p.Process.Pid)
	if r = inspectCore(t, core, Options{Binary: b.path(t)}); r.Signal != "" {
		t.Errorf("gcore's core has the signal %s", r.Signal)
	}
	wantAll(t, r)
	_, err := Core(t.Context(), core, Options{Binary: plain.path(t)})
	collecttest.WantText(t, err, "is not the build that ran")

	t.Run("a thread that cannot be stopped", func(t *testing.T) {
		p := b.start(t, "hang", "stick")
		eventually(t, "a thread is stuck", func() bool { return strings.Contains(p.threads(), "D (disk sleep)") })
		r := p.inspect(t, Options{})
		wantEndless(t, r.Inspection)
		goroutinesIn(t, r.Inspection, "main._Cfunc_stickInKernel")
		p.wantRunning(t)
	})
}

func needRoot(t *testing.T) {
	if os.Getuid() != 0 {
		testenv.Lacks(t, "needs root")
	}
}

func TestInAContainer(t *testing.T) {
	t.Parallel()
	needRoot(t)
	root := t.TempDir()
	if err := os.Link(plain.path(t), filepath.Join(root, "shop")); err != nil {
		t.Fatal(err)
	}
	// Its clock is a year ahead.
	cmd := exec.Command(testenv.Program(t, "unshare"), append([]string{"--time", "--monotonic=31536000", "--fork", "--kill-child", "--pid", "--mount", "--root", root, "/shop"}, allModes...)...)
	p := start(t, cmd)
	if err := os.Remove(filepath.Join(root, "shop")); err != nil { // as a deployment does
		t.Fatal(err)
	}
	_, err := Process(t.Context(), p.Process.Pid, Options{})
	var pid int
	if _, hint, _ := strings.Cut(fmt.Sprint(err), "lagwhy inspect "); hint == "" {
		t.Fatalf("no hint of the child in %v", err)
	} else if _, err := fmt.Sscan(hint, &pid); err != nil {
		t.Fatal(err)
	}
	r, err := Process(t.Context(), pid, Options{MaxPause: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	if wantAll(t, r); r.Name != "shop" || r.Heap.SinceGC <= 0 || r.Heap.SinceGC > time.Hour {
		t.Errorf("%s last collected %v ago", r.Name, r.Heap.SinceGC)
	}
	p.wantRunning(t)
}

func TestWithoutPrivileges(t *testing.T) {
	needRoot(t)
	p, refusal := plain.start(t), make(chan error)
	go func() {
		runtime.LockOSThread() // the thread becomes nobody, and ends with the goroutine
		if _, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, 65534, 65534, 65534); errno != 0 {
			refusal <- errno
			return
		}
		_, err := Process(t.Context(), p.Process.Pid, Options{})
		refusal <- err
	}()
	collecttest.WantText(t, <-refusal, "not allowed", "sudo")
}

func TestTheProcessRunsOnWhenLagwhyIsSuspended(t *testing.T) {
	t.Parallel()
	p := plain.start(t)
	_ = p.holder(t, 2*time.Second).Process.Signal(syscall.SIGSTOP)
	p.wantRunning(t)
}

func TestDamagedCores(t *testing.T) {
	t.Parallel()
	path := startCrashable(t, plain, "hang", "idle").crash(t)
	core, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer core.Close()
	data, _ := os.ReadFile(path)
	var used []int
	for at := 16 << 10; at+8 <= len(data); at += 8 { // past the headers
		if string(data[at:at+8]) != "\x00\x00\x00\x00\x00\x00\x00\x00" {
			used = append(used, at)
		}
	}
	// Each round puts some words in the place of others. It must end, with a result that reads back or with an error.
	random, results := rand.New(rand.NewPCG(1, 2)), 0
	for range 3 * *stops {
		var damaged []int
		for range len(used) / 200 {
			at, from := used[random.IntN(len(used))], used[random.IntN(len(used))]
			_, _ = core.WriteAt(data[from:from+8], int64(at))
			damaged = append(damaged, at)
		}
		if r, err := Core(t.Context(), path, Options{}); err == nil {
			results++
			readPart(t, r.Capture(), capture.Inspection, inspection.Read)
		} else {
			t.Log(err)
		}
		for _, at := range damaged {
			_, _ = core.WriteAt(data[at:at+8], int64(at))
		}
	}
	if results == 0 {
		t.Error("no damaged core gave a result")
	}
	if err := core.Truncate(int64(len(data) / 2)); err != nil {
		t.Fatal(err)
	}
	_, err = Core(t.Context(), path, Options{})
	collecttest.WantText(t, err, "cut off")
}

func wantHealthyWhileBusy(t *testing.T, b build, stops int) {
	p := b.start(t, "idle", "work")
	for range stops {
		r := p.inspect(t, Options{})
		wantEndless(t, r.Inspection)
		if spinner := goroutinesIn(t, r.Inspection, "main.work.func1.1")[0]; spinner.Broken || r.Unproved != "" {
			t.Errorf("%s: %+v is at %v", r.Unproved, spinner, r.Stack(spinner.Stack))
		}
	}
	p.wantRunning(t)
}
