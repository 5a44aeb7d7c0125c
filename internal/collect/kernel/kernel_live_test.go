//go:build live && linux

package kernel_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/kernel"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

func start(t *testing.T, program string, flags ...string) int {
	if os.Geteuid() != 0 {
		testenv.Lacks(t, "needs root, to sample the kernel")
	}
	_, process := collecttest.Start(t, testenv.Build(t, ".", "./testdata/"+program, flags...))
	return process.Pid
}

// sample goes on until the process has had so much CPU time, however busy the machine is.
func sample(t *testing.T, pid int, cpu time.Duration) (*profile.Profile, time.Duration) {
	used := func() time.Duration {
		process, _ := procfs.NewProc(pid)
		stat, _ := process.Stat()
		return time.Duration(stat.CPUTime() * float64(time.Second))
	}
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	before, spent := used(), make(chan time.Duration, 1)
	go func() {
		for ctx.Err() == nil && used()-before < cpu {
			time.Sleep(20 * time.Millisecond)
		}
		spent <- used() - before
		stop()
	}()
	p, err := kernel.Profile(ctx, pid)
	if stop(); err != nil {
		t.Fatal(err)
	}
	return p, <-spent
}

// shares returns each function's share of the time by itself, and the total time.
func shares(p *profile.Profile) (map[string]float64, float64) {
	own, total := map[string]float64{}, 0.0
	for _, s := range p.Samples {
		if calls := p.Stack(s); len(calls) > 0 {
			own[calls[0].Function] += float64(s.Values[p.Column("cpu")])
			total += float64(s.Values[p.Column("cpu")])
		}
	}
	for name := range own {
		own[name] /= total
	}
	return own, total
}

func has(p *profile.Profile, matches func(stack.Stack) bool) bool {
	return slices.ContainsFunc(p.Samples, func(s profile.Sample) bool { return len(s.Stack) > 0 && matches(p.Stack(s)) })
}

func TestAgreesWithPerf(t *testing.T) {
	perf, data := testenv.Program(t, "perf"), filepath.Join(t.TempDir(), "perf.data")
	pid := start(t, "busy", "-buildmode=pie")
	// perf gives up if a thread ends while it attaches.
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	// It records for as long as cat runs.
	record := exec.Command(perf, "record", "-g", "-e", "cpu-clock", "-F", "997", "--no-buildid-cache", "--no-bpf-event", "-o", data, "-p", fmt.Sprint(pid), "--", "sh", "-c", "echo; cat")
	record.Stderr = t.Output()
	in, _ := record.StdinPipe()
	out, _ := record.StdoutPipe()
	if err := record.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = out.Read(make([]byte, 1))
	if err := syscall.Kill(pid, syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	ours, spent := sample(t, pid, 2*time.Second)
	in.Close()
	if err := record.Wait(); err != nil {
		t.Fatal(err)
	}
	script, err := exec.Command(perf, "script", "--no-inline", "-i", data).Output()
	if err != nil {
		t.Fatal(err)
	}
	theirs, err := profile.Read(bytes.NewReader(script))
	if err != nil || len(theirs.Warnings) > 0 {
		t.Fatalf("%v, %+v", err, theirs)
	}

	got, total := shares(ours)
	want, _ := shares(theirs)
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if want[name] >= 0.02 {
			t.Logf("%-40s %4.1f%%, perf %4.1f%%", name, 100*got[name], 100*want[name])
		}
		if math.Abs(got[name]-want[name]) > 0.08 {
			t.Errorf("%s has %.2f of the time, and %.2f by perf", name, got[name], want[name])
		}
	}
	if share := total / float64(spent); share < 0.6 || share > 1.5 {
		t.Errorf("sampled %v of %v", time.Duration(total), spent)
	}
	for _, p := range []*profile.Profile{ours, theirs} {
		if !has(p, func(s stack.Stack) bool {
			return s[0].File == stack.KernelFile && s.Has("vfs_read") && s.Culprit().Function == "main.handle"
		}) {
			t.Error("no stack leads from the handler into the kernel")
		}
	}
}

func TestFramesInC(t *testing.T) {
	testenv.Program(t, "gcc")
	t.Setenv("CGO_ENABLED", "1")
	p, _ := sample(t, start(t, "withc"), 200*time.Millisecond)
	if !has(p, func(s stack.Stack) bool { return s[0].Function == "spin_in_c" && s.Has("main.main") }) {
		own, _ := shares(p)
		t.Errorf("no stack leads from Go into C: %v", own)
	}
}
