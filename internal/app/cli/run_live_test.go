//go:build live

package cli_test

import (
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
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
