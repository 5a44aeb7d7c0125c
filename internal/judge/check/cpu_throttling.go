package check

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

var cpuThrottling = &Check{
	Name: "cpu-throttling",
	Doc: Doc{
		Title: "A cgroup quota at work, GOMAXPROCS at odds with it, or a host that takes the CPU away",
		LooksFor: `A container that uses up its CPU quota early in a period, usually of 100 ms, and is stopped until the next.
			From inside, that looks like slow code and slow calls, while the mean CPU use can be far below the limit.
			Or a process that is frozen whole, by a signal, a debugger, swapping or a paused virtual machine.`,
		Measures: `The cgroup's throttled time, read every 20 ms and set against each request in the trace (from Go 1.25), or
			against each second of the load. It is a problem when three stalls or more explain 30% and 5 ms of the slowest requests'
			time, or a quarter of the typical one's, or when a service that uses all its quota falls far behind
			the load. Other throttling, GOMAXPROCS above the quota, stolen time from 5% and a
			machine filled by other processes are notes. A trace alone shows a freeze: 100 ms without an event, in which
			the tracer's own timer was overdue, or a goroutine was ready beside an idle processor. It is a problem from 1 s, or when it passes a watch's limit on latency.`,
		Fixes: []string{
			"Raise the CPU limit, or remove it and keep only a request or a weight.",
			"Set GOMAXPROCS to the quota, rounded up. Go 1.25 does that by itself, to no less than 2, if go.mod says 1.25 or later.",
			"Spend less CPU, above all in bursts: parallel background work and collections use a period's quota at once.",
		},
	},
	Needs: []*Need{needHost, needTrace},
	Run:   findThrottling,
}

var needHost = &Need{
	What:  "the service's host",
	How:   "use lagwhy diagnose on the service's Linux machine, or with lagwhy's agent in the service",
	Again: "run lagwhy on the service's Linux machine, with --pid if need be, or add lagwhy's agent to the service",
	Met:   func(ev *evidence.Evidence) bool { return ev.Host != nil && ev.Host.End.After(ev.Host.Start) },
}

const (
	fewestStalls  = 3
	shortestStall = 5 * time.Millisecond // that is blamed
	// pinned is the share of the time stalled from which the quota, and not the machine, is all the CPU there is.
	pinned     = 0.25
	muchStolen = 0.05
)

func findThrottling(ev *evidence.Evidence) ([]Finding, string) {
	h := ev.Host
	if !needHost.Met(ev) {
		return freezeFindings(ev), ""
	}
	f, ruledOut := quotaFinding(ev)
	if freeze := freezeFindings(ev); len(freeze) > 0 && !f.Problem && (freeze[0].Problem || f.Summary == "") {
		freeze[0].shows(f.Evidence...)
		f = freeze[0]
	}
	if stolen := h.OfMachine(h.Stolen); stolen >= muchStolen {
		f.noteUnlessFound("The hypervisor takes CPU time from this machine", stolen,
			"Move to an instance with dedicated processors. A burstable one does this when its credits run out.")
		f.shows(fmt.Sprintf("%s of the machine's CPU time was stolen.", units.Percent(stolen)))
	}
	if h.Contended() && h.CPU.Rate() >= 0.25 {
		f.noteUnlessFound("Other processes compete for the machine's processors", h.Others()/10,
			"Every wait in this report is longer for it. Measure on a quieter machine, with the load generator on another.")
		f.shows(fmt.Sprintf("The machine was %s busy, and other processes used %s of it.", units.Percent(h.OfMachine(h.MachineBusy)), units.Percent(h.Others())))
	}
	if f.Summary == "" {
		return nil, ruledOut
	}
	return []Finding{f}, ruledOut
}

func (f *Finding) noteUnlessFound(summary string, share float64, fix string) {
	if f.Summary == "" {
		f.Summary, f.Cost, f.Fix = summary, Cost{Time, share}, fix
	}
}

