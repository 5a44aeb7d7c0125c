//go:build live && linux

package cli_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

var hanger = filepath.Join(testenv.Root(), "internal", "app", "cli", "testdata", "hanger")

const takenTwice = "1. PROBLEM  Deadlock: main.(*store).update takes store.mu again while it holds it"

func TestRunStopsABatchProgramThatCanNeverFinish(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "run", hanger).wantStatus(t, 2)
	collecttest.WantText(t, &c.stdout, takenTwice, "Proved")
	collecttest.WantText(t, &c.stderr, "could never have finished")
}

func TestRunInspectsAServiceWithAFrozenRoute(t *testing.T) {
	t.Parallel()
	address := collecttest.FreeAddress(t)
	c := newCollector(t, "run", hanger, "--load", "http://"+address+"/freeze", "--rate", "30", "--duration", "2s", "--timeout", "1s", "--", address)
	if saved := c.wantStatus(t, 0).captures(t, "*.lagwhy", 1); len(saved[0].Of(capture.Inspection)) == 0 {
		t.Error("the capture has no inspection")
	}
	collecttest.WantText(t, &c.stdout, takenTwice)
}

func TestWatchExplainsAHangAndADeath(t *testing.T) {
	binary := testenv.Build(t, hanger, ".")
	for route, want := range map[string]struct {
		status int
		text   string
	}{"freeze": {1, takenTwice}, "die": {2, "Requests stalled in main.upload, and then the process died"}} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			address := collecttest.FreeAddress(t)
			startServing(t, exec.Command(binary, address), address)
			c := newCollector(t, "watch", address, "--no-open", "--listen", "127.0.0.1:0", "--load", "http://"+address+"/"+route, "--rate", "20",
				"--trigger", "latency>1s", "--max-stall", "4s", "--duration", "10s", "--fail-on", "problem", "--dir", t.TempDir()).in(hanger)
			collecttest.WantText(t, &c.wantStatus(t, want.status).stdout, want.text)
		})
	}
}
