package traced

import (
	"go/version"
	"time"
)

// A Silence is a long time in which the trace has no event, outside any stop of
// the world. Either every goroutine was waiting, or the process did not run.
type Silence struct {
	Start, Duration time.Duration
	Frozen          bool // the runtime itself had something to do
}

const (
	shortestSilence = 100 * time.Millisecond
	// From Go 1.22 the tracer's own goroutine runs once a second.
	longestSilence = 1500 * time.Millisecond
	maxSilences    = 10_000
)

// noteSilence is called before the event that ends one has changed any state.
func (a *analysis) noteSilence(from int64) {
	if a.collector.paused || len(a.summary.Silences) == maxSilences {
		return
	}
	s := Silence{Start: time.Duration(from), Duration: time.Duration(a.now - from)}
	couldRun := a.scheduler.ready > 0 && a.scheduler.busy < a.summary.Procs
	s.Frozen = couldRun || (s.Duration > longestSilence && version.Compare("go"+a.source.Format(), "go1.22") >= 0)
	a.summary.Silences = append(a.summary.Silences, s)
}
