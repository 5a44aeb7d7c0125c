package watch

import (
	"errors"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A Gap is a time for which the target did not answer, or a restart between two polls.
type Gap struct {
	From      time.Time `json:"from"`
	To        time.Time `json:"to,omitzero"` // zero while it lasts
	Why       string    `json:"why"`
	Restarted bool      `json:"restarted,omitempty"`
}

const mostGaps = 200

func (w *Watcher) down() bool { return len(w.gaps) > 0 && w.gaps[len(w.gaps)-1].To.IsZero() }

func (w *Watcher) addGap(gap Gap) {
	w.gaps = append(slices.Delete(w.gaps, 0, max(len(w.gaps)+1-mostGaps, 0)), gap)
}

func (w *Watcher) beginGap(since time.Time, cause error) {
	why := cause.Error()
	if failure, ok := errors.AsType[*collect.Failure](cause); ok {
		why = failure.Cause
	}
	w.mu.Lock()
	begins := !w.down()
	if begins {
		w.addGap(Gap{From: since, Why: why})
		w.outages++
	}
	w.mu.Unlock()
	if begins {
		w.options.Tell("Lost the target, and will keep trying: " + why)
	}
}

func (w *Watcher) endGap() {
	w.mu.Lock()
	if !w.down() {
		w.mu.Unlock()
		return
	}
	gap := &w.gaps[len(w.gaps)-1]
	gap.To = time.Now()
	length := gap.To.Sub(gap.From)
	w.mu.Unlock()
	w.options.Tell("The target is back after " + units.Duration(length))
}

// noteRestart marks the gap in which the target restarted, and forgets what was true only of the old process.
func (w *Watcher) noteRestart() {
	w.mu.Lock()
	now, last := time.Now(), len(w.gaps)-1
	if w.down() || (last >= 0 && !w.gaps[last].Restarted && now.Sub(w.gaps[last].To) < heapEvery) {
		w.gaps[last].Restarted = true
	} else {
		w.addGap(Gap{From: now, To: now, Why: "the target restarted", Restarted: true})
	}
	w.restarts++
	w.readings, w.heap, w.goroutines = nil, newGrowth(capture.Heap), newGrowth(capture.Goroutine)
	for _, a := range w.alarms {
		a.over, a.saved, a.climbing = false, 0, false
	}
	w.mu.Unlock()
	w.options.Tell("The target has restarted")
}
