package cli_test

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// bareDemo returns a demo command with no Go toolchain in reach, and its empty working directory.
func bareDemo(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Lagwhy(t), append([]string{"demo"}, args...)...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "PATH=", "GOROOT=")
	return cmd
}

func TestDemoServiceDiesWithAKilledParent(t *testing.T) {
	t.Parallel()
	cmd := bareDemo(t, "--duration", "1m")
	cmd.Env = append(cmd.Env, "TMPDIR="+t.TempDir()) // a killed process cannot remove its temporary files
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	conn, dialErr := net.Dial("tcp", regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line))
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if dialErr != nil {
		t.Fatalf("after %q: %v", line, dialErr)
	}
	defer conn.Close()

	// Shorter than the time that the service gives a silent client.
	_ = conn.SetReadDeadline(time.Now().Add(30 * time.Second))
	if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the service outlived lagwhy")
	}
}

func TestDemoListsAndRefuses(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		args   string
		status int
		want   string
	}{
		{"--list", 0, "matcher"},
		{"shoop", 2, "choose one of shop, orders, dns"},
		{"shop dns", 2, "one CASE"},
		{"--duration 0s", 2, "more than 0"},
		{"-o missing/a.lagwhy", 2, "missing"},
	} {
		cmd := bareDemo(t, strings.Fields(test.args)...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != test.status || !bytes.Contains(out, []byte(test.want)) || bytes.Contains(out, []byte("Started")) {
			t.Errorf("demo %s: status %d and %q; want status %d and %q, with nothing started", test.args, cmd.ProcessState.ExitCode(), out, test.status, test.want)
		}
	}
}
