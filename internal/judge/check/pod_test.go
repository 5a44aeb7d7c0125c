package check

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/host"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

func TestWhatAPodSaysIsEvidence(t *testing.T) {
	type change = func(*evidence.Evidence)
	uses := func(cores, held float64) change {
		return func(ev *evidence.Evidence) {
			used := time.Duration(cores * float64(window))
			ev.CPU = &evidence.CPU{Total: used, Used: used, Span: window, Count: int(used / evidence.SamplePeriod)}
			ev.Trace.Scheduler.Busy = held / float64(ev.Procs)
		}
	}
	collects := func(live, goal int64, cpu time.Duration) change {
		return func(ev *evidence.Evidence) {
			ev.GC = &evidence.GC{Count: 5, Span: window, InWindow: true, Procs: ev.Procs, CPU: cpu}
			for i := range time.Duration(5) {
				ev.GC.Cycles = append(ev.GC.Cycles, traced.Cycle{Start: i * time.Second, Mark: ms, Live: live << 20, Goal: goal << 20})
			}
		}
	}
	killed := func(ago time.Duration) change {
		return func(ev *evidence.Evidence) {
			ev.Manifest.Pod.Restarts, ev.Manifest.Pod.LastExit = 3, capture.Exit{At: ev.Manifest.End.Add(-ago), Status: 137, OOMKilled: true}
		}
	}
	exited := func(status int) change {
		return func(ev *evidence.Evidence) {
			ev.Manifest.Pod.LastExit = capture.Exit{At: windowStart.Add(-time.Minute), Status: status}
		}
	}
	cgroupRead := func(ev *evidence.Evidence) {
		ev.Host = &evidence.Host{File: &host.File{Start: windowStart, End: ev.Manifest.End, SawCgroup: true}}
	}
	for name, c := range map[string]struct {
		changes       []change
		problem, says string // says is of the only finding about the pod
	}{
		"well within its limits":       {[]change{uses(0.2, 0.25), collects(50, 100, 0)}, "", ""},
		"at its CPU limit":             {[]change{uses(0.48, 1.2)}, "cpu-throttling", "0.48 CPUs on average, of a limit of 0.5"},
		"stopped in its bursts":        {[]change{uses(0.3, 0.7)}, "", "may stop the process"},
		"far over a limit not its own": {[]change{uses(1, 1)}, "", ""},
		"the cgroup knows better":      {[]change{uses(0.48, 0.5), cgroupRead}, "", ""},
		"the node's GOMAXPROCS":        {[]change{func(ev *evidence.Evidence) { ev.Procs = 64 }}, "", "Set GOMAXPROCS=1"},
		"a goal over its memory limit": {[]change{collects(140, 280, 0)}, "", "Set GOMEMLIMIT=230MiB"},
		"and killed just now":          {[]change{collects(140, 280, 0), killed(5 * time.Minute)}, "gc-tuning", "has had 3 restarts"},
		"and killed last week":         {[]change{collects(140, 280, 0), killed(170 * time.Hour)}, "", "killed for want of memory"},
		"killed with a small heap":     {[]change{collects(20, 40, 0), killed(time.Minute)}, "crash", "under a limit of "},
		"the same last week":           {[]change{collects(20, 40, 0), killed(170 * time.Hour)}, "", ""},
		"a panic":                      {[]change{exited(2)}, "crash", "kubectl logs --previous"},
		"a node's restart":             {[]change{exited(255)}, "", "status 255"},
		"no room for any goal":         {[]change{collects(200, 400, 0)}, "", "Raise the pod's limit"},
		"room to buy fewer cycles":     {[]change{collects(60, 120, 3*time.Second/2)}, "", "GOGC=400, with GOMEMLIMIT=230MiB"},
	} {
		ev := served(idle, always(0))
		ev.Manifest = capture.Manifest{Start: windowStart, End: windowStart.Add(window), Pod: capture.Pod{Name: "shop-0", CPULimit: 0.5, MemoryLimit: 256 << 20}}
		for _, change := range c.changes {
			change(ev)
		}
		var said []string
		for _, f := range Run(ev, defaults).Findings {
			if f.Level > policy.Detail && f.account == nil {
				said = append(said, fmt.Sprint(f.Summary, f.Evidence, f.Fix))
			}
		}
		if got := problems(ev); got != c.problem || len(said) != min(len(c.says), 1) || !strings.Contains(fmt.Sprint(said), c.says) {
			t.Errorf("%s: got the problem %q, and %q", name, got, said)
		}
	}
}
