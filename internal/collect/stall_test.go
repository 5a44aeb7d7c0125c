package collect_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// testHangingEndpoint checks that an endpoint is asked once, is hung up on, and costs only its own evidence.
func testHangingEndpoint(endpoint, what, left string) func(*testing.T, string) {
	return func(t *testing.T, service string) {
		address, _ := collecttest.Start(t, service)
		var asked atomic.Int32
		server := proxy(t, address, func(_ http.ResponseWriter, r *http.Request) bool {
			if !strings.HasSuffix(r.URL.Path, "/"+endpoint) {
				return false
			}
			asked.Add(1)
			<-r.Context().Done()
			return true
		})
		var told strings.Builder
		options := observing(t, server.URL, 1)
		options.Progress = terminal.NewProgress(&told)
		c := window(t.Context(), t, options)
		collecttest.WantText(t, &told, "Waiting for "+what)
		collecttest.WantText(t, c.Shortfalls, what)
		if asked.Load() != 1 || len(c.Missing) != 1 || snapshots(c, "") != left {
			t.Errorf("after %d requests, got %+v", asked.Load(), c.Manifest)
		}
	}
}

// testStallAsTheWindowOpens holds the whole target up from the moment that its trace is asked for.
func testStallAsTheWindowOpens(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	var stall sync.Once
	var thawed time.Time
	var stalling atomic.Bool
	server := proxy(t, address, func(_ http.ResponseWriter, r *http.Request) bool {
		// The counters are the last requests before the trace's. Stalling on that one itself would race with those after it.
		if stalling.Load() && !isCounter(r) {
			stall.Do(func() { time.Sleep(time.Second); thawed = time.Now() })
		}
		stalling.CompareAndSwap(false, isCounter(r))
		return false
	})
	options := loading(t, address, 1)
	options.Target = target(t, server.URL, collect.Access{})
	c := window(t.Context(), t, options)
	result, err := loadresult.Read(c.Of(capture.Load)[0].Open())
	if err != nil {
		t.Fatal(err)
	}
	if stall.Do(func() {}); result.Start.Before(thawed) || c.Start.Before(thawed) {
		t.Errorf("the window opened %v before the trace could begin", thawed.Sub(result.Start))
	}
}

func isCounter(r *http.Request) bool {
	return strings.HasSuffix(r.URL.Path, "/block") || strings.HasSuffix(r.URL.Path, "/mutex") || strings.HasSuffix(r.URL.Path, "/threadcreate")
}

func testCrowd(t *testing.T, service string) {
	const goroutines = 21_000
	address, _ := collecttest.Start(t, service, "-idle", "21000")
	c := window(t.Context(), t, loading(t, address, 2))
	if got := snapshots(c, capture.During); got != "heap" {
		t.Errorf("inside the window, took %q", got)
	}
	// The tracer takes 40 bytes for each goroutine in each generation, and the profile more.
	if f := c.Footprint; f.Goroutines < goroutines || f.SnapshotsSkipped == 0 || f.ForcedGCs != 3 || f.Allocated < 120*goroutines || f.TargetAllocated > f.Allocated {
		t.Errorf("the footprint is %+v", f)
	}
	if len(c.Shortfalls) > 0 {
		t.Errorf("it fell short: %v", c.Shortfalls)
	}
}
