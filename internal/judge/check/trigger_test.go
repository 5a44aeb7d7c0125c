package check

import (
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

func TestATriggerMakesAProblemOfWhatRaisedItsFigure(t *testing.T) {
	pause := func(d time.Duration) func(*evidence.Evidence) {
		return func(ev *evidence.Evidence) {
			ev.Trace.Pauses = []traced.PauseGroup{{Reason: "read mem stats", Stack: calls("main.stats"), Count: 1, Total: d, Median: d, Max: d}}
		}
	}
	burst := func(inRequest bool) func(*evidence.Evidence) {
		return func(ev *evidence.Evidence) {
			ev.Goroutines = &evidence.Goroutines{Phases: make([]capture.Phase, 3), Totals: []int{300, 1200, 300}, Places: []*evidence.Place{
				{Stack: calls("main.worker"), Counts: []int{300, 300, 300}},
				{Stack: calls("main.notify"), Counts: []int{0, 900, 0}, InRequest: inRequest},
			}}
		}
	}
	pauses, goroutines := capture.Trigger{Figure: "pause", Limit: 0.01}, capture.Trigger{Figure: "goroutines", Limit: 1000}
	for name, c := range map[string]struct {
		trigger capture.Trigger
		add     func(*evidence.Evidence)
		waits   time.Duration
		want    string
	}{
		"one pause past the limit":        {pauses, pause(20 * time.Millisecond), 0, "stop-the-world at main.stats"},
		"a pause within it":               {pauses, pause(5 * time.Millisecond), 0, ""},
		"the same pause, with no trigger": {capture.Trigger{}, pause(20 * time.Millisecond), 0, ""},
		"a burst beside a larger pool":    {goroutines, burst(false), 0, "overload at main.notify"},
		"requests behind a lock":          {goroutines, burst(true), 5 * time.Millisecond, "lock-contention at main.sweep"},
	} {
		ev := served(lock, always(c.waits))
		ev.Manifest.Incident.Triggers = []capture.Trigger{c.trigger}
		if c.add(ev); problems(ev) != c.want {
			t.Errorf("%s: %q, want %q", name, problems(ev), c.want)
		}
	}
}

func TestWhatPassedTheLimitComesBeforeWhatEveryRequestPays(t *testing.T) {
	ev := served(sleep, always(50*ms))
	ev.Manifest.Incident.Triggers = []capture.Trigger{{Figure: "latency", Limit: 1}}
	held := lock
	held.ID, ev.Trace.Causes = len(ev.Trace.Causes), append(ev.Trace.Causes, &held)
	ev.Trace.Requests = append(ev.Trace.Requests, &critpath.Request{
		Handler: "main.serve", Latency: 2 * time.Second, Weight: 1, Path: critpath.Path{{Duration: 2 * time.Second, Cause: &held, Count: 1}},
	})
	if sortRequests(ev); problems(ev) != "lock-contention at main.sweep, slow-wait at main.retry" {
		t.Error(problems(ev))
	}
}

func TestAFreezeTakesOnlyTheRequestsThatMetIt(t *testing.T) {
	for start, want := range map[time.Duration]string{
		0:               "cpu-throttling",
		5 * time.Second: "lock-contention at main.sweep, cpu-throttling",
	} {
		// The first 20 requests wait 1.2 s.
		ev := served(lock, func(i int) time.Duration { return time.Duration(max(1-i/20, 0)) * 1200 * time.Millisecond })
		if ev.Trace.Freezes = []traced.Freeze{{Start: start, Duration: 1200 * time.Millisecond}}; problems(ev) != want {
			t.Errorf("with a freeze from %v: %q, want %q", start, problems(ev), want)
		}
	}
}

func TestOnlyARequestThatPassedTheLimitIsStuck(t *testing.T) {
	for name, c := range map[string]struct {
		cause  critpath.Cause
		waited time.Duration
		stream bool
		want   string
	}{
		"a wait past the limit":          {sleep, 6 * time.Second, false, "slow-wait at main.retry"},
		"a stream":                       {sleep, 6 * time.Second, true, ""},
		"a lock's waiter past the limit": {lock, 6 * time.Second, false, "lock-contention at main.sweep"},
	} {
		ev := served(c.cause, always(0))
		ev.Manifest.Incident.Triggers = []capture.Trigger{{Figure: "latency", Limit: 5}}
		start := window - c.waited
		ev.Trace.Requests = append(ev.Trace.Requests, &critpath.Request{
			Handler: "main.serve", Start: start, Latency: c.waited, Weight: 1, Unfinished: true, Stream: c.stream,
			Path: critpath.Path{{Start: start, Duration: c.waited, Cause: ev.Trace.Causes[1], Count: 1}},
		})
		if sortRequests(ev); problems(ev) != c.want {
			t.Errorf("%s: %q, want %q", name, problems(ev), c.want)
		}
	}
}
