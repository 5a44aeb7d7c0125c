package traced

import "time"

// A Freeze is a time for which the whole process did not run, though Go had not stopped the world.
type Freeze struct{ Start, Duration time.Duration }

// Frozen returns how much of a request was in freezes.
func (s *Summary) Frozen(r *Request) (frozen time.Duration) {
	for _, f := range s.Freezes {
		frozen += max(min(f.Start+f.Duration, r.Start+r.Latency)-max(f.Start, r.Start), 0)
	}
	return frozen
}

// From Go 1.22 the tracer has a goroutine that wakes every 100 ms, however idle the program is.
const (
	heartbeatFunction = "runtime.traceStartReadCPU.func1"
	heartbeatPeriod   = int64(100 * time.Millisecond)
)

const (
	shortestFreeze = int64(100 * time.Millisecond)
	maxFreezes     = 10_000
)

// A heartbeat follows that goroutine. It is relied on only once it has been seen to keep time.
type heartbeat struct {
	last    int64
	regular bool
}

func (h *heartbeat) beat(now int64) {
	h.regular = h.regular || (h.last > 0 && now-h.last < heartbeatPeriod*3/2)
	h.last = now
}

// noteSilence judges a long time without events, before the event that ends it has changed any state.
// Either every goroutine was waiting, or something should have run.
func (a *analysis) noteSilence(from int64) {
	s, procs := &a.scheduler, a.summary.Procs
	// A lone processor can be kept by code that cannot be preempted.
	if a.collector.paused || (procs == 1 && s.busy > 0) || len(a.summary.Freezes) == maxFreezes {
		return
	}
	missedBeat := a.heartbeat.regular && a.now-max(a.heartbeat.last+heartbeatPeriod, from) >= shortestFreeze
	if missedBeat || (s.ready > 0 && s.busy < procs) {
		a.summary.Freezes = append(a.summary.Freezes, Freeze{time.Duration(from), time.Duration(a.now - from)})
	}
}
