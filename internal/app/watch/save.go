package watch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/app/gate"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

const mostFindings = 5

// save diagnoses a capture and stores it. Each is done even if the other fails.
func (w *Watcher) save(ctx context.Context, incident Incident, c *capture.Capture) {
	var r *report.Report
	var tally gate.Tally
	if result, err := diagnosis.Run(ctx, c, w.options.Diagnosis); err != nil {
		incident.Error = err.Error()
		tally.FallShort(capture.EvidenceMissing, "it cannot be diagnosed: %v", err)
	} else {
		result.Keep(c)
		r, tally, incident.Findings = result.Report, gate.Of(c, result), heads(result.Report)
		if c.Incident.LatencyLimit() > 0 {
			incident.Slowest = slowest(result.Evidence)
		}
	}
	err := errNoEvidence
	if len(c.Parts) > 0 {
		err = w.store.add(&incident, c)
	}

	when, warning := incident.Time.Format(time.TimeOnly), ""
	w.mu.Lock()
	if w.tally.Add("the incident of "+when, tally); len(w.tally.Shortfalls) > mostShortfalls {
		w.tally.Shortfalls = w.tally.Shortfalls[:mostShortfalls]
	}
	if incident.Capture == "" {
		incident.Lost, warning = err.Error(), fmt.Sprintf("The capture of %s is lost: %v", when, err)
		w.lost, w.whyLost = w.lost+1, err
		w.unsaved = append(slices.Delete(w.unsaved, 0, max(len(w.unsaved)+1-w.options.Keep, 0)), incident)
	} else if w.captures++; err != nil {
		warning = err.Error()
	}
	w.mu.Unlock()
	w.warn("save", warning)
	if r != nil && incident.Capture != "" {
		r.Capture = w.store.path(incident.Capture)
	}
	w.options.Saved(incident, r)
}

func heads(r *report.Report) []Finding {
	heads := []Finding{}
	for _, f := range r.Findings {
		if f.Ignored || len(heads) == mostFindings {
			continue
		}
		head := Finding{ID: f.ID, Check: f.Check, Severity: string(f.Severity), Summary: f.Summary}
		if f.Culprit != nil {
			head.Role, head.Function, head.Position = f.Role, f.Culprit.Short(), f.Culprit.Position()
		}
		heads = append(heads, head)
	}
	return heads
}

var doing = [traced.Activities]string{
	traced.Running: "running", traced.Processor: "waiting for a processor", traced.Lock: "waiting on a lock",
	traced.Channel: "waiting on a channel", traced.Network: "waiting on a call", traced.Timer: "waiting on a timer",
	traced.Syscall: "in system calls", traced.Assist: "marking for the collector", traced.Sweep: "sweeping for the collector",
	traced.Pause: "with the world stopped",
}

// slowest tells the story of the slowest request, which no check need have a name for.
func slowest(ev *evidence.Evidence) string {
	trace := ev.Trace
	if trace == nil {
		return ""
	}
	all := slices.Concat(trace.Requests, trace.Unfinished.Where(func(r *traced.Request) bool { return r.Start > 0 }))
	if all = all.Where(func(r *traced.Request) bool { return !ev.Skips(r) }); len(all) == 0 {
		return ""
	}
	r := slices.MaxFunc(all, func(a, b traced.Request) int { return cmp.Compare(a.Latency, b.Latency) })
	most := traced.Activity(slices.Index(r.Time[:], slices.Max(r.Time[:])))
	took := units.Duration(r.Latency)
	if r.Start+r.Latency >= trace.Duration {
		took = "at least " + took
	}
	if frozen := trace.Frozen(&r); frozen > r.Latency/2 {
		return fmt.Sprintf("The slowest request took %s: %s with the whole process frozen.", took, units.Duration(frozen))
	}
	if r.Latency <= ev.Manifest.Incident.LatencyLimit() {
		return "" // the trigger fired on a freeze that caught none in flight
	}
	text := fmt.Sprintf("The slowest request took %s: %s %s", took, units.Duration(r.Time[most]), doing[most])

	var cause *traced.Cause
	lost := map[*traced.Cause]time.Duration{}
	for _, span := range r.Spans {
		if lost[span.Cause] += span.Duration; span.Cause.Activity == most && (cause == nil || lost[span.Cause] > lost[cause]) {
			cause = span.Cause
		}
	}
	if cause != nil && len(cause.Place()) > 0 {
		text += " in " + place(cause.Place())
	}
	if cause != nil && len(cause.By) > 0 {
		text += ", because of " + place(cause.By)
	}
	return text + "."
}

func place(s stack.Stack) string {
	frame := s.Culprit()
	return frame.Short() + " (" + frame.Position() + ")"
}
