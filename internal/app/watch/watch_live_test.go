//go:build live

package watch_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/watch"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

func TestOneStallGivesOneCaptureThatNamesItsCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ source, trigger, recorder string }{
		{"pprof", "latency>1500ms", "stream"},
		{"agent", "latency>1500ms", "stream"},
		{"agent", "goroutines>300", "flight"},
	} {
		t.Run(c.source+" "+c.recorder, func(t *testing.T) {
			t.Parallel()
			s := startService(t, c.source)
			w := startWatching(t, s.profiles, "--trigger", c.trigger, "--trigger", "goroutines>400", "--before", "2s", "--cooldown", "1s")
			s.traffic(t)
			w.untilMetric("tracing", 1)
			if got := w.state().Recorder; got != c.recorder {
				t.Errorf("want the recorder %s, got %q", c.recorder, got)
			}
			time.Sleep(3 * time.Second)
			if saved := w.captures(); len(saved) > 0 {
				t.Fatalf("a healthy service was captured: %v\n%s", saved, &w.stderr)
			}
			get(s.work + "/stall?for=4500ms")
			w.untilMetric("captures_total", 1)
			time.Sleep(2 * time.Second) // past the cooldown
			state := w.end()
			if len(w.captures()) != 1 || len(state.Incidents) != 1 || len(state.Warnings) > 0 {
				t.Fatalf("want one capture and no warning, got %v\n%s%s", w.captures(), &w.stdout, &w.stderr)
			}
			if got := state.Incidents[0].Findings; len(got) == 0 || got[0].Function != "main.reloadPrices" || got[0].Role == "" {
				t.Errorf("the watch lists %+v", got)
			}

			out, err := exec.Command(testenv.Lagwhy(t), "analyze", "--format", "json", w.captures()[0]).Output()
			var r report.Report
			if err != nil || json.Unmarshal(out, &r) != nil || len(r.Findings) == 0 {
				t.Fatalf("%v\n%s", err, out)
			}
			if f := r.Findings[0]; f.Check != "lock-contention" || f.Severity != report.Problem || f.Culprit.Function != "main.reloadPrices" {
				t.Errorf("the first finding is %+v", f)
			}
			if r.Service.Seconds < 6 {
				t.Errorf("the capture covers %g s, so not the time before a stall of 4.5 s", r.Service.Seconds)
			}
		})
	}
}

func TestAStallThatNeverEndsFiresInFlightAndIsSavedOnce(t *testing.T) {
	t.Parallel()
	s := startService(t, "pprof")
	w := startWatching(t, s.profiles, "--trigger", "latency>1s", "--max-stall", "2s", "--cooldown", "1s")
	w.untilMetric("tracing", 1)
	get(s.work + "/stall?for=1h")
	s.traffic(t)
	w.untilMetric("captures_total", 1)
	time.Sleep(3 * time.Second)
	state := w.end()
	if len(state.Incidents) != 1 || len(w.captures()) != 1 {
		t.Fatalf("want one capture\n%s", &w.stdout)
	}
	collecttest.WantText(t, state.Incidents[0].Slowest, "at least", "waiting on a lock in main.quote")
	c, err := capture.Open(w.captures(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	collecttest.WantText(t, c.Warnings, "still slow after 2 s")
}

func TestCtrlCSavesTheIncidentUnderWayAndFailOnCountsIt(t *testing.T) {
	t.Parallel()
	s := startService(t, "agent")
	w := startWatching(t, s.profiles, "--format", "text", "--trigger", "latency>1s", "--fail-on", "problem")
	s.traffic(t)
	w.untilMetric("requests_per_second", 20)
	get(s.work + "/stall?for=1h")
	w.untilMetric("request_latency_max_seconds", 3)
	w.interrupt(1)
	collecttest.WantText(t, &w.stdout, "latency>1s at", "PROBLEM", "still slow when the watch ended", "1 capture,")
}

func TestASkippedHandlerFiresNothing(t *testing.T) {
	t.Parallel()
	s := startService(t, "agent")
	w := startWatching(t, s.profiles, "--trigger", "latency>2s", "--skip-handler", "longPoll")
	w.untilMetric("tracing", 1)
	get(s.work + "/poll?for=3500ms")
	time.Sleep(2 * time.Second)
	if state := w.end(); state.Triggers[0].Firings > 0 {
		t.Errorf("a long poll fired:\n%s", &w.stdout)
	}
}

func TestChartsDoNotStopTheWorld(t *testing.T) {
	t.Parallel()
	for source, want := range map[string][]string{
		"pprof":      {"goroutines", "threads", "heap_live_bytes"},
		"prometheus": {"goroutines", "threads", "heap_bytes", "allocated_bytes", "gc_cycles", "pause_max", "cpu_cores"},
		"agent":      {"goroutines", "threads", "heap_bytes", "allocated_bytes", "gc_cycles", "pause_max", "cpu_cores", "scheduler_latency"},
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			s := startService(t, source)
			w := startWatching(t, s.profiles, "--interval", "100ms", "--snapshot-every", "200ms")
			for _, name := range want {
				w.untilMetric(name, 0)
			}
			time.Sleep(2 * time.Second)
			// The first goroutine profile stops it twice.
			if pauses := get(s.work + "/pauses"); pauses != "2" {
				t.Errorf("the world was stopped %s times", pauses)
			}
			if state := w.end(); state.Source != source {
				t.Errorf("the source is %s", state.Source)
			}
		})
	}
}

