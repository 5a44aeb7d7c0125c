package check

import (
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

func TestATriggerMakesAProblemOfWhatRaisedItsFigure(t *testing.T) {
	lock := &traced.Cause{Activity: traced.Lock, Blocker: traced.Holder, At: calls("main.serve"), By: calls("main.sweep")}
	pause := func(d time.Duration) func(*evidence.Evidence) {
		return func(ev *evidence.Evidence) {
			ev.Trace.Pauses = []traced.PauseGroup{{Reason: "read mem stats", Stack: calls("main.stats"), Count: 1, Total: d, Median: d, Max: d}}
		}
	}
	burst := func(traits known.Traits) func(*evidence.Evidence) {
		return func(ev *evidence.Evidence) {
			ev.Goroutines = &evidence.Goroutines{Phases: make([]capture.Phase, 3), Totals: []int{300, 1200, 300}, Places: []*evidence.Place{
				{Stack: calls("main.worker"), Counts: []int{300, 300, 300}},
				{Stack: calls("main.notify"), Counts: []int{0, 900, 0}, Traits: traits},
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
		"a burst beside a larger pool":    {goroutines, burst(0), 0, "overload at main.notify"},
		"requests behind a lock":          {goroutines, burst(known.Serving), 5 * time.Millisecond, "lock-contention at main.sweep"},
	} {
		ev := served(lock, func(int) time.Duration { return c.waits })
		ev.Manifest.Incident.Triggers = []capture.Trigger{c.trigger}
		if c.add(ev); problems(ev) != c.want {
			t.Errorf("%s: %q, want %q", name, problems(ev), c.want)
		}
	}
}

func TestAFreezeTakesOnlyTheRequestsThatMetIt(t *testing.T) {
	lock := &traced.Cause{Activity: traced.Lock, Blocker: traced.Holder, At: calls("main.serve"), By: calls("main.sweep")}
	for start, want := range map[time.Duration]string{
		0:               "cpu-throttling at ",
		5 * time.Second: "lock-contention at main.sweep, cpu-throttling at ",
	} {
		// The first 20 requests wait 1.2 s.
		ev := served(lock, func(i int) time.Duration { return time.Duration(max(1-i/20, 0)) * 1200 * time.Millisecond })
		if ev.Trace.Freezes = []traced.Freeze{{Start: start, Duration: 1200 * time.Millisecond}}; problems(ev) != want {
			t.Errorf("with a freeze from %v: %q, want %q", start, problems(ev), want)
		}
	}
}

func TestOnlyARequestThatPassedTheLimitIsStuck(t *testing.T) {
	lock := &traced.Cause{Activity: traced.Lock, At: calls("main.serve")}
	timer := &traced.Cause{Activity: traced.Timer, At: calls("main.events")}
	const end = 10 * time.Second
	for name, c := range map[string]struct {
		cause         *traced.Cause
		start, waited time.Duration
		want          string
	}{
		"a wait past the limit":           {timer, time.Second, 6 * time.Second, "slow-wait at main.events"},
		"a stream from before the trace":  {timer, 0, 6 * time.Second, ""},
		"a lock's waiter past the limit":  {lock, time.Second, 6 * time.Second, "lock-contention at main.serve"},
		"a lock's waiter within the same": {lock, time.Second, 2 * time.Second, ""},
	} {
		ev := served(timer, func(int) time.Duration { return 0 })
		ev.Manifest.Incident.Triggers = []capture.Trigger{{Figure: "latency", Limit: 5}}
		ev.Trace.Unfinished = traced.Requests{{Start: c.start, Latency: end - c.start, Weight: 1, Spans: []traced.Span{{Start: end - c.waited, Duration: c.waited, Cause: c.cause}}}}
		if got := problems(ev); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
