//go:build live

package cli_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// The program ends only when its input does, and that is closed once lagwhy says that it is waiting.
func TestRunLetsABatchProgramFinish(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "run", programToRun, "--", "batch")
	input, err := c.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	c.onLine(t, "Ctrl-C stops it", func() { input.Close() })
	c.wantStatus(t, 0).captures(t, "*.lagwhy", 1)
	collecttest.WantText(t, &c.stderr, "last row")
}

var programToRun = filepath.Join(testenv.Root(), "internal", "collect", "launch", "testdata", "program")

func TestRunRepeatsAService(t *testing.T) {
	t.Parallel()
	address := collecttest.FreeAddress(t)
	c := newCollector(t, "run", programToRun, "--load", "http://"+address+"/", "-c", "1", "--duration", "1s", "--warmup", "0",
		"--repeat", "2", "--format", "json", "--", "serve", address)
	saved := c.wantStatus(t, 0).captures(t, "program-*/*.lagwhy", 2)
	if !json.Valid([]byte(c.stdout.String())) || len(saved[0].Of(capture.Trace)) != 1 || !saved[1].Process.Started.After(saved[0].End) {
		t.Errorf("want one object and a fresh process for each repeat, got %s and %+v", &c.stdout, saved[1].Manifest)
	}
}

func TestRunDiagnosesACrash(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "run", programToRun, "--", "panic")
	c.wantStatus(t, 2).captures(t, "*.lagwhy", 1)
	collecttest.WantText(t, &c.stdout, "program crashed")
	collecttest.WantText(t, &c.stderr, "lagwhy: program crashed", "out of cheese", "Its last output")
}

// The program and its two children each print the cue, so lagwhy gets Ctrl-C three times.
func TestRunLeavesNothingAfterRepeatedCtrlC(t *testing.T) {
	t.Parallel()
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

func TestRunSavesOnlyEvidence(t *testing.T) {
	t.Parallel()
	program := filepath.Join(testenv.Root(), "internal", "app", "cli", "testdata", "careless")
	for what, want := range map[string][]string{
		program:                        {"GET /orders", "dial db://db", "SELECT 1 WHERE token = ?", "ms clock"},
		testenv.Build(t, program, "."): {"ms clock"},
	} {
		c := newCollector(t, "run", what, "-o", "c.lagwhy")
		c.Env = append(c.Env, "SECRET="+secret)
		c.wantStatus(t, 0)
		saved := unpacked(t, filepath.Join(c.Dir, "c.lagwhy"))
		for _, text := range want {
			if !strings.Contains(saved, text) {
				t.Errorf("%s: the capture lacks %q", what, text)
			}
		}
	}
}
