// Package measure is what the benchmarks share: building programs, running them
// for their CPU time and peak memory, and printing tables.
package measure

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// Usage is what a process cost, with the children that it waited for.
type Usage struct {
	CPU     time.Duration // user and system
	Wall    time.Duration
	PeakRSS int64 // bytes; 0 where the system does not say
}

// Run runs cmd to its end. Unless cmd has a Stderr, an error quotes it.
func Run(cmd *exec.Cmd) (Usage, error) {
	var stderr bytes.Buffer
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return Usage{}, fmt.Errorf("%s: %w\n%s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	usage := Of(cmd.ProcessState)
	usage.Wall = time.Since(start)
	return usage, nil
}

// Of returns the CPU time and peak memory of a process that has ended. On Linux
// a child's peak is never below its parent's when it started, so keep the
// benchmark's own process small.
func Of(state *os.ProcessState) Usage {
	return Usage{CPU: state.UserTime() + state.SystemTime(), PeakRSS: peakRSS(state)}
}

// Best runs a command several times and returns the run that took least CPU,
// which is the one least disturbed, with the highest peak memory of any.
func Best(runs int, command func() *exec.Cmd) (Usage, error) {
	var best Usage
	for i := range runs {
		usage, err := Run(command())
		if err != nil {
			return Usage{}, err
		}
		if i == 0 || usage.CPU < best.CPU {
			best.CPU, best.Wall = usage.CPU, usage.Wall
		}
		best.PeakRSS = max(best.PeakRSS, usage.PeakRSS)
	}
	return best, nil
}

// Build compiles the main package pkg, as seen from the directory from, into
// the file output, and returns the program's path.
func Build(output, from, pkg string, flags ...string) (string, error) {
	if runtime.GOOS == "windows" {
		output += ".exe"
	}
	cmd := exec.Command("go", append(append([]string{"build", "-o", output}, flags...), pkg)...)
	cmd.Dir = from
	_, err := Run(cmd)
	return output, err
}

// Lagwhy builds the checkout's lagwhy into dir and returns its path.
func Lagwhy(dir string) (string, error) {
	return Build(filepath.Join(dir, "lagwhy"), testenv.Root(), "./cmd/lagwhy")
}

// GoTool returns the path of a tool such as pprof or trace, built beforehand so
// that the go command's own work is not measured.
func GoTool(name string) (string, error) {
	var path strings.Builder
	cmd := exec.Command("go", "tool", "-n", name)
	cmd.Stdout = &path
	_, err := Run(cmd)
	return strings.TrimSpace(path.String()), err
}

// Main runs a benchmark with a directory that is removed afterwards, and exits
// with status 1 if it fails.
func Main(run func(dir string) error) {
	dir, err := os.MkdirTemp("", "lagwhy-benchmark-")
	if err == nil {
		err = run(dir)
		os.RemoveAll(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