// quotaFinding returns a finding without a summary when there is nothing to say.
func quotaFinding(ev *evidence.Evidence) (f Finding, ruledOut string) {
	h, q := ev.Host, ev.Host.Quota
	if q == nil {
		if h.SawCgroup {
			return f, "no CPU quota"
		}
		return f, ""
	}
	quota, fitting := fmt.Sprintf("%.3g CPUs", q.Cores()), int(math.Ceil(q.Cores()))
	// Go's own choice is never below 2.
	tooMany := ev.Procs > max(fitting, 2)
	lower := fmt.Sprintf("Set GOMAXPROCS=%d, so that the program is slowed evenly and not stopped.", fitting)
	ruledOut = "never throttled under a quota of " + quota
	if len(h.Stalls) > 0 {
		ruledOut = ""
		f.Summary, f.Cost = "The CPU quota stops the process at times", Cost{Time, h.Stalled() / 2}
		f.Fix = "Raise the CPU limit or remove it, or spend less CPU, above all in bursts."
		if tooMany {
			f.Fix = lower + " Then raise the CPU limit, or spend less CPU."
		}
		if cost, sentence := stallCost(ev); sentence != "" {
			f.Problem, f.Cost, f.Summary = true, cost, "The CPU quota stops the process, and requests wait for its next period"
			f.shows(sentence)
			if h.Stalled() >= pinned {
				f.marks |= cpuIsShort
			}
		} else if placesRequests(ev) || (placesLoad(ev) && h.Stalled() < pinned) {
			ruledOut = "throttling does not explain the slow requests"
			f.Summary, f.Cost.Share = "The CPU quota stops the process at times, but that is not why requests are slow", h.Stalled()/10
		}
		f.shows(fmt.Sprintf("The quota is %s, %s in each %s. It ran out in %s of %s periods, which stopped the process for an estimated %s of the time. The process used %.2f CPUs on average.",
			quota, units.Duration(q.Allowed), units.Duration(q.Period), count(q.ThrottledPeriods.Gain()), count(q.Periods.Gain()), units.Percent(h.Stalled()), h.CPU.Rate()))
		if ev.CPU != nil && ev.CPU.Count >= fewestSamples/2 {
			if spot, ok := ev.CPU.Samples.Hotspot(); ok && spot.Weight >= float64(ev.CPU.Total)/4 {
				f.blamesSpot("spent by", spot)
			}
		}
	}
	switch {
	case tooMany:
		f.noteUnlessFound("GOMAXPROCS is above the CPU quota", 0.01, lower)
		f.shows(fmt.Sprintf("GOMAXPROCS is %d under a quota of %s: with every processor busy, a period's quota lasts %s.",
			ev.Procs, quota, units.Duration(q.Allowed/time.Duration(ev.Procs))))
	case ev.Procs > 0 && ev.Procs < min(int(q.Cores()), h.CPUs) && ev.CPU != nil && ev.CPU.Busy >= shortOfCPU:
		f.noteUnlessFound("GOMAXPROCS leaves part of the CPU quota unused", 1-float64(ev.Procs)/q.Cores(), fmt.Sprintf("Raise GOMAXPROCS to %d.", min(int(q.Cores()), h.CPUs)))
		f.shows(fmt.Sprintf("GOMAXPROCS is %d and %s busy, under a quota of %s.", ev.Procs, units.Percent(ev.CPU.Busy), quota))
	}
	return f, ruledOut
}

func placesRequests(ev *evidence.Evidence) bool { return ev.Serves() && !ev.Trace.Start.IsZero() }

func placesLoad(ev *evidence.Evidence) bool {
	return ev.Load != nil && !ev.Load.Start.IsZero() && ev.Load.Replies() > 0 && len(ev.Load.Series.Points) > 0
}

