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
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

const mostFindings = 5

// save diagnoses a capture and stores it. One that cannot be diagnosed is stored all the same.
func (w *Watcher) save(ctx context.Context, incident Incident, c *capture.Capture) error {
	result, err := diagnosis.Run(ctx, c, w.options.Diagnosis)
	if len(c.Parts) == 0 {
		return err
	}
	var r *report.Report
	if err != nil {
		incident.Error = err.Error()
	} else {
		result.Keep(c)
		r, incident.Findings = result.Report, heads(result.Report)
		if c.Incident.LatencyLimit() > 0 {
			incident.Slowest = slowest(result.Evidence)
		}
	}
	err = w.store.add(&incident, c)
	if incident.Capture == "" {
		return err
	}
	if err != nil {
		w.options.Tell(err.Error())
	}
	w.mu.Lock()
	w.incidents = w.store.incidents()
	w.captures++
	if r != nil {
		r.Capture = w.store.path(incident.Capture)
		for _, problem := range r.Problems() {
			if !slices.Contains(w.problems, problem.ID) {
				w.problems = append(w.problems, problem.ID)
			}
		}
	}
	w.mu.Unlock()
	w.options.Saved(incident, r)
	return nil
}

func heads(r *report.Report) []Finding {
	heads := []Finding{}
	for _, f := range r.Findings {
		if f.Ignored || len(heads) == mostFindings {
			continue
		}
		head := Finding{ID: f.ID, Check: f.Check, Severity: string(f.Severity), Summary: f.Summary}
		if f.Culprit != nil {
			head.Function, head.Position = f.Culprit.Short(), f.Culprit.Position()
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
