package cli_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

var programToRun = filepath.Join(testenv.Root(), "internal", "collect", "launch", "testdata", "program")

func TestRunRepeatsAService(t *testing.T) {
	address := collecttest.FreeAddress(t)
	c := newCollector(t, "run", programToRun, "--load", "http://"+address+"/", "-c", "1", "--duration", "1s", "--warmup", "0",
		"--repeat", "2", "--format", "json", "--", "serve", address)
	saved := c.wantStatus(t, 0).captures(t, "program-*/*.lagwhy", 2)
	if !json.Valid([]byte(c.stdout.String())) || len(saved[0].Of(capture.Trace)) != 1 || !saved[1].Process.Started.After(saved[0].End) {
		t.Errorf("want one object and a fresh process for each repeat, got %s and %+v", &c.stdout, saved[1].Manifest)
	}
}

func TestRunDiagnosesACrash(t *testing.T) {
	c := newCollector(t, "run", programToRun, "--", "panic")
	c.wantStatus(t, 2).captures(t, "*.lagwhy", 1)
	collecttest.WantText(t, &c.stdout, "program crashed")
	collecttest.WantText(t, &c.stderr, "lagwhy: program crashed", "out of cheese", "Its last output")
}

// The program and its two children each print the cue, so lagwhy gets Ctrl-C three times.
func TestRunLeavesNothingAfterRepeatedCtrlC(t *testing.T) {
	collecttest.NeedLinux(t)
	testenv.Program(t, "setsid")
	c := newCollector(t, "run", programToRun, "--duration", "10m", "--", "family")
	c.interruptAt(t, "connecting")
	c.wantStatus(t, 0).captures(t, "*.lagwhy", 1)
	collecttest.WantText(t, &c.stderr, "pid ")
	for _, pid := range regexp.MustCompile(`pid (\d+)`).FindAllStringSubmatch(c.stderr.String(), -1) {
		collecttest.WantGone(t, pid[1])
	}
}
