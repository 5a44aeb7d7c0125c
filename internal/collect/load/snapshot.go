package load

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// A Snapshot is a run's figures so far.
type Snapshot struct {
	Phase             Phase
	Elapsed, Duration time.Duration // of the window; Duration is 0 if only a count ends it
	Requests, Errors  int64
	Waiting           int64 // sent and not yet answered
	P50, P99          time.Duration
}

// String returns the live line.
func (s Snapshot) String() string {
	line := string(s.Phase)
	if s.Phase == Measuring {
		line = fmt.Sprintf("%.0f s", s.Elapsed.Seconds())
		if s.Duration > 0 {
			line += " of " + units.Duration(s.Duration)
		}
	}
	if s.Requests > 0 && s.Elapsed > 0 {
		line += fmt.Sprintf("   %s   %s/s   p50 %s   p99 %s   %s", units.Plural(s.Requests, "request"),
			units.Number(float64(s.Requests)/s.Elapsed.Seconds()), units.Duration(s.P50), units.Duration(s.P99), units.Plural(s.Errors, "error"))
	}
	if s.Waiting > 0 {
		line += "   " + units.Count(s.Waiting) + " waiting"
	}
	return line
}
