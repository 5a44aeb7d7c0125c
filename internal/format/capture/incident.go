package capture

import "time"

// An Incident is why watch saved a capture.
type Incident struct {
	Triggers    []Trigger `json:"triggers,omitempty"`     // those that fired
	SkipHandler string    `json:"skip_handler,omitempty"` // a regular expression
}

// A Trigger is a limit that the user set.
type Trigger struct {
	Text   string  `json:"trigger"` // as in latency>300ms
	Figure string  `json:"figure"`
	Limit  float64 `json:"limit"` // in seconds, bytes, cores or a count
}

// The figures that can have a trigger.
const (
	OnLatency    = "latency"
	OnP99        = "p99"
	OnPause      = "pause"
	OnScheduler  = "scheduler"
	OnGoroutines = "goroutines"
	OnThreads    = "threads"
	OnHeap       = "heap"
	OnAllocation = "allocation"
	OnCPU        = "cpu"
)

// OfRequests reports whether a figure is a latency of requests.
func OfRequests(figure string) bool { return figure == OnLatency || figure == OnP99 }

// LatencyLimit returns the lowest limit on requests that was passed, or 0.
func (i Incident) LatencyLimit() (lowest time.Duration) {
	for _, t := range i.Triggers {
		if limit := t.Duration(); OfRequests(t.Figure) && limit > 0 && (lowest == 0 || limit < lowest) {
			lowest = limit
		}
	}
	return lowest
}

// Duration returns the limit of a trigger on a time.
func (t Trigger) Duration() time.Duration { return time.Duration(t.Limit * float64(time.Second)) }
