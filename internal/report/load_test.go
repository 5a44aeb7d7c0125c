package report_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/report"
)

// loadOf100 is ten requests a second that take 1 to 100 ms. The first of them end as given.
func loadOf100(target string, unusual int, outcome exchange.Outcome) *report.Load {
	var recorder load.Recorder
	for i := range 100 {
		if i >= unusual {
			outcome = exchange.Outcome{Status: exchange.Status{Name: "200"}}
		}
		outcome.Due, outcome.Target = time.Duration(i)*100*time.Millisecond, recorder.Row(target)
		recorder.Record(&outcome, outcome.Due+time.Duration(i+1)*time.Millisecond-10*time.Microsecond)
	}
	result := recorder.Finish(10 * time.Second)
	result.Mode, result.Offered = load.ModeRate, 10
	return report.NewLoad(result)
}

func TestLoadFigures(t *testing.T) {
	l := loadOf100("GET /", 0, exchange.Outcome{})
	buckets := []report.LoadBucket{{UpTo: 1, Count: 1}, {UpTo: 2, Count: 1}, {UpTo: 5, Count: 3}, {UpTo: 10, Count: 5}, {UpTo: 20, Count: 10}, {UpTo: 50, Count: 30}, {UpTo: 100, Count: 50}}
	if l.Headline() != "10 s at 10 req/s" || l.Rate != 10 || int(l.P50+0.5) != 50 || int(l.P99+0.5) != 99 || len(l.Series) != 10 || !slices.Equal(l.Histogram, buckets) {
		t.Errorf("%s: %+v", l.Headline(), l)
	}
}

func TestLoadSaysWhyMostRequestsFailed(t *testing.T) {
	denied := exchange.Outcome{Status: exchange.Status{Name: "401", Bad: true}}
	if why, failed := loadOf100("GET /", 50, denied).MostlyFailed(); failed {
		t.Errorf("half is not most: %s", why)
	}
	for want, outcome := range map[string]exchange.Outcome{
		"90 of 100 requests failed (status 401). Give credentials": denied,
		"not the service": {Failure: exchange.NoPorts},
		"raise --timeout": {Failure: exchange.Lost},
	} {
		if why, failed := loadOf100("GET /", 90, outcome).MostlyFailed(); !failed || !strings.Contains(why, want) {
			t.Errorf("want %q in %q", want, why)
		}
	}
}

func TestLoadShowsNoFigureThatItLacks(t *testing.T) {
	data, err := json.Marshal(report.NewLoad(&load.Result{Mode: load.ModeCommand, Duration: time.Second}))
	if err != nil || strings.Contains(string(data), `"requests"`) || !strings.Contains(string(data), "Your own command") {
		t.Errorf("%s, %v", data, err)
	}
	var text strings.Builder
	err = loadOf100("GET /", 100, exchange.Outcome{Failure: exchange.Reset}).WriteText(&text, terminal.Screen{Width: 100})
	if err != nil || strings.Contains(text.String(), "p99") {
		t.Errorf("%s, %v", &text, err)
	}
}

func TestLoadKeepsATargetAsText(t *testing.T) {
	l := loadOf100("GET /<b>|\x1b[2J", 0, exchange.Outcome{})
	var text, markdown strings.Builder
	if l.WriteText(&text, terminal.Screen{Width: 40}) != nil || l.WriteMarkdown(&markdown) != nil ||
		strings.Contains(text.String()+markdown.String(), "\x1b") || !strings.Contains(markdown.String(), `/\<b\>\|`) {
		t.Errorf("%q\n%q", &text, &markdown)
	}
}
