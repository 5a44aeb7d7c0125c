// Package testenv finds what tests need beyond Go. A test that lacks something
// skips on a developer's machine, and fails in CI.
package testenv

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Lacks ends a test that cannot run here: a skip, or a failure where
// LAGWHY_NO_SKIP is set, as .ci/run sets it.
func Lacks(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("LAGWHY_NO_SKIP") != "" {
		t.Fatalf("this test must run in CI: "+format, args...)
	}
	t.Skipf(format, args...)
}

// MostlyWait lets more parallel tests run at once than there are processors, unless -parallel is given. It is for TestMain.
func MostlyWait() {
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
}

// Root returns the top of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Shared returns a path under ../shared, the test data kept beside the checkout.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{Root(), "..", "shared"}, elements...)...)
	if _, err := os.Stat(path); err != nil {
		Lacks(t, "needs the shared test data: %v", err)
	}
	return path
}

// Program returns the path of a program that must be on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Lacks(t, "needs %s on PATH", name)
	}
	return path
}
