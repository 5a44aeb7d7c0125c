package metrics_test

import (
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	agent "github.com/lagwhy/lagwhy/internal/collect/lagwhy_agent"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
)

const twoReadings = `{"time":"2026-03-04T09:15:00Z","values":{"/n":10},"histograms":{"/h":[[1,2,50]]}}
{"time":"2026-03-04T09:15:02Z","values":{"/n":25},"histograms":{"/h":[[0,1,9],[1,2,50],[2,4,1]]}}
`

func TestChangeOverTheWindow(t *testing.T) {
	f, err := metrics.Read(strings.NewReader(twoReadings + `{"time":"2026-03-04T09:15:03Z","val`))
	if err != nil {
		t.Fatal(err)
	}
	if change, over := f.Series["/n"].Change(); change != 15 || over != 2*time.Second {
		t.Errorf("got %v over %v", change, over)
	}
	if h := f.Change("/h"); h.Count() != 10 || h.Quantile(0.5) != 1 || h.Quantile(0.9) != 1 || h.Quantile(0.99) != 4 {
		t.Errorf("got %+v", h)
	}
	if h := f.Change("/absent"); h.Count() != 0 || h.Quantile(1) != 0 {
		t.Errorf("got %+v", h)
	}
	if len(f.Warnings) != 1 {
		t.Errorf("want a warning for the cut line, got %q", f.Warnings)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for _, text := range []string{"", "{}\n", "<html>\n", strings.Repeat("x", 2<<20)} {
		if _, err := metrics.Read(strings.NewReader(text)); err == nil {
			t.Errorf("%.20q was read", text)
		}
	}
}

func TestReadsWhatTheAgentWrites(t *testing.T) {
	a, err := agent.Start(agent.Options{Addr: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	runtime.GC()
	response, err := http.Get("http://" + a.Addr().String() + "/debug/lagwhy/metrics?seconds=0.05&interval=0.01")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	f, err := metrics.Read(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	cycles, pauses := f.Series["/gc/cycles/forced:gc-cycles"], f.Histograms["/sched/pauses/total/gc:seconds"]
	if len(cycles) < 2 || cycles[0].Value < 1 || len(pauses) != len(cycles) || pauses[0].Count() < 2 || pauses[0].Quantile(1) <= 0 {
		t.Errorf("want the forced cycle and its pauses, got %v and %v", cycles, pauses)
	}
}
