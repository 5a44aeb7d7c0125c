package cli_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/report"
)

// bareDemo returns a demo command with no Go toolchain in reach, and its empty working directory.
func bareDemo(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Lagwhy(t), append([]string{"demo"}, args...)...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "PATH=", "GOROOT=")
	return cmd
}

func demoReport(t *testing.T, cmd *exec.Cmd) (r report.Report) {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	if err := json.Unmarshal(out, &r); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return r
}

func TestDemoNamesTheSweepAndLeavesNoFile(t *testing.T) {
	cmd := bareDemo(t, "--format", "json")
	r := demoReport(t, cmd)
	if len(r.Findings) == 0 {
		t.Fatalf("no finding: %+v", r)
	}
	first := r.Findings[0]
	if first.Check != "lock-contention" || first.Severity != report.Problem || first.Culprit == nil ||
		!strings.Contains(first.Culprit.File, "shop/") {
		t.Fatalf("the first finding is not the shop's lock: %+v", first)
	}
	if !strings.HasSuffix(first.Culprit.Function, ".sweep") {
		t.Errorf("the culprit is %s, want the sweep", first.Culprit.Function)
	}
	// The checkout's line has a mark for the tests, and the embedded one does not.
	if line := first.Culprit.Source; line == "" || strings.Contains(line, "// want") {
		t.Errorf("the culprit's source is %q, want its embedded line", line)
	}
	if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
}

func TestDemoFixedHasNoLockProblemAndSavesWhenAsked(t *testing.T) {
	cmd := bareDemo(t, "--fixed", "--duration", "3s", "-o", "after.lagwhy", "--format", "json")
	r := demoReport(t, cmd)
	if r.Requests == nil || r.Requests.Count == 0 {
		t.Fatalf("no request was traced: %+v", r)
	}
	for _, finding := range r.Findings {
		if finding.Check == "lock-contention" && finding.Severity == report.Problem {
			t.Errorf("the fixed shop has a problem: %+v", finding)
		}
	}
	if _, err := os.Stat(filepath.Join(cmd.Dir, "after.lagwhy")); err != nil {
		t.Error(err)
	}
}

func TestDemoServiceDiesWithAKilledParent(t *testing.T) {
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
	for _, test := range []struct {
		args   string
		status int
		want   string
	}{
		{"--list", 0, "matcher"},
		{"shoop", 2, "choose one of shop, dns"},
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
