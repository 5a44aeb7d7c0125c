package watch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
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

// slowest says where the slowest request's time went, which no check need have a name for.
func slowest(ev *evidence.Evidence) string {
	if !ev.Serves() {
		return ""
	}
	r := ev.Requests.Served.All[len(ev.Requests.Served.All)-1]
	took := units.Duration(r.Latency)
	if r.Unfinished {
		took = "at least " + took
	}
	var frozen time.Duration
	for _, f := range ev.Trace.Freezes {
		frozen += max(min(f.Start+f.Duration, r.End())-max(f.Start, r.Start), 0)
	}
	if frozen > r.Latency/2 {
		return fmt.Sprintf("The slowest request took %s: %s with the whole process frozen.", took, units.Duration(frozen))
	}
	if r.Latency <= ev.Manifest.Incident.LatencyLimit() {
		return "" // the trigger fired on a freeze that caught none in flight
	}
	cause := new(critpath.Folder).Largest(r.Path, r.Start, r.End())
	text := fmt.Sprintf("The slowest request took %s: %s %s", took, units.Duration(r.Path.Breakdown()[cause.Activity]), report.Activities[cause.Activity].Label)
	if len(cause.Site) > 0 {
		text += " in " + place(cause.Site)
	}
	if len(cause.By) > 0 {
		text += ", because of " + place(cause.By)
	}
	return text + "."
}

func place(s stack.Stack) string {
	frame := s.Culprit()
	return frame.Short() + " (" + frame.Position() + ")"
}
