package watch_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "20") // these tests mostly wait
	os.Exit(m.Run())
}

// The other ways from a trigger to a finding are behind the live tag.
func TestALeakIsCapturedAndNamed(t *testing.T) {
	t.Parallel()
	s := startService(t, "agent")
	w := startWatching(t, s.profiles, "--trigger", "goroutines>100", "--interval", "100ms")
	w.untilMetric("tracing", 1)
	get(s.work + "/leak")
	w.until("an incident", func() bool { return w.state().Recording })
	state := w.end()
	if len(state.Incidents) != 1 || len(w.captures()) != 1 || len(state.Incidents[0].Findings) == 0 {
		t.Fatalf("want one capture with a finding:\n%s%s", &w.stdout, &w.stderr)
	}
	if f := state.Incidents[0].Findings[0]; f.Function != "main.subscribe" || f.Role == "" {
		t.Errorf("the watch lists %+v", f)
	}
}

func TestAnEndpointThatStopsTheWorldIsNotPolled(t *testing.T) {
	t.Parallel()
	var scrapes atomic.Int32
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		scrapes.Add(1)
		fmt.Fprint(w, "go_goroutines 7\ngo_memstats_gc_cpu_fraction 0.01\n")
	}))
	defer old.Close()
	w := newWatching(t, startService(t, "pprof").profiles, "--metrics", old.URL, "--interval", "100ms", "--duration", "1s")
	if err := w.Run(); err != nil || scrapes.Load() != 1 {
		t.Errorf("%v, after %d scrapes", err, scrapes.Load())
	}
	collecttest.WantText(t, &w.stdout, `"source": "pprof"`, "stops the world at each scrape")
}

func TestMistakesAreNamedAtOnce(t *testing.T) {
	t.Parallel()
	s := startService(t, "pprof")
	for want, args := range map[string][]string{
		"needs one TARGET":          {},
		"refused the connection":    {collecttest.FreeAddress(t)},
		"put it in quotes":          {s.profiles, "--trigger", "latency"},
		"as in 'heap>2GB'":          {s.profiles, "--trigger", "heap>2"},
		"nothing would make one":    {s.profiles, "--dir", "captures"},
		"another folder with --dir": {s.profiles, "--trigger", "heap>2GB", "--dir", filepath.Join(os.Args[0], "captures")},
		"--interval must be":        {s.profiles, "--interval", "0"},
		"text or json":              {s.profiles, "--format", "html"},
		"--skip-handler":            {s.profiles, "--skip-handler", "("},
		"Prometheus's text format":  {s.profiles, "--metrics", s.work + "/quote"},
	} {
		w := newWatching(t, append(args, "--duration", "1s")...)
		if _ = w.Run(); w.ProcessState.ExitCode() != 2 {
			t.Errorf("%v: status %d", args, w.ProcessState.ExitCode())
		}
		collecttest.WantText(t, &w.stderr, want)
	}
}
