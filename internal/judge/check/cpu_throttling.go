package check

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var cpuThrottling = &Check{
	Name: "cpu-throttling",
	Doc: Doc{
		Title: "A cgroup quota at work, GOMAXPROCS at odds with it, or a host that takes the CPU away",
		LooksFor: `A container that uses up its CPU quota early in a period, usually of 100 ms, and is stopped until the next.
			From inside, that looks like slow code and slow calls, while the mean CPU use can be far below the limit.
			Or a process that is frozen whole, by a signal, a debugger, swapping or a paused virtual machine.`,
		Measures: `The cgroup's throttled time, read every 20 ms and set against each request in the trace (from Go 1.25), or
			against each second of the load. The stalls' time is judged as waste. It is a problem too when a service that uses all its quota falls far behind
			the load. Other throttling, GOMAXPROCS above the quota, stolen time from 5% and a
			machine filled by other processes are notes. For a pod without those counters, its CPU limit is a problem once the CPU profile comes to 85% of it,
			and a note if goroutines ran for longer than it allows. A trace alone shows a freeze: 100 ms without an event, in which
			the tracer's own timer was overdue, or a goroutine was ready beside an idle processor. It is a problem from 1 s, or when it passes a watch's limit on latency.`,
		Fixes: []string{
			"Raise the CPU limit, or remove it and keep only a request or a weight.",
			"Set GOMAXPROCS to the quota, rounded up. Go 1.25 does that by itself, to no less than 2, if go.mod says 1.25 or later.",
			"Spend less CPU, above all in bursts: parallel background work and collections use a period's quota at once.",
		},
	},
	Needs: []*Need{needHost, needTrace, needPodQuota},
	Run:   findThrottling,
}

var needHost = &Need{
	What:  "the service's host",
	How:   "use lagwhy diagnose on the service's Linux machine, or with lagwhy's agent in the service",
	Again: "run lagwhy on the service's Linux machine, with --pid if need be, or add lagwhy's agent to the service",
	Met:   func(ev *evidence.Evidence) bool { return ev.Host != nil && ev.Host.End.After(ev.Host.Start) },
}

func findThrottling(p *Pass) ([]Finding, string) {
	if !needHost.Met(p.Evidence) {
		return oneOf([]Finding{p.podQuota(), p.freezes(), p.misfit()}), ""
	}
	h := p.Host
	stalls, ruledOut := p.stalls()
	stolen, others := policy.Neighbours(h)
	return oneOf([]Finding{stalls, p.podQuota(), p.freezes(), p.misfit(), {
		Summary: "The hypervisor takes CPU time from this machine", Grade: stolen,
		Evidence: []string{fmt.Sprintf("%s of the machine's CPU time was stolen.", units.Percent(h.OfMachine(h.Stolen)))},
		Fix:      "Move to an instance with dedicated processors. A burstable one does this when its credits run out.",
	}, {
		Summary: "Other processes compete for the machine's processors", Grade: others,
		Evidence: []string{fmt.Sprintf("The machine was %s busy, and other processes used %s of it.", units.Percent(h.OfMachine(h.MachineBusy)), units.Percent(h.Others()))},
		Fix:      "Every wait in this report is longer for it. Measure on a quieter machine, with the load generator on another.",
	}}), ruledOut
}

func (p *Pass) overQuota() bool { return policy.OverQuota(p.Procs, p.Quota().Cores()) }

func (p *Pass) lowerProcs() string {
	return fmt.Sprintf("Set GOMAXPROCS=%d, so that the program is slowed evenly and not stopped.", int(math.Ceil(p.Quota().Cores())))
}

func (p *Pass) stalls() (f Finding, ruledOut string) {
	h, q := p.Host, p.Host.Quota
	switch {
	case q == nil && h.SawCgroup:
		return f, "no CPU quota"
	case q == nil:
		return f, ""
	case len(h.Stalls) == 0:
		return f, fmt.Sprintf("never throttled under a quota of %.3g CPUs", q.Cores())
	}
	f, c := p.weigh(p.Ledger.The(blame.Quota), policy.Repeated, "stopped by the CPU quota")
	if c.harm != policy.Harmless {
		f.shows(p.took(c, "Stalls take about"))
	}
	if len(h.Stalls) >= policy.FewestThrottles {
		p.judgeStallsByLoad(&f)
	}
	f.Summary = "The CPU quota stops the process, and requests wait for its next period"
	if !f.IsProblem() {
		harmless := (p.Serves() && !p.Trace.Start.IsZero()) || (p.placesLoad() && !policy.Pinned(h))
		if f.Summary, f.Grade = "The CPU quota stops the process at times", policy.Throttled(h.Stalled(), harmless); harmless {
			f.Summary, ruledOut = f.Summary+", but that is not why requests are slow", "throttling does not explain the slow requests"
		}
	} else if policy.Pinned(h) {
		f.Level = policy.Decisive // all other costs are multiplied by it
	}
	f.shows(fmt.Sprintf("The quota is %.3g CPUs, %s in each %s. It ran out in %s of %s periods, which stopped the process for an estimated %s of the time. The process used %.2f CPUs on average.",
		q.Cores(), units.Duration(q.Allowed), units.Duration(q.Period), count(q.ThrottledPeriods.Gain()), count(q.Periods.Gain()), units.Percent(h.Stalled()), h.CPU.Rate()))
	p.adviseOnQuota(&f)
	return f, ruledOut
}

