package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// Build compiles the main package pkg, as seen from dir, and returns the binary's path.
func Build(t testing.TB, dir, pkg string, flags ...string) string {
	t.Helper()
	folder, err := filepath.Abs(filepath.Join(dir, pkg))
	if err != nil {
		t.Fatal(err)
	}
	binary, err := build(dir, pkg, filepath.Join(t.TempDir(), filepath.Base(folder)), flags...)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// Lagwhy returns the path of the lagwhy binary, built from the checkout.
func Lagwhy(t testing.TB) string {
	t.Helper()
	return BuildOnce(t, filepath.Join(Root(), "cmd", "lagwhy"))
}

// BuildOnce is Build for a binary that a package's tests share, and so must not change.
// dir is the absolute path of a main package, and no two have the same last element.
func BuildOnce(t testing.TB, dir string) string {
	t.Helper()
	// It outlives any one test, so it goes in the checkout's ignored .build folder,
	// in a place of its own for each package because packages test at once.
	once, _ := builds.LoadOrStore(dir, sync.OnceValues(func() (string, error) {
		return build(dir, ".", filepath.Join(Root(), ".build", filepath.Base(os.Args[0]), filepath.Base(dir)))
	}))
	binary, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

var builds sync.Map

func build(dir, pkg, binary string, flags ...string) (string, error) {
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	cmd := exec.Command("go", append(append([]string{"build", "-o", binary}, flags...), pkg)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return binary, nil
}
