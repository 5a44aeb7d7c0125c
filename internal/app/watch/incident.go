package watch

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// An Incident is one moment at which triggers fired, and what its capture says.
type Incident struct {
	Time     time.Time `json:"time"`
	Triggers []Firing  `json:"triggers"`
	Capture  string    `json:"capture"` // the file's name, in the watch's folder; empty if it could not be saved
	Bytes    int64     `json:"bytes"`
	Findings []Finding `json:"findings"`          // in rank order
	Slowest  string    `json:"slowest,omitempty"` // where the slowest request's time went
	Error    string    `json:"error,omitempty"`   // why it could not be diagnosed
	Lost     string    `json:"lost,omitempty"`    // why it could not be saved
}

// A Firing is a trigger's part in an incident.
type Firing struct {
	Trigger string  `json:"trigger"`
	Figure  Figure  `json:"figure"`
	Peak    float64 `json:"peak"` // in seconds, bytes, cores or a count
	Handler string  `json:"handler,omitempty"`
}

// A Finding is the head of one of a report's findings.
type Finding struct {
	ID       string `json:"id"`
	Check    string `json:"check"`
	Severity string `json:"severity"`
	Summary  string `json:"summary"`
	Role     string `json:"role,omitempty"`     // what the culprit does, such as "held by"
	Function string `json:"function,omitempty"` // the culprit
	Position string `json:"position,omitempty"`
}

func (f Firing) String() string {
	text := f.Trigger + " at " + f.Figure.Format(f.Peak)
	if f.Handler != "" {
		text += " in " + stack.Frame{Function: f.Handler}.Short()
	}
	return text
}

// Fired says which triggers fired, and how far past their limits.
func (i Incident) Fired() string {
	var all []string
	for _, f := range i.Triggers {
		all = append(all, f.String())
	}
	return strings.Join(all, ", ")
}

// A recording is an incident that is under way.
type recording struct {
	Incident
	began  time.Time
	alarms []*alarm // one for each of Triggers
	ring   *ring    // nil if no trace was being streamed
}

const (
	// aftermath bounds the recording after a trigger that is not on requests: a large heap may stay large for good.
	aftermath = 5 * time.Second
	// settle is the quiet that ends a recording.
	settle = 1500 * time.Millisecond
)

func (w *Watcher) beginRecording(v value) *recording {
	w.recording = &recording{Incident: Incident{Time: v.at, Findings: []Finding{}}, began: time.Now(), ring: w.ring}
	return w.recording
}

func (r *recording) firing(a *alarm) *Firing {
	if i := slices.Index(r.alarms, a); i >= 0 {
		return &r.Triggers[i]
	}
	return nil
}

func (r *recording) note(a *alarm, v value) {
	if r.firing(a) == nil {
		r.alarms, r.Triggers = append(r.alarms, a), append(r.Triggers, Firing{Trigger: a.text, Figure: a.Figure})
	}
	if f := r.firing(a); v.amount > f.Peak {
		f.Peak, f.Handler = v.amount, v.detail
	}
}

func (r *recording) involves(figures ...Figure) bool {
	return slices.ContainsFunc(r.Triggers, func(f Firing) bool { return slices.Contains(figures, f.Figure) })
}

// stalled reports whether requests were still slow at the last look.
func (r *recording) stalled() bool {
	return slices.ContainsFunc(r.alarms, func(a *alarm) bool { return a.over && a.onRequests() })
}

// complete reports whether there is nothing more to wait for. The caller holds the lock.
func (w *Watcher) complete(r *recording) bool {
	if r.ring == nil {
		r.ring = w.ring // it fired before the trace's first generation had come
	}
	if r.ring != nil && (r.ring != w.ring || r.ring.full) {
		return true
	}
	elapsed := time.Since(r.began)
	if r.stalled() {
		return elapsed > w.options.MaxStall
	}
	for _, a := range r.alarms {
		unsettled := a.over || time.Since(a.lastOver) < settle || (r.ring != nil && r.ring.end().Before(a.lastOver))
		if unsettled && (elapsed < aftermath || (a.onRequests() && elapsed < w.options.MaxStall)) {
			return false
		}
	}
	return true
}

// record follows an incident to its end, and saves it.
func (w *Watcher) record(ctx context.Context, r *recording) {
	w.options.Tell(locked(w, func() string { return r.Fired() }) + ": recording")
	// After Ctrl-C the evidence is still fetched, for a moment.
	usable, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { w.options.Target.Grace(); abandon() })()

	g := w.beginGathering(ctx, usable, r)
	defer g.capture.Close()
	for !locked(w, func() bool { return w.complete(r) }) && sleep(ctx, 100*time.Millisecond) {
	}
	w.mu.Lock()
	g.cut(r, ctx.Err() != nil)
	w.recording, w.quietUntil = nil, time.Now().Add(w.options.Cooldown)
	w.mu.Unlock()
	g.finish(usable)
	if w.options.Describe != nil {
		w.options.Describe(ctx, g.capture)
	}
	w.save(context.WithoutCancel(ctx), r.Incident, g.capture)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
