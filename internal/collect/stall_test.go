package collect_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// testStallAsTheWindowOpens holds the whole target up from the moment that its trace is asked for.
func testStallAsTheWindowOpens(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	var stall sync.Once
	var thawed time.Time
	var stalling atomic.Bool
	var asked sync.Map
	server := proxy(t, address, func(_ http.ResponseWriter, r *http.Request) bool {
		// The counters are the last requests before the trace's. Stalling on that one itself would race with those after it.
		_, again := asked.LoadOrStore(r.URL.Path, true)
		if stalling.Load() && (again || !isCounter(r)) {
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
