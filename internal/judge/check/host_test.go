package check

import (
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/format/host"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var windowStart = time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC)

// counter spreads values over ten seconds.
func counter(values ...float64) (s host.Series) {
	for i, v := range values {
		s = append(s, host.Point{Time: windowStart.Add(10 * time.Second * time.Duration(i) / time.Duration(len(values)-1)), Value: v})
	}
	return s
}

func TestWhatMakesTheHostAProblem(t *testing.T) {
	// In each second, the request at 500 ms takes 60 ms longer.
	stalls := func(at time.Duration) func(*evidence.Evidence) {
		return func(ev *evidence.Evidence) {
			ev.Host.Quota = &host.Quota{Allowed: 200 * time.Millisecond, Period: 100 * time.Millisecond}
			for second := range time.Duration(10) {
				from := windowStart.Add(second*time.Second + at)
				ev.Host.Stalls = append(ev.Host.Stalls, evidence.Stall{From: from, To: from.Add(60 * time.Millisecond)})
			}
		}
	}
	fill := func(h *evidence.Host) { h.MachineBusy, h.CPU = counter(0, 20), counter(0, 5) }
	for name, c := range map[string]struct {
		change         func(*evidence.Evidence)
		problem, notes string
	}{
		"a quiet machine":                    {func(*evidence.Evidence) {}, "", ""},
		"stalls in the slow requests":        {stalls(502 * time.Millisecond), "cpu-throttling", ""},
		"the same stalls at other times":     {stalls(100 * time.Millisecond), "", "not why requests are slow"},
		"GOMAXPROCS above the quota":         {func(ev *evidence.Evidence) { stalls(0)(ev); ev.Host.Stalls, ev.Procs = nil, 16 }, "", "GOMAXPROCS is above"},
		"stolen time":                        {func(ev *evidence.Evidence) { ev.Host.Stolen = counter(0, 4) }, "", "hypervisor"},
		"a machine that others fill":         {func(ev *evidence.Evidence) { fill(ev.Host) }, "", "Other processes"},
		"dropped datagrams":                  {func(ev *evidence.Evidence) { ev.Host.UDPDrops = counter(0, 200) }, "overload", ""},
		"the same on a full machine":         {func(ev *evidence.Evidence) { fill(ev.Host); ev.Host.UDPDrops = counter(0, 200) }, "", "drops datagrams"},
		"another process's listen overflows": {func(ev *evidence.Evidence) { ev.Host.ListenOverflows = counter(0, 500) }, "", ""},
		"descriptors at their limit":         {func(ev *evidence.Evidence) { ev.Host.Descriptors = counter(990, 1000) }, "descriptor-limit", ""},
		"a pool that fills and levels off":   {func(ev *evidence.Evidence) { ev.Host.Descriptors = counter(10, 90, 200, 300, 400, 410, 410, 410) }, "", ""},
		"a cgroup that others fill": {func(ev *evidence.Evidence) {
			ev.Host.Limit = &host.MemoryLimit{Bytes: 1 << 30, Used: counter(1<<30, 1<<30), Kills: counter(0, 1)}
		}, "", "memory limit"},
	} {
		ev := served(idle, func(i int) time.Duration {
			return map[bool]time.Duration{true: 60 * time.Millisecond}[i%100 == 50]
		})
		ev.Trace.Start = windowStart
		ev.Host = &evidence.Host{File: &host.File{Start: windowStart, End: windowStart.Add(10 * time.Second), MachineTotal: counter(0, 20), DescriptorLimit: 1000}}
		c.change(ev)
		var notes string
		for _, f := range Run(ev, defaults).Findings {
			if f.Level == policy.Note || f.Level == policy.Detail && f.account == nil {
				notes += f.Summary
			}
		}
		if got := problems(ev); got != c.problem || !strings.Contains(notes, c.notes) || c.notes == "" && notes != "" {
			t.Errorf("%s: got the problem %q and the notes %q", name, got, notes)
		}
	}
}
