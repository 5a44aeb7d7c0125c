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
	Problems []string `json:"problems"` // the IDs of those in them
	Outages  int      `json:"outages"`
	Restarts int      `json:"restarts"`
}

// A TriggerState says how a trigger stands.
type TriggerState struct {
	Trigger string  `json:"trigger"`
	Figure  Figure  `json:"figure"`
	Limit   float64 `json:"limit"`
	Over    bool    `json:"over"`
	Firings int     `json:"firings"` // times that it went over
}

// State returns the watch as it stands.
func (w *Watcher) State() State {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := State{
		Schema: 1, Name: w.subject.name, Target: w.options.Target.String(), Source: w.subject.source.name(),
		Start: w.began, End: time.Now(), Up: !w.down(), Recording: w.recording != nil,
		Figures: map[Figure]float64{}, Triggers: []TriggerState{},
		Incidents: listOf(w.incidents), Gaps: listOf(w.gaps), Problems: listOf(w.problems),
		Growth:   listOf(slices.Concat(w.heap.growing(), w.goroutines.growing())),
		Warnings: listOf(slices.Sorted(maps.Values(w.warnings))),
		Captures: w.captures, Outages: w.outages, Restarts: w.restarts,
	}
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
		s.Triggers = append(s.Triggers, TriggerState{a.text, a.Figure, a.Limit, a.over && known, a.firings})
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