// stallCost says what the stalls cost requests, or returns no sentence if they do not explain the slow ones.
func stallCost(ev *evidence.Evidence) (cost Cost, sentence string) {
	if len(ev.Host.Stalls) < fewestStalls {
		return cost, ""
	}
	consider := func(c Cost, least float64, lost time.Duration, text string) {
		if c.Share >= least && lost >= shortestStall && c.score() > cost.score() {
			cost, sentence = c, text
		}
	}
	if placesRequests(ev) {
		lost := func(r *traced.Request) time.Duration { return lostToStalls(ev, r) }
		typical, tail := ev.Requests.Typical.Mean(lost), ev.Requests.Slowest.Mean(lost)
		usual, slow := ev.Requests.Typical.MeanLatency(), ev.Requests.Slowest.MeanLatency()
		consider(Cost{Latency, ratio(typical, usual)}, 0.25, typical,
			fmt.Sprintf("The typical request was stopped for about %s of its %s.", units.Duration(typical), units.Duration(usual)))
		consider(Cost{Tail, ratio(tail-typical, slow)}, 0.3, tail-typical,
			fmt.Sprintf("The slowest requests were stopped for about %s of their %s, and typical ones for %s.", units.Duration(tail), units.Duration(slow), units.Duration(typical)))
		if ev.ClosedLoop() {
			// A stall catches only one request of each client, but all that time the client sends no other.
			share := ratio(ev.Requests.All.Mean(lost), ev.Requests.All.MeanLatency())
			consider(Cost{Time, share}, 0.25, shortestStall, fmt.Sprintf("Requests were stopped for about %s of their time, which lowers the rate.", units.Percent(share)))
		}
	}
	// A request that arrives in a stall waits where only its client sees it.
	if placesLoad(ev) && ev.Host.Stalled() >= 0.01 {
		p99, stall := ev.Load.Latency.Percentile(99), stallInSlowSeconds(ev)
		added := min(stall, p99-ev.Load.Latency.Percentile(10))
		consider(Cost{Tail, ratio(added, p99)}, 0.5, added,
			fmt.Sprintf("The load's p99 is %s, and the seconds that were that slow had stalls of about %s.", units.Duration(p99), units.Duration(stall)))
	}
	// Past that, a backlog builds up, and requests wait far longer than any one stall.
	q := ev.Host.Quota
	if l := ev.Load; l != nil && ev.Host.Stalled() >= pinned && q.ThrottledPeriods.Gain() >= 0.9*q.Periods.Gain() && sentence == "" &&
		l.Duration > 0 && float64(l.Prompt) < 0.5*l.Offered*l.Duration.Seconds() && (!ev.Serves() || needsCPUShare(ev) >= 0.5) {
		return Cost{Limit, ev.Host.Stalled()}, fmt.Sprintf("The service uses all of its quota, and falls behind the %s requests a second that it is sent.", units.Number(l.Offered))
	}
	return cost, sentence
}

// waitsForCPU reports whether a wait is for a goroutine that needs only CPU time to end it.
func waitsForCPU(c *traced.Cause) bool {
	return c.Doing != nil && (c.Doing.Activity == traced.Running || c.Doing.Activity == traced.Processor || (c.Doing.Activity == traced.Lock && c.Activity == traced.Lock))
}

// needsCPU returns the part of a request that a stall would lengthen.
func needsCPU(r *traced.Request) time.Duration {
	return r.Time[traced.Running] + r.Time[traced.Processor] + r.Time[traced.Assist] + r.Time[traced.Sweep] + r.Time[traced.Pause] + r.Lost(waitsForCPU)
}

func needsCPUShare(ev *evidence.Evidence) float64 {
	return ratio(ev.Requests.All.Mean(needsCPU), ev.Requests.All.MeanLatency())
}

// lostToStalls estimates what the stalls added to a request. A stall in the middle
// of a wait costs nothing, so a wait counts only for the stall that the request ended on.
func lostToStalls(ev *evidence.Evidence, r *traced.Request) time.Duration {
	const soonAfter = 20 * time.Millisecond
	from := ev.Trace.Start.Add(r.Start)
	to := from.Add(r.Latency)
	var overlap, last time.Duration
	for _, s := range ev.Host.StallsIn(from, to) {
		inside := min(s.To.Sub(from), r.Latency) - max(s.From.Sub(from), 0)
		if overlap += inside; to.Sub(s.To).Abs() <= soonAfter {
			last = inside
		}
	}
	// What the quickest requests take, this one would have taken anyway.
	return max(min(overlap, needsCPU(r)+last, r.Latency-ev.Requests.All[0].Latency), 0)
}

// stallInSlowSeconds returns the median, over the steps of the load that had its slowest requests, of the longest stall in each.
func stallInSlowSeconds(ev *evidence.Evidence) time.Duration {
	series, p99 := ev.Load.Series, ev.Load.Latency.Percentile(99)
	var longest []time.Duration
	for i := range series.Points {
		if series.Points[i].Latency.Percentile(100) < p99*9/10 {
			continue
		}
		from := ev.Load.Start.Add(time.Duration(i) * series.Step)
		var stall time.Duration
		for _, s := range ev.Host.StallsIn(from, from.Add(series.Step)) {
			stall = max(stall, s.Length())
		}
		longest = append(longest, stall)
	}
	if len(longest) == 0 {
		return 0
	}
	slices.Sort(longest)
	return longest[(len(longest)-1)/2]
}
