package demo

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/report"
)

func TestProfilesAreNotOnTheDefaultMux(t *testing.T) {
	if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest("GET", "/debug/pprof/heap", nil)); pattern != "" {
		t.Errorf("the default mux serves %s", pattern)
	}
}

func TestEveryCaseAnswersItsLoadUntilItsLifelineEnds(t *testing.T) {
	for _, c := range Cases() {
		for form, fixed := range map[string]bool{"slow": false, "fixed": true} {
			t.Run(c.Name+"/"+form, func(t *testing.T) {
				lifeline, parent := io.Pipe()
				greeting, out := io.Pipe()
				served := make(chan error, 1)
				go func() {
					err := c.Serve(fixed, lifeline, out)
					out.CloseWithError(err)
					served <- err
				}()
				defer func() {
					parent.Close()
					if err := <-served; err != nil {
						t.Error(err)
					}
				}()

				var addresses Addresses
				if err := json.NewDecoder(greeting).Decode(&addresses); err != nil {
					t.Fatal(err)
				}
				plan, err := c.plan(addresses.Load)
				if err != nil {
					t.Fatal(err)
				}
				plan.Rate, plan.Concurrency, plan.Requests, plan.Warmup, plan.Duration, plan.Timeout = 0, 2, 6, 0, 0, time.Minute
				result, err := load.Run(t.Context(), plan, load.Hooks{})
				if err != nil {
					t.Fatal(err)
				}
				if summary := report.NewLoad(result); summary.Requests == 0 || summary.Errors > 0 {
					t.Errorf("%d requests and %d errors", summary.Requests, summary.Errors)
				}
			})
		}
	}
}

func TestSourceHasEveryCaseAndNoMarks(t *testing.T) {
	saved, err := Source()
	if err != nil || !json.Valid(saved) {
		t.Fatalf("the source is not JSON: %v", err)
	}
	for _, c := range Cases() {
		if !strings.Contains(string(saved), "internal/app/demo/"+c.Name+"/") {
			t.Errorf("the source of %s is missing", c.Name)
		}
	}
	if strings.Contains(string(saved), "// want") {
		t.Error("a test's mark is in the source")
	}
}
