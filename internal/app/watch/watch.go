// Package watch follows one running service: its figures over time, the sites
// at which it grows, and a diagnosed capture of each moment when a trigger fires.
//
// Three loops feed a Watcher, each reconnecting by itself, so that a poll that
// times out in a stall does not end the trace that explains the stall.
package watch

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/app/gate"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

// Options describe a watch. Every duration and limit must be above zero.
type Options struct {
	Target  *collect.Target
	Metrics Endpoint // the service's Prometheus endpoint; the zero value looks beside Target
	Trace   bool     // stream a trace even if no trigger needs one

	Interval      time.Duration // between polls
	SnapshotEvery time.Duration // between looks at growth by site

	Triggers    []Trigger
	SkipHandler *regexp.Regexp // handlers that are slow by design; may be nil
	Before      time.Duration  // how much of the past a capture holds
	MaxStall    time.Duration  // for how long a capture waits for slow requests to end
	Cooldown    time.Duration  // the quiet that separates two incidents
	MaxTrace    int64          // bytes in one capture

	Dir     string
	Keep    int   // captures
	MaxDisk int64 // bytes

	Diagnosis diagnosis.Options
	Describe  func(context.Context, *capture.Capture) // adds to each capture what only the caller knows; may be nil

	// Tell gets each piece of news as a sentence, and Saved each incident, with its
	// report if it has one. Its Capture is empty if that could not be saved. Both must be set.
	Tell  func(news string)
	Saved func(Incident, *report.Report)
}

// A Watcher is one watch. Its methods are safe for concurrent use.
type Watcher struct {
	options Options
	store   *store
	began   time.Time
	saving  sync.WaitGroup

	mu       sync.Mutex
	subject  subject
	series   map[Figure]*series
	readings []agentReading // the agent's latest, for captures
	gaps     []Gap
	outages  int
	restarts int
	warnings map[string]string // those that hold now, by topic

	ring   *ring // nil while no trace is streamed
	flying bool  // the agent's flight recorder is on

	alarms     []*alarm
	recording  *recording // nil between incidents
	quietUntil time.Time
	unsaved    []Incident // the latest of those whose captures are lost
	captures   int
	lost       int // incidents that could not be saved
	whyLost    error
	untraced   error      // why there was last no trace, while the target answered
	tally      gate.Tally // of this watch's incidents

	heap, goroutines *growth
}

// New connects to the target, and checks that captures can be saved.
func New(ctx context.Context, options Options) (*Watcher, error) {
	w := &Watcher{
		options: options, series: map[Figure]*series{}, warnings: map[string]string{},
		heap: newGrowth(capture.Heap), goroutines: newGrowth(capture.Goroutine),
	}
	for figure := range figures {
		w.series[figure] = new(series)
	}
	for _, trigger := range options.Triggers {
		if !slices.ContainsFunc(w.alarms, func(a *alarm) bool { return a.text == trigger.text }) {
			w.alarms = append(w.alarms, &alarm{Trigger: trigger})
		}
	}
	var err error
	if w.subject, err = w.connect(ctx, true); err != nil {
		return nil, err
	}
	if len(options.Triggers) > 0 {
		if w.store, err = openStore(options); err != nil {
			return nil, err
		}
	}
	w.began = time.Now()
	return w, nil
}

// Run watches until ctx ends. An incident that is being recorded then is saved as far as it got.
func (w *Watcher) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { w.poll(ctx) })
	loops.Go(func() { w.followGrowth(ctx) })
	// The flight recorder must outlast the last snapshot of it.
	recorder, stopRecorder := context.WithCancel(context.WithoutCancel(ctx))
	var recording sync.WaitGroup
	if w.options.Trace || len(w.alarms) > 0 {
		recording.Go(func() { w.keepRecording(recorder, ctx) })
	}
	loops.Wait()
	w.mu.Lock() // whoever takes it next sees that ctx has ended, and begins no incident
	for _, a := range w.alarms {
		if a.over {
			a.endSpike()
		}
	}
	w.mu.Unlock()
	w.saving.Wait()
	stopRecorder()
	recording.Wait()
}

// observe charts values and tests the triggers on them. ctx bounds any incident that they start.
func (w *Watcher) observe(ctx context.Context, values []value) {
	var news []string
	w.mu.Lock()
	for _, v := range values {
		if !w.series[v.figure].add(v) {
			continue
		}
		if v.figure == Requests && v.amount == 0 {
			w.series[P50].latest.lasts, w.series[P99].latest.lasts = 0, 0
		}
		for _, a := range w.alarms {
			if a.Figure != v.figure {
				continue
			}
			if a.update(v, w.options.Cooldown) && time.Since(a.skipped.told) > w.options.Cooldown {
				a.skipped.told = time.Now()
				news = append(news, fmt.Sprintf("%v: not captured, as it follows an incident within --cooldown and is not larger (%d so far)", a.spike, a.skipped.Count))
			}
			w.sound(ctx, a)
		}
	}
	w.mu.Unlock()
	for _, line := range news {
		w.options.Tell(line)
	}
}

// sound begins an incident if the alarm calls for one, or adds the alarm to the one under way. The caller holds the lock.
func (w *Watcher) sound(ctx context.Context, a *alarm) {
	if w.recording == nil && ctx.Err() == nil && a.due(time.Now().Before(w.quietUntil)) {
		r := w.beginRecording(a.last)
		w.saving.Go(func() { w.record(ctx, r) })
	}
	if r := w.recording; r != nil && a.over {
		if a.covered = true; r.firing(a) != nil || a.due(false) {
			r.note(a, a.last)
			a.captured()
		}
	}
}

// warn sets the warning on a topic, or with "" clears it. A new one is told once.
func (w *Watcher) warn(topic, text string) {
	w.mu.Lock()
	old := w.warnings[topic]
	if w.warnings[topic] = text; text == "" {
		delete(w.warnings, topic)
	}
	w.mu.Unlock()
	if text != "" && text != old {
		w.options.Tell(text)
	}
}

// locked returns what read finds in the watcher's state.
func locked[T any](w *Watcher, read func() T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return read()
}

// sleep waits for d, and reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
