package cli_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os/exec"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

func TestInspectSavesACaptureAndReports(t *testing.T) {
	t.Parallel()
	target := exec.Command(testenv.Build(t, testenv.Root(), "./internal/collect/inspect/testdata/target"), "hang")
	in, _ := target.StdinPipe()
	out, _ := target.StdoutPipe()
	if err := target.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = in.Close(), target.Wait() }()
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	pid := fmt.Sprint(target.Process.Pid)

	c := newCollector(t, "inspect", pid, "--format", "json", "--max-pause", "1m")
	saved := c.wantStatus(t, 0).captures(t, "target-*.lagwhy", 1)[0]
	if !json.Valid([]byte(c.stdout.String())) || len(saved.Of(capture.Inspection)) != 1 {
		t.Fatalf("printed %s, and saved %+v", &c.stdout, saved.Parts)
	}
	if read, err := inspection.Read(saved.Of(capture.Inspection)[0].Open()); err != nil || read.Pause <= 0 {
		t.Errorf("the inspection does not read back: %v", err)
	}
	collecttest.WantText(t, &c.stdout, "main.endlessDownstream")
	collecttest.WantText(t, &c.stderr, "Stopped target for")

	for want, args := range map[string][]string{
		"needs one process ID":    {},
		"must be more than 0":     {pid, "--max-pause", "0"},
		"It was not stopped":      {pid, "--max-pause", "1ns"},
		"cannot save the capture": {pid, "-o", "/nowhere/at/all.lagwhy"},
		"is not a core file":      {target.Path},
	} {
		c := newCollector(t, append([]string{"inspect"}, args...)...)
		c.wantStatus(t, 2).captures(t, "*", 0)
		collecttest.WantText(t, &c.stderr, want)
	}
}
