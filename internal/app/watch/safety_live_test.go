//go:build live && unix

package watch_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/watch"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func status(t *testing.T, url string) int {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	return response.StatusCode
}

func TestAnIncidentThatCannotBeSavedIsDiagnosedAndFails(t *testing.T) {
	t.Parallel()
	s := startService(t, "agent")
	w := startWatching(t, s.profiles, "--format", "text", "--trigger", "latency>1500ms")
	// A file in the folder's place stops root too.
	dir := filepath.Join(w.Dir, "lagwhy-captures")
	if err := os.RemoveAll(dir); err != nil || os.WriteFile(dir, nil, 0o600) != nil {
		t.Fatal("cannot replace the folder")
	}
	s.traffic(t)
	w.untilMetric("requests_per_second", 20)
	get(s.work + "/poll?for=2s")
	w.untilMetric("captures_lost_total", 1)
	w.interrupt(2)
	collecttest.WantText(t, &w.stdout, "PROBLEM", "main.longPoll")
	collecttest.WantText(t, &w.stderr, "1 capture could not be saved")
}

func TestAWatchThatCouldHaveMissedAnIncidentFailsItsGate(t *testing.T) {
	t.Parallel()
	t.Run("the target dies", func(t *testing.T) {
		t.Parallel()
		s := startService(t, "agent")
		w := startWatching(t, s.profiles, "--trigger", "heap>2GB", "--fail-on", "problem")
		w.untilMetric("trigger_armed", 1)
		_ = s.process.Kill()
		w.untilMetric("target_outages_total", 1)
		w.interrupt(2)
		collecttest.WantText(t, &w.stderr, "could not judge", "stopped answering")
	})
	t.Run("another client has the trace", func(t *testing.T) {
		t.Parallel()
		s := startService(t, "pprof")
		first := startWatching(t, s.profiles, "--trigger", "latency>1h", "--fail-on", "problem")
		first.untilMetric("trigger_armed", 1)
		w := startWatching(t, s.profiles, "--trigger", "latency>1h", "--fail-on", "problem")
		w.until("a warning", func() bool { return len(w.state().Warnings) > 0 })
		if w.state().Triggers[0].Armed {
			t.Error("the trigger looks armed")
		}
		w.interrupt(2)
		collecttest.WantText(t, &w.stderr, "could not judge", "already in use")
		first.interrupt(0)
	})
}

func TestASuspendedWatchLetsGoOfTheTrace(t *testing.T) {
	t.Parallel()
	s := startService(t, "pprof")
	w := startWatching(t, s.profiles, "--trace")
	s.traffic(t)
	w.untilMetric("tracing", 1)
	_ = w.Process.Signal(syscall.SIGSTOP)
	w.url = "" // a failure must not ask it for its metrics
	w.until("the tracer to be free", func() bool { return status(t, "http://"+s.profiles+"/debug/pprof/trace?seconds=0.01") == http.StatusOK })
	_ = w.Process.Signal(syscall.SIGCONT)
	w.until("the watch to say so", func() bool { return w.told("was suspended") })
	w.interrupt(0)
}

// At a low rate generations are so small that a read of 64 kB waits for eight of them.
func TestFiguresStayFreshAtALowRate(t *testing.T) {
	t.Parallel()
	s := startService(t, "pprof")
	w := startWatching(t, s.profiles, "--trace")
	s.trafficAt(t, 50)
	w.untilMetric("requests_per_second", 20)
	for range 40 {
		var page struct {
			watch.State
			Series map[watch.Figure]struct{ Points [][2]float64 }
		}
		if err := json.Unmarshal([]byte(get(w.url+"state")), &page); err != nil {
			t.Fatal(err)
		}
		if _, known := page.Figures[watch.P99]; !known || !strings.Contains(get(w.url+"metrics"), "\nlagwhy_request_latency_p99_seconds ") {
			t.Fatalf("p99 has vanished from the page or from /metrics: %v", page.Figures)
		}
		// A generation lasts 1 s, and its end comes with the next.
		points := page.Series[watch.Requests].Points
		if age := page.End.Sub(time.UnixMilli(int64(points[len(points)-1][0]))); age > 5*time.Second {
			t.Fatalf("the chart ends %v ago", age)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func TestAQuietServiceIsFollowedAsItGoes(t *testing.T) {
	t.Parallel()
	s := startService(t, "pprof")
	w := startWatching(t, s.profiles, "--trigger", "latency>1s")
	w.untilMetric("trigger_armed", 1)
	began := time.Now()
	get(s.work + "/poll?for=1500ms")
	ended := time.Now()
	w.until("a capture", func() bool {
		state := w.state()
		if _, known := state.Figures["requests"]; !known {
			t.Fatalf("the figures have vanished: %v", state.Figures)
		}
		return state.Captures > 0
	})
	// It is dated by the end of the generation in which the request passed the limit.
	incident := w.state().Incidents[0]
	if incident.Time.Before(began.Add(-3*time.Second)) || incident.Time.After(ended.Add(3*time.Second)) {
		t.Errorf("a request from %v to %v is dated %v", began, ended, incident.Time)
	}

	path := filepath.Join(w.Dir, "lagwhy-captures", incident.Capture)
	if err := os.Rename(path, path+".kept"); err != nil {
		t.Fatal(err)
	}
	if got := status(t, w.url+"reports/"+incident.Capture); got != http.StatusNotFound || len(w.state().Incidents) > 0 {
		t.Errorf("a renamed capture is answered with %d, and the list is %v", got, w.state().Incidents)
	}
}

func TestInTheCooldownALikeStallIsToldAndALargerOneIsCaptured(t *testing.T) {
	t.Parallel()
	s := startService(t, "agent")
	w := startWatching(t, s.profiles, "--trigger", "latency>1s", "--cooldown", "1h")
	w.untilMetric("trigger_armed", 1)
	get(s.work + "/poll?for=1600ms")
	w.untilMetric("captures_total", 1)
	get(s.work + "/poll?for=1200ms")
	w.untilMetric("trigger_skipped_total", 1)
	get(s.work + "/poll?for=3500ms")
	w.untilMetric("captures_total", 2)
	w.interrupt(0)
	collecttest.WantText(t, &w.stderr, "not captured")
	if !json.Valid([]byte(w.stdout.String())) {
		t.Errorf("want one object, got %s", &w.stdout)
	}
}
