package watch

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// A State is a watch as it stands. The JSON names are a contract.
type State struct {
	Schema   int       `json:"schema"`
	Name     string    `json:"name,omitempty"`
	Target   string    `json:"target"`
	Source   string    `json:"source"`             // of the polled figures: agent, prometheus or pprof
	Recorder string    `json:"recorder,omitempty"` // stream or flight
	Streams  bool      `json:"streams,omitempty"`  // a streamed trace was asked for, whether or not there is one
	Start    time.Time `json:"start"`
	End      time.Time `json:"end"`
	Up       bool      `json:"up"`

	Figures   map[Figure]float64 `json:"figures"` // those that are known now
	Triggers  []TriggerState     `json:"triggers"`
	Recording bool               `json:"recording,omitempty"`
	Dir       string             `json:"dir,omitempty"`
	Incidents []Incident         `json:"incidents"` // oldest first, with those that earlier watches left in Dir
	Growth    []Site             `json:"growth"`
	Gaps      []Gap              `json:"gaps"`
	Warnings  []string           `json:"warnings"`

	Captures int      `json:"captures"` // saved by this watch
	Lost     int      `json:"lost"`     // incidents whose captures it could not save
	Problems []string `json:"problems"` // the IDs of those in either
	Outages  int      `json:"outages"`
	Restarts int      `json:"restarts"`
}

// A TriggerState says how a trigger stands.
type TriggerState struct {
	Trigger string  `json:"trigger"`
	Figure  Figure  `json:"figure"`
	Limit   float64 `json:"limit"`
	Armed   bool    `json:"armed"` // its figure is being measured
	Over    bool    `json:"over"`
	Firings int     `json:"firings"` // times that it went over
	Skipped Skipped `json:"skipped,omitzero"`
}

// State returns the watch as it stands.
func (w *Watcher) State() State {
	saved := w.store.incidents() // it looks at files, so not under the lock
	w.mu.Lock()
	defer w.mu.Unlock()
	s := State{
		Schema: 1, Name: w.subject.name, Target: w.options.Target.String(), Source: w.subject.source.name(),
		Start: w.began, End: time.Now(), Up: !w.down(), Recording: w.recording != nil, Streams: w.mustStream(),
		Figures: map[Figure]float64{}, Triggers: []TriggerState{},
		Incidents: listOf(slices.Concat(saved, w.unsaved)), Gaps: listOf(w.gaps), Problems: listOf(w.tally.Problems),
		Growth:   listOf(slices.Concat(w.heap.growing(), w.goroutines.growing())),
		Warnings: listOf(slices.Sorted(maps.Values(w.warnings))),
		Captures: w.captures, Lost: w.lost, Outages: w.outages, Restarts: w.restarts,
	}
	slices.SortStableFunc(s.Incidents, func(a, b Incident) int { return a.Time.Compare(b.Time) })
	if w.ring != nil {
		s.Recorder = "stream"
	} else if w.flying {
		s.Recorder = "flight"
	}
	if w.store != nil {
		s.Dir = w.store.dir
	}
	for figure, series := range w.series {
		if s.Up && series.current(s.End) {
			s.Figures[figure] = series.latest.amount
		}
	}
	for _, a := range w.alarms {
		_, known := s.Figures[a.Figure]
		_, armed := s.Figures[a.witness()]
		s.Triggers = append(s.Triggers, TriggerState{a.text, a.Figure, a.Limit, armed, a.over && known, a.firings, a.skipped})
	}
	return s
}

// listOf copies items into a slice that JSON never writes as null.
func listOf[T any](items []T) []T { return append([]T{}, items...) }

// Title names what is watched.
func (s State) Title() string { return cmp.Or(s.Name, s.Target) }

// Line writes the state for a terminal, with what matters most first.
func (s State) Line() string {
	if !s.Up {
		gap := s.Gaps[len(s.Gaps)-1]
		return "no answer for " + units.Duration(s.End.Sub(gap.From).Round(time.Second)) + ": " + gap.Why
	}
	var parts []string
	if s.Recording {
		parts = append(parts, "RECORDING")
	} else if s.Captures > 0 {
		parts = append(parts, units.Plural(s.Captures, "capture"))
	}
	heap := Heap
	if _, known := s.Figures[Heap]; !known {
		heap = LiveHeap
	}
	for _, item := range []struct {
		label  string
		figure Figure
	}{
		{"p99", P99}, {"slowest", Latency}, {"CPU", CPU}, {"heap", heap}, {"goroutines", Goroutines}, {"pause", Pause},
		{"alloc", Allocation}, {"GC", Cycles}, {"scheduler", Scheduler}, {"threads", Threads},
	} {
		if amount, known := s.Figures[item.figure]; known {
			parts = append(parts, item.label+" "+item.figure.Format(amount))
		}
	}
	return strings.Join(parts, "  ")
}
