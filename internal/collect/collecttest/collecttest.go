// Package collecttest gives tests a real service to collect from.
package collecttest

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// ServiceDir is the source of a service with /work and net/http/pprof. Its flags choose its quirks.
func ServiceDir() string {
	return filepath.Join(testenv.Root(), "internal", "collect", "testdata", "service")
}

// Service returns a build of that service, which the package's tests share.
func Service(t testing.TB) string {
	t.Helper()
	return testenv.BuildOnce(t, ServiceDir())
}

// Start runs a build of the service until the test ends, and returns its address.
func Start(t testing.TB, binary string, args ...string) (string, *os.Process) {
	t.Helper()
	cmd := exec.Command(binary, args...)
	cmd.Env = append(os.Environ(), "GOGC=150", "GOMEMLIMIT=1GiB")
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("the service did not start: %v", err)
	}
	return strings.TrimSpace(address), cmd.Process
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// UseGo122 puts Go 1.22, the oldest release that run supports, first on PATH.
func UseGo122(t testing.TB) {
	t.Helper()
	command := os.Getenv("LAGWHY_TEST_GO122")
	if command == "" {
		testenv.Lacks(t, "needs LAGWHY_TEST_GO122, the path of Go 1.22's go command")
	}
	t.Setenv("PATH", filepath.Dir(command)+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("GOROOT", "")
	t.Setenv("GOTOOLCHAIN", "local")
}

// NeedLinux ends a test of what only Linux tells.
func NeedLinux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		testenv.Lacks(t, "needs Linux")
	}
}

// WantText checks that got, as printed, holds each of the given texts.
func WantText(t testing.TB, got any, want ...string) {
	t.Helper()
	text := fmt.Sprint(got)
	for _, words := range want {
		if !strings.Contains(text, words) {
			t.Errorf("%.2000q does not say %q", text, words)
		}
	}
}

// WantGone checks, on Linux, that a process has ended or soon does.
func WantGone(t testing.TB, pid string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		// An orphan stays listed, with no program, where nothing reaps it.
		if _, err := os.Readlink("/proc/" + pid + "/exe"); err != nil {
			return
		}
	}
	t.Errorf("process %s is still running", pid)
}
