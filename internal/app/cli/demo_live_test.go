//go:build live

package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/report"
)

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

func TestDemoFixedHasNoLockProblem(t *testing.T) {
	r := demoReport(t, bareDemo(t, "--fixed", "--duration", "3s", "--format", "json"))
	if r.Requests == nil || r.Requests.Count == 0 {
		t.Fatalf("no request was traced: %+v", r)
	}
	for _, finding := range r.Findings {
		if finding.Check == "lock-contention" && finding.Severity == report.Problem {
			t.Errorf("the fixed shop has a problem: %+v", finding)
		}
	}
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

func TestDemoTracesRequestsAndSavesWhenAsked(t *testing.T) {
	t.Parallel()
	cmd := bareDemo(t, "orders", "--fixed", "--duration", "1s", "-o", "after.lagwhy", "--format", "json")
	if r := demoReport(t, cmd); r.Requests == nil || r.Requests.Count == 0 || r.Load == nil || r.Load.Errors > 0 {
		t.Errorf("want traced requests and no errors: %+v", r)
	}
	if _, err := os.Stat(filepath.Join(cmd.Dir, "after.lagwhy")); err != nil {
		t.Error(err)
	}
}
