package demo

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/demo/backend"
	"github.com/lagwhy/lagwhy/internal/app/demo/orders"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/report"
)

func TestMain(m *testing.M) {
	backend.ServeIfChild()
	m.Run()
}

func TestProfilesAreNotOnTheDefaultMux(t *testing.T) {
	if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest("GET", "/debug/pprof/heap", nil)); pattern != "" {
		t.Errorf("the default mux serves %s", pattern)
	}
}

func TestEveryCaseAnswersItsLoadUntilItsLifelineEnds(t *testing.T) {
	for _, c := range Cases() {
		for form, fixed := range map[string]bool{"slow": false, "fixed": true} {
			t.Run(c.Name+"/"+form, func(t *testing.T) {
				t.Parallel()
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

func TestFixedOrdersAreTheSameOrders(t *testing.T) {
	var pages [2]string
	for i, fixed := range []bool{false, true} {
		handler, err := orders.New(t.Context(), fixed)
		if err != nil {
			t.Fatal(err)
		}
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest("GET", "/orders", nil))
		pages[i] = reply.Body.String()
	}
	if pages[0] != pages[1] || strings.Count(pages[0], `"Customer c`) != 50 {
		t.Errorf("want the same 50 named orders, and got\n%s%s", pages[0], pages[1])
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
