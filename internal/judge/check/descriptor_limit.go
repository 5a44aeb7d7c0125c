package check

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/trend"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/host"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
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

func findDescriptorShortage(p *Pass) ([]Finding, string) {
	open, limit := p.Host.Descriptors, p.Host.DescriptorLimit
	if len(open) == 0 || limit == 0 {
		return nil, ""
	}
	ruledOut := fmt.Sprintf("%s of %s open", count(open.Peak()), count(limit))
	kind, used, t := commonestKind(p.Host.DescriptorKinds), open.Peak()/limit, evidence.Trend(open)
	if kind == "socket" && p.Load != nil {
		t.Gain -= float64(p.Load.Connections)
	}
	f := Finding{
		Summary: "The process is running out of file descriptors", Grade: policy.Descriptors(used),
		Fix: "Find what is opened and not closed, on the error paths too. If all are needed, raise the hard limit (LimitNOFILE, ulimit -Hn).",
	}
	f.shows(fmt.Sprintf("Up to %s were open, of a limit of %s: %s.", count(open.Peak()), count(limit), series(open, func(point host.Point) string { return count(point.Value) })))
	if !f.IsProblem() && t.Shape == trend.Steady && t.Gain >= policy.SmallestDescriptorLeak {
		left := timeToReach(limit, open)
		f.Summary, f.Grade = "Open descriptors keep growing", policy.Grows(policy.Growing{Trend: t, Share: used, Span: open.Span(), Left: left})
		f.shows(fmt.Sprintf("At %s a second, the limit would be reached in about %s.", units.Number(open.Rate()), units.Duration(left)))
	}
	// A backlog of requests has a connection each.
	if kind == "socket" && slices.ContainsFunc(p.Ledger.Pileups, func(pile blame.Pileup) bool { return policy.Most(float64(pile.Gained), open.Gain()) }) {
		f.Grade = f.AtMost(policy.Symptom)
	}
	if kind != "" && kind != "other" {
		f.shows(fmt.Sprintf("About %s of them are %ss.", count(p.Host.DescriptorKinds[kind]), kind))
	}
	if opener := p.busiestOpener(kind); opener != nil {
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
func (p *Pass) busiestOpener(kind string) stack.Stack {
	if p.Trace == nil {
		return nil
	}
	calls := map[int]float64{}
	for _, r := range p.Trace.Requests {
		for _, segment := range r.Path {
			calls[segment.Cause.ID] += r.Weight * float64(segment.Count)
		}
	}
	var openers stack.Samples
	for _, cause := range p.Trace.Causes {
		if n := calls[cause.ID] + float64(cause.OutsideCount); n > 0 && slices.ContainsFunc(openingCalls[kind], cause.At.Has) && cause.At.CulpritIndex() >= 0 {
			openers = append(openers, stack.Sample{Stack: cause.At, Weight: n})
		}
	}
	if len(openers) == 0 || !policy.Most(openers.Total(), p.Host.Descriptors.Gain()) {
		return nil
	}
	return openers.Heaviest()
}

// timeToReach extends a growing series to a limit.
func timeToReach(limit float64, s host.Series) time.Duration {
	const year = 365 * 24 * 60 * 60
	return time.Duration(min(max(limit-s.Last(), 0)/s.Rate(), year) * float64(time.Second))
}
