//go:build live && unix

package watch_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/watch"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

// wantFirst checks the first finding of the only incident.
func wantFirst(t *testing.T, state watch.State, check, function string) {
	t.Helper()
	if len(state.Incidents) != 1 || len(state.Incidents[0].Findings) == 0 {
		t.Fatalf("want one incident with a finding, got %+v", state.Incidents)
	}
	if f := state.Incidents[0].Findings[0]; f.Check != check || f.Function != function || f.Severity != "problem" {
		t.Errorf("want %s in %q first, got %+v", check, function, state.Incidents[0])
	}
}

func TestARareSpikeGetsItsCauseAsAProblem(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cause           func(*service)
		check, function string
	}{
		"one request that waits":    {func(s *service) { get(s.work + "/poll?for=2500ms") }, "slow-wait", "main.longPoll"},
		"one request that computes": {func(s *service) { get(s.work + "/search?for=2500ms") }, "cpu-hotspot", "main.search"},
		"one request that hangs":    {func(s *service) { go get(s.work + "/poll?for=1h") }, "slow-wait", "main.longPoll"},
		"a frozen process": {func(s *service) {
			_ = s.process.Signal(syscall.SIGSTOP)
			time.Sleep(2500 * time.Millisecond)
			_ = s.process.Signal(syscall.SIGCONT)
		}, "cpu-throttling", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startService(t, "agent")
			w := startWatching(t, s.profiles, "--trigger", "latency>1500ms", "--max-stall", "3s")
			s.traffic(t)
			w.untilMetric("requests_per_second", 20)
			c.cause(s)
			w.untilMetric("captures_total", 1)
			wantFirst(t, w.end(), c.check, c.function)
		})
	}
}

func TestAHangIsNamedOnAServiceWithNoOtherTraffic(t *testing.T) {
	t.Parallel()
	s := startService(t, "agent")
	w := startWatching(t, s.profiles, "--trigger", "latency>1500ms", "--max-stall", "2s")
	w.untilMetric("tracing", 1)
	go get(s.work + "/poll?for=1h")
	w.untilMetric("captures_total", 1)
	wantFirst(t, w.end(), "slow-wait", "main.longPoll")
}

func TestATriggerGetsTheCodeBehindItsFigure(t *testing.T) {
	t.Parallel()
	for trigger, c := range map[string]struct{ path, function string }{
		"threads>80":        {"/devices", "main.readDevice"},
		"allocation>20MB/s": {"/export", "main.export"},
	} {
		t.Run(trigger, func(t *testing.T) {
			t.Parallel()
			s := startService(t, "agent")
			w := startWatching(t, s.profiles, "--trigger", trigger)
			w.untilMetric("tracing", 1)
			time.Sleep(2 * time.Second) // for a first poll and snapshot
			get(s.work + c.path)
			w.untilMetric("captures_total", 1)
			if got := w.end().Incidents[0].Findings; len(got) == 0 || got[0].Function != c.function || got[0].Severity != "problem" {
				t.Errorf("want a problem in %s first, got %+v", c.function, got)
			}
		})
	}
}

func TestAnIdleServiceIsNotTakenForFrozen(t *testing.T) {
	t.Parallel()
	s := startService(t, "agent")
	w := startWatching(t, s.profiles, "--trigger", "latency>1500ms", "--interval", "1m")
	w.untilMetric("tracing", 1)
	for range 2 {
		time.Sleep(2500 * time.Millisecond)
		get(s.work + "/quote")
	}
	time.Sleep(2 * time.Second)
	if state := w.end(); state.Triggers[0].Firings > 0 {
		t.Errorf("it fired:\n%s", &w.stdout)
	}
}

func TestAStallIsCaughtInARenewedTrace(t *testing.T) {
	t.Parallel()
	s := startService(t, "pprof")
	// The service ends the first trace after 2 s, as it ends each after an hour.
	var traces atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		FlushInterval: -1, ErrorHandler: func(http.ResponseWriter, *http.Request, error) {},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: s.profiles})
			if strings.HasSuffix(r.In.URL.Path, "/trace") && traces.Add(1) == 1 {
				r.Out.URL.RawQuery = "seconds=2"
			}
		},
	})
	t.Cleanup(proxy.Close)
	w := startWatching(t, proxy.URL, "--trigger", "latency>1500ms")
	s.traffic(t)
	w.until("a second trace", func() bool { return traces.Load() > 1 })
	w.untilMetric("tracing", 1)
	get(s.work + "/stall?for=2500ms")
	w.untilMetric("captures_total", 1)
	state := w.end()
	wantFirst(t, state, "lock-contention", "main.reloadPrices")
	if len(state.Warnings)+len(state.Gaps) > 0 {
		t.Errorf("the renewal shows:\n%s", &w.stdout)
	}
	collecttest.WantText(t, state.Incidents[0].Slowest, "because of main.reloadPrices")
}