// adviseOnQuota gives the fix, and names the code that spends the quota.
func (p *Pass) adviseOnQuota(f *Finding) {
	if f.Fix = "Raise the CPU limit or remove it, or spend less CPU, above all in bursts."; p.overQuota() {
		f.Fix = p.lowerProcs() + " Then raise the CPU limit, or spend less CPU."
	}
	if p.CPU != nil {
		if spot, ok := p.CPU.Samples.Hotspot(); ok && spot.Weight >= float64(policy.FewestToPlace*evidence.SamplePeriod) && p.CPU.Share(spot.Samples) >= policy.BackgroundShare {
			f.blamesSpot("spent by", spot)
		}
	}
}

func (p *Pass) placesLoad() bool {
	return p.Load != nil && !p.Load.Start.IsZero() && p.Load.Replies() > 0 && len(p.Load.Series.Points) > 0
}

// judgeStallsByLoad sets the stalls beside what clients saw. A request that arrives in one waits where no trace sees it.
func (p *Pass) judgeStallsByLoad(f *Finding) {
	if !p.placesLoad() {
		return
	}
	l := p.Load
	p99, stall := l.Latency.Percentile(99), p.stallInSlowSeconds()
	if grade := policy.StalledClients(p.Host, min(stall, p99-l.Latency.Percentile(10)), p99); grade.IsProblem() {
		f.Grade = policy.Worst(f.Grade, grade)
		f.shows(fmt.Sprintf("The load's p99 is %s, and the seconds that were that slow had stalls of about %s.", units.Duration(p99), units.Duration(stall)))
	}
	// Past that, a backlog builds up, and requests wait far longer than any one stall.
	if grade := policy.FallsBehind(p.Host, float64(l.Prompt), l.Offered*l.Duration.Seconds()); grade.IsProblem() {
		f.Grade = policy.Worst(f.Grade, grade)
		f.shows(fmt.Sprintf("The service uses all of its quota, and falls behind the %s requests a second that it is sent.", units.Number(l.Offered)))
	}
}

// stallInSlowSeconds returns the median, over the steps of the load that had its slowest requests, of the longest stall in each.
func (p *Pass) stallInSlowSeconds() time.Duration {
	series, slow := p.Load.Series, p.Load.Latency.Percentile(98)
	var longest []time.Duration
	for i := range series.Points {
		if slowest := series.Points[i].Latency.Percentile(100); slowest < slow {
			continue
		}
		from := p.Load.Start.Add(time.Duration(i) * series.Step)
		var stall time.Duration
		for _, s := range p.Host.StallsIn(from, from.Add(series.Step)) {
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

// misfit notes a GOMAXPROCS that is at odds with the quota.
func (p *Pass) misfit() (f Finding) {
	q := p.Quota()
	if q == nil {
		return f
	}
	usable := int(q.Cores())
	if p.Host != nil {
		usable = min(usable, p.Host.CPUs)
	}
	switch {
	case p.overQuota():
		f = Finding{Summary: "GOMAXPROCS is above the CPU quota", Grade: policy.Misfit(0), Fix: p.lowerProcs()}
		f.shows(fmt.Sprintf("GOMAXPROCS is %d under a quota of %.3g CPUs: with every processor busy, a period's quota lasts %s.",
			p.Procs, q.Cores(), units.Duration(q.Allowed/time.Duration(p.Procs))))
	case p.Procs > 0 && p.Procs < usable && p.CPU != nil && policy.Saturated(p.CPU.Busy):
		f = Finding{Summary: "GOMAXPROCS leaves part of the CPU quota unused", Grade: policy.Misfit(1 - float64(p.Procs)/q.Cores()), Fix: fmt.Sprintf("Raise GOMAXPROCS to %d.", usable)}
		f.shows(fmt.Sprintf("GOMAXPROCS is %d and %s busy, under a quota of %.3g CPUs.", p.Procs, units.Percent(p.CPU.Busy), q.Cores()))
	}
	return f
}
