package inspect

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
)

// scratch holds the builds of the target, which outlive any one test.
var scratch string

func TestMain(m *testing.M) {
	if pid := os.Getenv("HOLD_PID"); pid != "" {
		holdForever(pid)
	}
	var err error
	if scratch, err = os.MkdirTemp("", "lagwhy-inspect-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// A build is one way to compile testdata/target.
type build struct {
	goCommand string
	flag      string
	cgo       bool
}

var (
	plain    = build{goCommand: "go", flag: "-ldflags="}
	stripped = build{goCommand: "go", flag: "-ldflags=-s -w"}
	built    sync.Map
)

func (b build) path(t *testing.T) string {
	t.Helper()
	once, _ := built.LoadOrStore(b, sync.OnceValues(b.compile))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// compile makes a module of the toolchain's own version, which decides how timers work.
func (b build) compile() (string, error) {
	dir, err := os.MkdirTemp(scratch, "")
	if err == nil {
		err = os.CopyFS(dir, os.DirFS("testdata/target"))
	}
	for _, args := range [][]string{{"mod", "init", "target"}, {"build", b.flag, "-o", "target"}} {
		if err != nil {
			break
		}
		cmd := exec.Command(b.goCommand, args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "GOROOT=", "GOFLAGS=-buildvcs=false", "GOTOOLCHAIN=local", "CGO_ENABLED="+map[bool]string{false: "0", true: "1"}[b.cgo])
		if out, failure := cmd.CombinedOutput(); failure != nil {
			err = fmt.Errorf("%s: %w\n%s", cmd, failure, out)
		}
	}
	return filepath.Join(dir, "target"), err
}

// A target is a running build.
type target struct {
	*exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (b build) start(t *testing.T, modes ...string) *target {
	t.Helper()
	return start(t, exec.Command(b.path(t), modes...))
}

func start(t *testing.T, cmd *exec.Cmd) *target {
	t.Helper()
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	p := &target{cmd, in, bufio.NewReader(out)}
	p.wantLine(t, "ready\n")
	if !slices.Contains(cmd.Args, "work") { // a thread that is running has stale pointers, which could spoil a proof
		eventually(t, "it is idle", func() bool { return !strings.Contains(threadsOf(innermost(p.Process.Pid)), "R (running)") })
	}
	return p
}

func (p *target) wantLine(t *testing.T, want string) {
	t.Helper()
	watchdog := time.AfterFunc(time.Minute, func() { _ = p.Process.Kill() })
	defer watchdog.Stop()
	if line, err := p.out.ReadString('\n'); line != want {
		t.Fatalf("%s printed %q and not %q: %v", p.Path, line, want, err)
	}
}

// wantRunning checks that the target answers, and that no thread of it is still traced.
func (p *target) wantRunning(t *testing.T) {
	t.Helper()
	fmt.Fprintln(p.in, "hello")
	p.wantLine(t, "hello\n")
	eventually(t, "no thread is traced", func() bool {
		return !strings.Contains(strings.ReplaceAll(p.threads(), "TracerPid:\t0\n", ""), "TracerPid")
	})
}

func (p *target) threads() string { return threadsOf(p.Process.Pid) }

// innermost returns the process that a wrapper has started, or without one pid.
func innermost(pid int) int {
	if children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid)); len(children) > 0 {
		_, _ = fmt.Sscan(string(children), &pid)
	}
	return pid
}

// threadsOf returns the status of every thread.
func threadsOf(pid int) (all string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		all += string(text)
	}
	return all
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (p *target) inspect(t *testing.T, options Options) *Result {
	t.Helper()
	options.MaxPause = time.Minute // the machine may be busy
	result, err := Process(t.Context(), p.Process.Pid, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// holder starts a process that stops p as lagwhy does, and never lets go.
func (p *target) holder(t *testing.T, limit time.Duration) *target {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "HOLD_PID="+strconv.Itoa(p.Process.Pid), "HOLD_LIMIT="+limit.String())
	return start(t, cmd)
}

func holdForever(id string) {
	pid, _ := strconv.Atoi(id)
	limit, _ := time.ParseDuration(os.Getenv("HOLD_LIMIT"))
	p, err := image.OpenProcess(pid)
	if err == nil {
		_, err = p.Hold(context.Background(), limit, func() error {
			fmt.Println("ready")
			time.Sleep(time.Hour)
			return nil
		})
	}
	fmt.Println(err)
	os.Exit(1)
}
