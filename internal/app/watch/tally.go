package watch

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/gate"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// mostShortfalls bounds what a long watch keeps of its incidents' shortfalls.
const mostShortfalls = 100

// Tally returns what the watch gives a gate to go by: its incidents, and the times at which it could have missed one.
func (w *Watcher) Tally() gate.Tally {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := gate.Tally{Problems: slices.Clone(w.tally.Problems)}
	switch {
	case w.restarts > 0:
		t.FallShort(capture.TargetEnded, "the target restarted %s: see its log for a crash or a kill", units.Plural(w.restarts, "time"))
	case w.down():
		gap := w.gaps[len(w.gaps)-1]
		t.FallShort(capture.TargetEnded, "the target stopped answering at %s: %s", gap.From.Format(time.TimeOnly), gap.Why)
	case w.outages > 0:
		t.FallShort(capture.EvidenceMissing, "the target stopped answering %s", units.Plural(w.outages, "time"))
	}
	for _, a := range w.alarms {
		if a.onRequests() && w.untraced != nil {
			t.FallShort(capture.EvidenceMissing, "%s could not fire while there was no trace: %v", a, w.untraced)
		} else if len(w.series[a.witness()].recent) == 0 {
			t.FallShort(capture.EvidenceMissing, "%s could not fire, since its figure was never measured: see the watch's warnings, or watch for longer", a)
		}
	}
	t.Shortfalls = append(t.Shortfalls, w.tally.Shortfalls...)
	return t
}

// Lost returns an error if any incident's capture could not be saved.
func (w *Watcher) Lost() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lost == 0 {
		return nil
	}
	return fmt.Errorf("%s could not be saved: %w", units.Plural(w.lost, "capture"), w.whyLost)
}

var errNoEvidence = errors.New("the target gave no evidence")
