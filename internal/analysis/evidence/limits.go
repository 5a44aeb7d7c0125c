package evidence

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/format/host"
)

// MemoryLimit returns the bytes at which the kernel kills the process: its cgroup's limit, or else its pod's. It is 0 if none is known.
func (ev *Evidence) MemoryLimit() float64 {
	if ev.Host != nil && ev.Host.Limit != nil {
		return ev.Host.Limit.Bytes
	}
	return float64(ev.Manifest.Pod.MemoryLimit)
}

// Quota returns the process's CPU quota: its cgroup's, or else PodQuota.
func (ev *Evidence) Quota() *host.Quota {
	if ev.Host != nil && ev.Host.Quota != nil {
		return ev.Host.Quota
	}
	return ev.PodQuota()
}

// PodQuota returns the quota that the pod declares, which has no counters. It is nil if the cgroup itself was read.
func (ev *Evidence) PodQuota() *host.Quota {
	const period, slack = 100 * time.Millisecond, 1.25 // the kubelet's default; and what sampling and bursts may add
	limit := ev.Manifest.Pod.CPULimit
	if limit == 0 || (ev.Host != nil && ev.Host.SawCgroup) {
		return nil
	}
	if ev.CPU != nil && ev.CPU.Cores() > slack*limit {
		return nil // the limit is another container's, or the node does not enforce it
	}
	return &host.Quota{Allowed: time.Duration(limit * float64(period)), Period: period}
}

// ProcessorsHeld returns how many goroutines were running on average, by the clock. A throttled one still counts. It is 0 without a trace.
func (ev *Evidence) ProcessorsHeld() float64 {
	if ev.Trace == nil {
		return 0
	}
	return ev.Trace.Scheduler.Busy * float64(ev.Procs)
}

// SinceLastExit returns the time from the container's last exit to the window's end, and whether it has ever exited.
func (ev *Evidence) SinceLastExit() (time.Duration, bool) {
	exit := ev.Manifest.Pod.LastExit
	return max(ev.Manifest.End.Sub(exit.At), 0), !exit.At.IsZero()
}