func TestARestartIsAGapAndTheWatchGoesOn(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"pprof", "agent"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			collecttest.NeedLinux(t) // elsewhere an idle service's restart cannot be told from an outage
			s := startService(t, source)
			w := startWatching(t, s.profiles, "--trigger", "goroutines>200")
			w.untilMetric("tracing", 1)
			_ = s.process.Kill()
			w.untilMetric("target_outages_total", 1)
			if metrics := get(w.url + "metrics"); !strings.Contains(metrics, "lagwhy_target_up 0") || strings.Contains(metrics, "lagwhy_goroutines") {
				t.Errorf("a dead target has figures:\n%s", metrics)
			}
			s = startService(t, source, "-profiles", s.profiles)
			w.untilMetric("target_up", 1)
			w.untilMetric("tracing", 1)
			get(s.work + "/leak")
			w.untilMetric("captures_total", 1)
			state := w.end()
			if state.Restarts != 1 || !slices.ContainsFunc(state.Gaps, func(g watch.Gap) bool { return g.Restarted && g.To.After(g.From) }) {
				t.Errorf("want one restart, in a gap:\n%s", &w.stdout)
			}
			collecttest.WantText(t, state.Incidents[0].Findings, "goroutine-leak", "main.subscribe")
		})
	}
}

func TestSlowLeaksAreNamedBySite(t *testing.T) {
	t.Parallel()
	s := startService(t, "pprof")
	get(s.work + "/leak")
	w := startWatching(t, s.profiles, "--interval", "100ms", "--snapshot-every", "400ms")
	w.untilMetric(`heap_growth_bytes{function="main.remember"`, 6<<20)
	w.until("both to be called steady", func() bool {
		return w.told("Growing steadily: main.remember") && w.told("Growing steadily: main.subscribe")
	})
}

func TestPrometheusScrapesTheWatch(t *testing.T) {
	t.Parallel()
	program := testenv.Program(t, "prometheus")
	s := startService(t, "agent")
	w := startWatching(t, s.profiles, "--trigger", "goroutines>200")
	get(s.work + "/leak")
	dir, address := t.TempDir(), collecttest.FreeAddress(t)
	config := fmt.Sprintf("global: {scrape_interval: 1s}\nscrape_configs: [{job_name: watch, static_configs: [{targets: [%q]}]}]\n",
		strings.Trim(strings.TrimPrefix(w.url, "http:"), "/"))
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o666); err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	server.Dir = dir
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for query, want := range map[string]string{
		"lagwhy_goroutines%3E200":          `"job":"watch"`,
		"lagwhy_captures_total":            `,"1"]`,
		"lagwhy_finding_timestamp_seconds": `"function":"main.subscribe"`,
	} {
		w.until("Prometheus to have "+query, func() bool { return strings.Contains(get("http://"+address+"/api/v1/query?query="+query), want) })
	}
}

func (w *watching) told(news string) bool { return strings.Contains(w.stderr.String(), news) }
