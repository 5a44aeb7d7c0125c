// Package gobuild compiles the programs that the recorder and the scorer run.
// The working directory is accuracy/.
package gobuild

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// Program compiles the main package in dir, with no path of this machine in it.
func Program(ctx context.Context, dir, binary string, flags ...string) error {
	return build(ctx, slices.Concat([]string{"-trimpath", "-o", binary}, flags, []string{"./" + dir})...)
}

// Lagwhy returns the absolute path of the given binary. Given none, it builds this checkout's into scratch.
func Lagwhy(ctx context.Context, given, scratch string) (string, error) {
	if given == "" {
		binary := filepath.Join(scratch, "lagwhy.exe") // Windows needs the suffix
		return binary, build(ctx, "-C", "..", "-o", binary, "./cmd/lagwhy")
	}
	binary, err := exec.LookPath(given)
	if err != nil {
		return "", err
	}
	return filepath.Abs(binary)
}

func build(ctx context.Context, args ...string) error {
	output, err := exec.CommandContext(ctx, "go", append([]string{"build"}, args...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("building %s: %w\n%s", args[len(args)-1], err, output)
	}
	return nil
}
