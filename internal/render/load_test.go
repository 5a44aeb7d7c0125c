package render

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/report"
)

// loadOf100 is ten requests a second that take 1 to 100 ms. The first of them end as given.
func loadOf100(target string, unusual int, outcome loadresult.Outcome) *report.Load {
	var recorder loadresult.Recorder
	for i := range 100 {
		if i >= unusual {
			outcome = loadresult.Outcome{Status: loadresult.Status{Name: "200"}}
		}
		due := time.Duration(i) * 100 * time.Millisecond
		recorder.Record(recorder.Row(target), due, due+time.Duration(i+1)*time.Millisecond-10*time.Microsecond, &outcome)
	}
	result := recorder.Finish(10 * time.Second)
	result.Mode, result.Offered = loadresult.ModeRate, 10
	return report.NewLoad(result)
}

func TestLoadFigures(t *testing.T) {
	l := loadOf100("GET /", 0, loadresult.Outcome{})
	buckets := []report.LoadBucket{{UpTo: 1, Count: 1}, {UpTo: 2, Count: 1}, {UpTo: 5, Count: 3}, {UpTo: 10, Count: 5}, {UpTo: 20, Count: 10}, {UpTo: 50, Count: 30}, {UpTo: 100, Count: 50}}
	if l.Headline() != "10 s at 10 req/s" || l.Rate != 10 || int(l.P50+0.5) != 50 || int(l.P99+0.5) != 99 || len(l.Series) != 10 || !slices.Equal(l.Histogram, buckets) {
		t.Errorf("%s: %+v", l.Headline(), l)
	}
}

func TestLoadSaysWhyMostRequestsFailed(t *testing.T) {
	denied := loadresult.Outcome{Status: loadresult.Status{Name: "401", Bad: true}}
	if why, failed := loadOf100("GET /", 50, denied).MostlyFailed(); failed {
		t.Errorf("half is not most: %s", why)
	}
	for want, outcome := range map[string]loadresult.Outcome{
		"90 of 100 requests failed (status 401). Give credentials": denied,
		"not the service": {Failure: loadresult.NoPorts},
		"raise --timeout": {Failure: loadresult.Lost},
	} {
		if why, failed := loadOf100("GET /", 90, outcome).MostlyFailed(); !failed || !strings.Contains(why, want) {
			t.Errorf("want %q in %q", want, why)
		}
	}
}

func TestLoadShowsNoFigureThatItLacks(t *testing.T) {
	data, err := json.Marshal(report.NewLoad(&loadresult.Result{Mode: loadresult.ModeCommand, Duration: time.Second}))
	if err != nil || strings.Contains(string(data), `"requests"`) || !strings.Contains(string(data), "Your own command") {
		t.Errorf("%s, %v", data, err)
	}
	var text strings.Builder
	err = LoadText(&text, terminal.Screen{Width: 100}, loadOf100("GET /", 100, loadresult.Outcome{Failure: loadresult.Reset}))
	if err != nil || strings.Contains(text.String(), "p99") {
		t.Errorf("%s, %v", &text, err)
	}
}

func TestLoadKeepsATargetAsText(t *testing.T) {
	l := loadOf100("GET /<b>|\x1b[2J", 0, loadresult.Outcome{})
	var text, markdown strings.Builder
	if LoadText(&text, terminal.Screen{Width: 40}, l) != nil || LoadMarkdown(&markdown, l) != nil ||
		strings.Contains(text.String()+markdown.String(), "\x1b") || !strings.Contains(markdown.String(), `/\<b\>\|`) {
		t.Errorf("%q\n%q", &text, &markdown)
	}
}

func TestLoadShowsStatusesWhenSomeAreErrors(t *testing.T) {
	var recorder loadresult.Recorder
	for i := range 100 {
		name, status := "GET /good", 200
		if i < 16 {
			name, status = "GET /bad", 503
		}
		recorder.Record(recorder.Row(name), 0, time.Millisecond, &loadresult.Outcome{Status: loadresult.HTTPStatus(status)})
	}
	l := report.NewLoad(recorder.Finish(time.Second))
	var text, markdown strings.Builder
	if err := errors.Join(LoadText(&text, terminal.Screen{Width: 100}, l), LoadMarkdown(&markdown, l)); err != nil {
		t.Fatal(err)
	}
	for _, shown := range []string{text.String(), markdown.String()} {
		if !strings.Contains(shown, "200 × 84") || !regexp.MustCompile(`GET /bad\W+status 503 × 16`).MatchString(shown) {
			t.Error(shown)
		}
	}
}

func TestLoadTakesNoTimeoutForAQueue(t *testing.T) {
	for failure, queued := range map[loadresult.Cause]bool{loadresult.Timeout: false, loadresult.NoRoom: true} {
		var recorder loadresult.Recorder
		recorder.Record(recorder.Row("GET /"), 0, time.Millisecond, &loadresult.Outcome{Status: loadresult.HTTPStatus(200)})
		recorder.Record(recorder.Row("GET /"), 0, time.Second, &loadresult.Outcome{Failure: failure})
		recorder.Partial().FromSend.Record(time.Millisecond) // the reply alone, as in the first release's captures
		if notes := report.NewLoad(recorder.Finish(time.Second)).Notes; strings.Contains(strings.Join(notes, ""), "queued") != queued {
			t.Errorf("%s: %q", failure, notes)
		}
	}
}
