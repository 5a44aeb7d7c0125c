package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// This file words what Kubernetes says of a container, for the checks that it is evidence of.

var needPodQuota = &Need{
	What: "a pod's CPU limit",
	Met:  func(ev *evidence.Evidence) bool { return ev.PodQuota() != nil },
}

var needLastExit = &Need{
	What: "a pod's last exit",
	Met:  func(ev *evidence.Evidence) bool { _, exited := ev.SinceLastExit(); return exited },
}

// podQuota sets the CPU that was used against the pod's limit.
func (p *Pass) podQuota() (f Finding) {
	q := p.PodQuota()
	if q == nil {
		return f
	}
	if f.Grade = policy.PodQuota(p.Evidence, q.Cores()); f.Level == policy.Nothing {
		return f
	}
	if f.Summary = "The pod's CPU limit may stop the process in its bursts"; f.IsProblem() {
		f.Summary = "The process uses all of its pod's CPU limit"
	}
	f.shows(fmt.Sprintf("It used %.2f CPUs on average, of a limit of %.3g.", p.CPU.Cores(), q.Cores()))
	if held := p.ProcessorsHeld(); held > q.Cores() {
		f.shows(fmt.Sprintf("By the clock its goroutines ran on %s processors, so for part of that time they were stopped.", units.Number(held)))
	}
	p.adviseOnQuota(&f)
	return f
}

// heapGoal finds a collector that lets the heap grow to the pod's limit. Where the cgroup was read, its own use says more.
func (p *Pass) heapGoal() (f Finding) {
	if p.GC == nil || (p.Host != nil && p.Host.Limit != nil) {
		return f
	}
	var goal float64
	for _, cycle := range p.GC.Cycles {
		goal = max(goal, float64(cycle.Goal))
	}
	if f.Grade = policy.HeapGoal(goal, p.MemoryLimit()); f.Level == policy.Nothing {
		return f
	}
	f.Summary, f.Fix = "The collector lets the heap grow to the pod's memory limit", "Set "+p.memoryLimitSetting()+"."
	if !policy.Most(p.usableMemory()-p.GC.Live(), p.GC.Live()) {
		f.Fix = fmt.Sprintf("Raise the pod's limit to well over %s, or shrink the live heap. Then set GOMEMLIMIT a tenth under that limit.", units.Bytes(2*p.GC.Live()))
	}
	f.shows(fmt.Sprintf("Its goal reached %s for a live heap of %s, and the limit is %s.", units.Bytes(goal), units.Bytes(p.GC.Live()), units.Bytes(p.MemoryLimit())))
	if ago, exited := p.SinceLastExit(); exited && p.Manifest.Pod.LastExit.OOMKilled {
		f.Grade = policy.Worst(f.Grade, policy.Exited(p.Manifest.Pod.LastExit, ago))
		f.shows(p.exitSentence(ago))
	}
	return f
}

// lastExit says why the container last ended, unless the collector's goal does.
func (p *Pass) lastExit() (f Finding) {
	pod := p.Manifest.Pod
	if pod.LastExit.OOMKilled && p.heapGoal().Level != policy.Nothing {
		return f
	}
	ago, _ := p.SinceLastExit()
	f = Finding{
		Summary: "The container has ended and been started again", Grade: policy.Exited(pod.LastExit, ago),
		Fix: fmt.Sprintf("Read its last words: kubectl logs --previous -n %s %s -c %s | lagwhy analyze -", pod.Namespace, pod.Name, pod.Container),
	}
	if pod.LastExit.OOMKilled {
		f.Summary, f.Fix = "The container was killed for want of memory", "Raise its limit, or catch what takes the memory with lagwhy watch and a trigger on the heap."
		if p.MemoryLimit() > 0 {
			f.Summary = "The container was killed for want of memory, under a limit of " + units.Bytes(p.MemoryLimit())
		}
	}
	f.shows(p.exitSentence(ago))
	return f
}

// usableMemory returns the most that the runtime should take under the container's limit, or 0 if none is known.
func (p *Pass) usableMemory() float64 { return (1 - policy.Headroom) * p.MemoryLimit() }

func (p *Pass) memoryLimitSetting() string {
	return fmt.Sprintf("GOMEMLIMIT=%dMiB, a tenth under the container's limit", int64(p.usableMemory())>>20)
}

func (p *Pass) exitSentence(ago time.Duration) string {
	pod := p.Manifest.Pod
	how, when := fmt.Sprintf("exited with status %d", pod.LastExit.Status), units.Duration(ago.Round(time.Second))+" before the window ended"
	if pod.LastExit.OOMKilled {
		how = "was killed for want of memory"
	}
	if !pod.LastExit.At.Before(p.Manifest.Start.Truncate(time.Second)) { // Kubernetes keeps whole seconds
		when = "during the window"
	}
	return fmt.Sprintf("The container %s %s, and has had %s.", how, when, units.Plural(pod.Restarts, "restart"))
}
