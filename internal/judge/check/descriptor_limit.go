package check

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/host"
)

var descriptorLimit = &Check{
	Name: "descriptor-limit",
	Doc: Doc{
		Title: "Open files nearing their limit",
		LooksFor: `Files and sockets that fill the process's table of descriptors. At the limit every accept, dial and open
			fails with "too many open files", and net/http waits up to a second before it accepts again.`,
		Measures: `Open descriptors through the window, against the soft limit. It is a problem at 90% of the limit, or when
			they gain 100 without slowing down and would reach it within an hour. Slower growth, and 70% of the limit, are notes.
			The load's own connections do not count as growth.`,
		Fixes: []string{
			"Close every file, response body and set of rows, on the error paths too.",
			"Set IdleTimeout on servers, and share one http.Transport.",
			"If they are all needed, raise the hard limit (LimitNOFILE, ulimit -Hn). Go raises the soft one to it at start-up.",
		},
	},
	Needs: []*Need{needHost},
	Run:   findDescriptorShortage,
}

func findDescriptorShortage(ev *evidence.Evidence) ([]Finding, string) {
	const smallestGrowth = 100
	open, limit := ev.Host.Descriptors, ev.Host.DescriptorLimit
	if len(open) == 0 || limit == 0 {
		return nil, ""
	}
	ruledOut := fmt.Sprintf("%s of %s open", count(open.Peak()), count(limit))
	kind, used, growth := commonestKind(ev.Host.DescriptorKinds), open.Peak()/limit, steadyGrowth(open)
	if kind == "socket" && ev.Load != nil {
		growth -= float64(ev.Load.Connections)
	}
	f := Finding{Fix: "Find what is opened and not closed, on the error paths too. If all are needed, raise the hard limit (LimitNOFILE, ulimit -Hn)."}
	switch {
	case used >= 0.9 || (used >= 0.7 && growth < smallestGrowth):
		f.Summary, f.Problem, f.Cost = "The process is running out of file descriptors", used >= 0.9, Cost{Limit, used}
		if !f.Problem {
			f.Cost.Share /= 4
		}
	case growth >= smallestGrowth:
		f.Summary, f.Cost = "Open descriptors keep growing", Cost{Growth, 0.5 + used/2}
	default:
		return nil, ruledOut
	}
	f.shows(fmt.Sprintf("Up to %s were open, of a limit of %s: %s.", count(open.Peak()), count(limit), series(open, func(p host.Point) string { return count(p.Value) })))
	if growth >= smallestGrowth && used < 0.9 {
		left := timeToReach(limit, open)
		f.Problem = left < time.Hour
		f.shows(fmt.Sprintf("At %s a second, the limit would be reached in about %s.", units.Number(open.Rate()), units.Duration(left)))
	}
	if kind != "" && kind != "other" {
		f.shows(fmt.Sprintf("About %s of them are %ss.", count(ev.Host.DescriptorKinds[kind]), kind))
	}
	if opener := busiestOpener(ev, kind); opener != nil {
		f.blames("most opened by", opener)
	}
	return []Finding{f}, ruledOut
}

func commonestKind(kinds map[string]float64) (commonest string) {
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		if kinds[kind] > kinds[commonest] {
			commonest = kind
		}
	}
	return commonest
}

// openingCalls are the system calls that make each kind of descriptor, as a trace names them.
var openingCalls = map[string][]string{"file": {"syscall.openat"}, "socket": {"syscall.connect"}}

// busiestOpener returns the stack on which requests opened most descriptors of a kind, or nil.
func busiestOpener(ev *evidence.Evidence, kind string) stack.Stack {
	if ev.Trace == nil {
		return nil
	}
	calls := map[int]float64{}
	for _, r := range ev.Trace.Requests {
		for _, span := range r.Spans {
			calls[span.Cause.Serial] += r.Weight * float64(span.Count)
		}
	}
	var openers stack.Samples
	for _, cause := range ev.Trace.Causes {
		if n := calls[cause.Serial] + float64(cause.OutsideCount); n > 0 && slices.ContainsFunc(openingCalls[kind], cause.At.Has) && cause.At.CulpritIndex() >= 0 {
			openers = append(openers, stack.Sample{Stack: cause.At, Weight: n})
		}
	}
	if len(openers) == 0 || openers.Total() < ev.Host.Descriptors.Gain()/2 {
		return nil
	}
	return openers.Heaviest()
}

// steadyGrowth returns a series' gain if its floor rose through the window without slowing much, and otherwise 0.
func steadyGrowth(s host.Series) float64 {
	const parts = 4
	if len(s) < 2*parts {
		return 0
	}
	var floors [parts]float64
	for i := range floors {
		part := s[i*len(s)/parts : (i+1)*len(s)/parts]
		floors[i] = part[0].Value
		for _, p := range part {
			floors[i] = min(floors[i], p.Value)
		}
	}
	whole := floors[parts-1] - floors[0]
	for i := 1; i < parts; i++ {
		if floors[i]-floors[i-1] <= whole/8 {
			return 0
		}
	}
	if s.Last()-floors[parts-1] <= whole/20 {
		return 0
	}
	return s.Gain()
}

// timeToReach extends a growing series to a limit.
func timeToReach(limit float64, s host.Series) time.Duration {
	const year = 365 * 24 * 60 * 60
	return time.Duration(min(max(limit-s.Last(), 0)/s.Rate(), year) * float64(time.Second))
}
