//go:build live && linux

package cli_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/report"
)

func TestRunNamesTheHolderThatGrew(t *testing.T) {
	keeper := filepath.Join(testenv.Root(), "internal", "app", "cli", "testdata", "keeper")
	for route, want := range map[string]struct {
		holder   string
		severity report.Severity
	}{"leak": {"main.server.receipts.byID", report.Problem}, "cache": {"main.server.pages.order", report.Note}} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			address := collecttest.FreeAddress(t)
			c := newCollector(t, "run", keeper, "--load", "http://"+address+"/"+route, "--rate", "200", "--duration", "3s", "--warmup", "200ms", "--format", "json", "--", address)
			var r report.Report
			if err := json.Unmarshal([]byte(c.wantStatus(t, 0).stdout.String()), &r); err != nil || r.Memory == nil || len(r.Memory.Holders) == 0 {
				t.Fatalf("no holders (%v): %s", err, &c.stdout)
			}
			if h := r.Memory.Holders[0]; h.Declared == nil || h.Name != want.holder || h.Growth == nil || *h.Growth < h.Bytes*9/10 {
				t.Errorf("the first holder is %+v", h)
			}
			for _, f := range r.Findings {
				if f.Check == "heap-leak" && f.Severity == want.severity && strings.Contains(f.Summary, "allocated in main.encodeItems, kept by "+want.holder) {
					return
				}
			}
			t.Errorf("no %s names %s: %+v", want.severity, want.holder, r.Findings)
		})
	}
}
