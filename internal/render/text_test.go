package render

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/report"
)

var updateGolden = flag.Bool("update", false, "rewrite the golden files")

func shop(text string) *report.Report {
	forward := &report.Frame{Function: "main.forward" + text, File: "shop/main.go", Line: 28, Source: "ok, err := store.Take(ctx, client)" + text}
	return &report.Report{
		Service: &report.Service{Name: "shop" + text, GoVersion: "go1.26.8", Procs: 2, Seconds: 10},
		Requests: &report.Requests{
			Count: 5000, P50: 41, P99: 127, TailShare: 0.01,
			Typical: map[string]float64{"network": 40.4, "running": 0.2}, Slowest: map[string]float64{"lock": 84.9, "network": 40.6, "running": 0.3},
			Handlers: []report.Handler{
				{Function: "main.forward" + text, Route: "GET /orders" + text, Count: 4900, P50: 41, P99: 127, TailShare: 0.01, Tree: report.Node{Typical: 40.6, Slowest: 125.8, Children: []report.Node{
					{Frame: forward, Typical: 40.4, Slowest: 125.5, Children: []report.Node{
						{Frame: &report.Frame{Function: "main.price" + text, File: "price.go", Line: 45}, Kind: "call", Label: "sql SELECT 1" + text, Typical: 40.4, Slowest: 40.6, TypicalCount: 2, SlowestCount: 2},
						{Frame: &report.Frame{Function: "example.com/limits.(*store).Take", File: "store.go", Line: 120}, Kind: "lock", Slowest: 84.9, SlowestCount: 1},
					}},
					{Kind: "running", Typical: 0.2, Slowest: 0.3},
				}}},
				{Count: 100, P50: 0.1, P99: 0.4, TailShare: 0.1, Tree: report.Node{Typical: 0.1, Slowest: 0.4, Children: []report.Node{{Kind: "running", Typical: 0.1, Slowest: 0.4}}}},
			},
		},
		GC: &report.GC{},
		Findings: []report.Finding{{
			ID: "lock-contention-3fa2c1", Severity: report.Problem, Summary: "Background work holds a lock that requests need" + text, Role: "held by",
			Culprit:  &report.Frame{Function: "example.com/limits.(*store).purge", File: "store.go" + text, Line: 239, Module: "example.com/limits" + text, Version: "v1.0.0"},
			Caller:   forward,
			Evidence: []string{"290 of 5,000 requests waited for it, up to 122 ms. It comes back every 2 s." + text},
			Estimate: &report.Estimate{P50: 41, P99: 42, With: "Without this wait"}, Fix: "Do the work in small batches, or on a copy." + text, Stack: []report.Frame{*forward},
		}, {ID: "cpu-hotspot-72faee", Severity: report.Note, Summary: "31% of the CPU time goes to main.forward" + text, Culprit: forward}},
		RuledOut:    []report.RuledOut{{Check: "gc-assist", Why: "no cycle ran" + text}},
		NotMeasured: []report.NotMeasured{{What: "CPU throttling" + text, How: "run lagwhy on the service's host"}},
		Warnings:    []string{"trace.out ends early" + text},
		Capture:     "shop.lagwhy" + text,
	}
}

func written(t *testing.T, r *report.Report, screen terminal.Screen, verbose bool) (text, markdown string) {
	t.Helper()
	var a, b strings.Builder
	if err := Text(&a, screen, r, verbose); err != nil {
		t.Fatal(err)
	}
	if err := Markdown(&b, r); err != nil {
		t.Fatal(err)
	}
	return a.String(), b.String()
}

func TestGolden(t *testing.T) {
	wide, markdown := written(t, shop(""), terminal.Screen{Width: 100}, false)
	narrow, _ := written(t, shop(""), terminal.Screen{Width: 40}, false)
	for name, got := range map[string]string{"shop-wide.txt": wide, "shop-narrow.txt": narrow, "shop.md": markdown} {
		path := filepath.Join("testdata", name)
		if *updateGolden {
			if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestTextFitsAnyWidth(t *testing.T) {
	for width := 40; width <= 130; width++ {
		text, _ := written(t, shop(""), terminal.Screen{Width: width}, true)
		for line := range strings.Lines(text) {
			if terminal.Len(line)-1 > width {
				t.Fatalf("at %d columns: %q", width, line)
			}
		}
	}
}

func TestEvidenceStaysText(t *testing.T) {
	text, markdown := written(t, shop("\x1b[2J\n# <img src=x> `"), terminal.Screen{Width: 100}, true)
	if strings.Contains(text+markdown, "\x1b") {
		t.Errorf("an escape got through:\n%q", text+markdown)
	}
	for line := range strings.Lines(markdown) {
		outsideCode := ""
		for i, piece := range strings.Split(line, "``") {
			outsideCode += when(i%2 == 0, piece)
		}
		if strings.HasPrefix(line, "# ") || strings.Contains(outsideCode, " <img") {
			t.Errorf("markup got through: %q", line)
		}
	}
}
