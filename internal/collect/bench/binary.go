package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/gocommand"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
)

// A binary is one package's tests, compiled.
type binary struct {
	goPackage
	path  string
	flags goTestFlags
}

// time runs each benchmark once, with no profiler on.
func (b *binary) time(ctx context.Context) (*benchmark.Set, error) {
	args := []string{"-test.bench=" + b.flags.pattern, "-test.benchtime=" + b.flags.benchtime}
	if b.flags.cpu != "" {
		args = append(args, "-test.cpu="+b.flags.cpu)
	}
	return b.run(ctx, args...)
}

// run runs the binary in its package's directory, as go test does. It returns
// an empty set if no benchmark matched.
func (b *binary) run(ctx context.Context, args ...string) (*benchmark.Set, error) {
	// A file, unlike a pipe, needs no reader to run beside the benchmark, and
	// a child that keeps it open holds nothing up.
	output, err := os.Create(b.path + ".out")
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.CommandContext(ctx, b.path, slices.Concat([]string{"-test.run=^$", "-test.benchmem"}, args, b.flags.binary)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = b.Dir, output, output, time.Second
	if _, err := os.Stat(cmd.Dir); err != nil {
		cmd.Dir = ""
	}
	gocommand.KillWithChildren(cmd)
	err = cmd.Run()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("the benchmarks of %s failed (%w):\n%s", b.ImportPath, err, lastOutput(output))
	}
	if _, err := output.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	set, err := benchmark.Read(output)
	if errors.Is(err, benchmark.ErrNoResults) {
		return &benchmark.Set{}, nil
	}
	return set, err
}

// lastOutput returns the lines that say why a run failed.
func lastOutput(output *os.File) string {
	const window, shown = 64 << 10, 20
	size, _ := output.Seek(0, io.SeekEnd)
	tail := make([]byte, min(size, window))
	n, _ := output.ReadAt(tail, size-int64(len(tail)))
	lines := strings.Split(string(bytes.TrimSpace(tail[:n])), "\n")
	// The cause comes first, and after it stacks, usage or the other benchmarks.
	first := slices.IndexFunc(lines, func(line string) bool {
		return strings.Contains(line, "--- FAIL") || strings.Contains(line, "panic: ") || strings.Contains(line, "fatal error: ") ||
			strings.HasPrefix(line, "flag provided") || strings.HasPrefix(line, "invalid ")
	})
	if first < 0 {
		first = max(len(lines)-shown, 0)
	}
	lines = lines[first:min(first+shown, len(lines))]
	if usage := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "Usage of ") }); usage > 0 {
		lines = lines[:usage]
	}
	return strings.Join(lines, "\n")
}
