//go:build live

package collect_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

func TestLongWindows(t *testing.T) {
	together(t, map[string]func(*testing.T, string){
		"a WriteTimeout is extended": testWriteTimeoutExtended,
		"a WriteTimeout is hidden":   testWriteTimeoutHidden,
		"a snapshot hangs":           testHangingEndpoint("heap", "the heap profile", "cpu trace"),
		"a recording hangs":          testHangingEndpoint("trace", "the execution trace", "cpu"),
		"very many goroutines":       testCrowd,
	})
}

func testWriteTimeoutExtended(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service, "-write-timeout", "3s")
	if c := window(t.Context(), t, observing(t, address, 4)); len(c.Missing)+len(c.Warnings) > 0 || len(c.Of(capture.Trace, capture.CPU)) != 2 {
		t.Errorf("want one trace and one CPU profile, got %+v", c.Manifest)
	}
}

func testWriteTimeoutHidden(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service, "-write-timeout", "2s", "-hide-writer", "-chatter")
	c := window(t.Context(), t, observing(t, address, 8))
	collecttest.WantText(t, c.Missing, "the CPU profile", "WriteTimeout")
	// On a starved machine the cut shows so late that the second piece is cut too, with no time for a third.
	if !strings.Contains(fmt.Sprint(c.Missing), "the rest of the execution trace") {
		collecttest.WantText(t, c.Warnings, "the execution trace is in pieces")
	}
	if len(c.Of(capture.Trace)) < 2 || traceEvents(c) == 0 {
		t.Errorf("want the trace to go on after the cut, got %+v", c.Manifest)
	}
}

func TestWriteTimeoutOfGo122(t *testing.T) {
	collecttest.UseGo122(t)
	address, _ := collecttest.Start(t, testenv.Build(t, collecttest.ServiceDir(), "."), "-write-timeout", "3500ms")
	c := window(t.Context(), t, observing(t, address, 4))
	collecttest.WantText(t, c.Warnings, "the CPU profile is in pieces", "the execution trace is in pieces", "WriteTimeout")
	if len(c.Missing) > 0 || traceEvents(c) == 0 {
		t.Errorf("got %+v", c.Manifest)
	}
}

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
