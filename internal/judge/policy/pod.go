package policy

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// This file grades what Kubernetes says of a container, where its cgroup's counters were not read.

// PodQuota grades a CPU limit of so many cores. A mean of 85% leaves no period room for a burst, and the profile
// leaves out some of what the quota counts. Below that, goroutines that ran for longer than it allows may have been stopped in it.
func PodQuota(ev *evidence.Evidence, cores float64) Grade {
	if ev.CPU == nil || ev.CPU.Count < FewestSamples {
		return Grade{}
	}
	used, held := ev.CPU.Cores()/cores, ev.ProcessorsHeld()
	if used >= 0.85 {
		return grade(Limit, used, true, true).AtLeast(Decisive) // all other costs are multiplied by it
	}
	return grade(Time, Ratio(held-cores, held)/2, false, held > cores)
}

// Headroom is the share of a container's memory limit that GOMEMLIMIT should leave to what the runtime does not count.
const Headroom = 0.1

// HeapGoal grades the size that the collector lets the heap reach, beside the container's limit.
func HeapGoal(goal, limit float64) Grade {
	return grade(Limit, Ratio(goal, limit)/4, false, limit > 0 && goal > (1-Headroom)*limit)
}

// Exited grades a container's exit of some time ago. Within the hour, its cause is most likely still there.
// It is a symptom, since what the window shows may be that cause. After a day it says little of today's service.
func Exited(exit capture.Exit, ago time.Duration) Grade {
	// A stop that was asked for ends with 0 or SIGTERM's status, and a node's restart with 255.
	failed := exit.OOMKilled || (exit.Status != 0 && exit.Status != 143 && exit.Status != 255)
	switch {
	case failed && ago < time.Hour:
		return Grade{Symptom, Cost{Limit, 1}}
	case ago < time.Hour, failed && ago < 24*time.Hour:
		return Grade{Note, Cost{Limit, 0.25}}
	}
	return Grade{Detail, Cost{Limit, 0}}
}
