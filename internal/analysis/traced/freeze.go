package traced

import "time"

// A Freeze is a time for which the whole process did not run, though Go had not stopped the world.
type Freeze struct{ Start, Duration time.Duration }

// From Go 1.22 the tracer has a goroutine that wakes every 100 ms, however idle the program is.
const (
	heartbeatFunction = "runtime.traceStartReadCPU.func1"
	heartbeatPeriod   = 100 * time.Millisecond
)

const (
	shortestFreeze = 100 * time.Millisecond
	maxFreezes     = 10_000
)

// A heartbeat follows that goroutine. It is relied on only once it has been seen to keep time.
type heartbeat struct {
	last    time.Duration
	regular bool
}

func (h *heartbeat) beat(now time.Duration) {
	h.regular = h.regular || (h.last > 0 && now-h.last < heartbeatPeriod*3/2)
	h.last = now
}

// noteSilence judges a long time without events, before the event that ends it has changed any state.
// Either every goroutine was waiting, or something should have run.
func (a *analysis) noteSilence(from time.Duration) {
	s, procs := &a.scheduler, a.summary.Procs
	// A lone processor can be kept by code that cannot be preempted.
	if a.collector.paused() || (procs == 1 && s.started > 0) || len(a.summary.Freezes) == maxFreezes {
		return
	}
	missedBeat := a.heartbeat.regular && a.now-max(a.heartbeat.last+heartbeatPeriod, from) >= shortestFreeze
	if missedBeat || (a.machine.Ready > 0 && s.started < procs) {
		a.summary.Freezes = append(a.summary.Freezes, Freeze{from, a.now - from})
	}
}
