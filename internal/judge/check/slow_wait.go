package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var slowWait = &Check{
	Name: "slow-wait",
	Doc: Doc{
		Title: "A call, a query or a timer that takes much of a request: always, in the tail, or in one of two modes",
		LooksFor: `The call that dominates a route, the branch of a fan-out that finishes last, a backend that is sometimes slow, and a
			call that only some requests make. Among timers it tells apart a retry's back-off, polling, a rate limiter, a batch's interval
			and a plain sleep. A long poll and a stream are not slow.`,
		Measures: `Each call's and each timer's time on the critical path, through the goroutines that wait on a request's behalf. A call is
			judged as needed work, so one that every request makes is a problem only in a route that is over --slow. A timer is judged as waste.`,
		Fixes: []string{
			"For a query, read its plan with EXPLAIN ANALYZE, and add the index that it lacks.",
			"Refresh tokens and cached values ahead of time, in the background.",
			"Shorten the first back-off of a retry, and find out why the call fails.",
			"Wait for the event itself in place of polling.",
		},
	},
	Needs: []*Need{needRequests},
	Run:   findSlowWaits,
}

func findSlowWaits(p *Pass) (findings []Finding, ruledOut string) {
	accounts := p.Ledger.Of(blame.Call, blame.Timer, blame.Stuck)
	for _, a := range accounts {
		switch {
		case len(a.Impacts) == 0 || a.Step == nil:
		case a.Root == blame.Call:
			findings = append(findings, p.slowCall(a))
		case a.Root == blame.Timer:
			findings = append(findings, p.slowTimer(a))
		default:
			findings = append(findings, p.unexplainedWait(a))
		}
	}
	return findings, ruleOut(accounts, "a call or a timer")
}

func (p *Pass) slowCall(a *blame.Account) Finding {
	what := noun(a.Step)
	f, c := p.weigh(a, policy.Needed, "one "+what)
	f.blamesStep("from", a.Step)
	f.relatesCaller()
	if !f.IsProblem() {
		f.Summary = f.answer
		if f.shows(p.took(c, "It takes"), inEngine(a)); a.Answers {
			f.Call = p.describeCall(a.Step)
		}
		return f
	}
	f.Call = p.describeCall(a.Step)
	name, backend := f.Culprit.Short(), "Look at the service that it calls."
	if what == "query" {
		backend = "Read its plan with EXPLAIN ANALYZE, and add the index that it lacks, or have it read less."
	}
	// floor is what the call would take once mended.
	floor := c.Typical
	switch m := c.Modes; {
	case c.harm == policy.InOneMode:
		f.Summary, floor = fmt.Sprintf("A %s from %s is either quick or slow", what, name), m.Fast
		f.shows(fmt.Sprintf("It takes about %s in %s of the requests%s, and %s in the others.", units.Duration(m.Slow), units.Percent(m.SlowShare), p.scope(c), units.Duration(m.Fast)))
		f.Fix = "Find what the slow ones have in common: one instance of the backend, a cold cache, or some of its inputs."
	case c.harm == policy.OverTheSlow:
		f.Summary, f.Fix, floor = fmt.Sprintf("One %s from %s takes %s of %s", what, name, units.Percent(c.TypicalShare()), c.subject()), backend, 0
		if name == c.subject() {
			f.Summary = fmt.Sprintf("One %s takes %s of %s", what, units.Percent(c.TypicalShare()), name)
		}
		if p.isLastBranch(a) {
			f.Summary = fmt.Sprintf("A fan-out waits for its slowest branch: the %s from %s", what, name)
			f.Fix += " Or give the branch a deadline, and answer without it."
		}
	case policy.Most(c.Met, c.Count):
		f.Summary = fmt.Sprintf("A %s from %s is sometimes slow", what, name)
		f.Fix = backend + " Meanwhile set a deadline, or send a second call when the first is late."
	case p.isLastBranch(a):
		f.Summary = fmt.Sprintf("A fan-out sometimes waits for one slow branch: the %s from %s", what, name)
		f.Fix = backend + " Or give the branch a deadline, and answer without it."
	default:
		f.Summary, floor = fmt.Sprintf("Slow requests make a %s that typical ones do not, from %s", what, name), 0
		f.Fix = backend + " If it refreshes a cache or a token, do that ahead of time in the background, and serve the old value meanwhile."
	}
	if c.harm != policy.InOneMode {
		f.shows(p.took(c, "It takes"), inEngine(a))
	}
	if p.isLastBranch(a) {
		f.relates("waited for at", a.Causes[0].Via)
		f.estimates("If it finished with the other branches", p.Ledger.Saving(func(r *critpath.Request) time.Duration { return min(p.Ledger.Lost(r, a), cmp.Or(r.Lead, r.Latency)) }))
		return f
	}
	with := "Without this " + what
	if floor > 0 {
		with = "If it always took " + units.Duration(floor)
	}
	f.estimates(with, p.Ledger.Saving(func(r *critpath.Request) time.Duration { return max(p.Ledger.Lost(r, a)-floor, 0) }))
	return f
}

// isLastBranch reports whether a call is made by one of several goroutines that its request waits for.
func (p *Pass) isLastBranch(a *blame.Account) bool {
	return a.Step.Helped && (slices.ContainsFunc(a.Impacts[0].Cohort.Slowest, func(r *critpath.Request) bool { return r.Lead > 0 }) ||
		slices.ContainsFunc(p.Trace.Groups, func(g *traced.Group) bool {
			return g.Function == known.Root(a.Causes[0].Site) && policy.Several(g.FromRequests, p.Requests.Served.Count)
		}))
}

// unexplainedWait is for a request that waited for a goroutine of which the trace says nothing, or whose wait had not ended.
func (p *Pass) unexplainedWait(a *blame.Account) Finding {
	f, c := p.weigh(a, policy.Needed, "a wait that the trace does not explain")
	f.blamesStep("waiting", a.Step)
	f.relatesCaller()
	f.Summary = "Requests wait in " + f.Culprit.Short() + " for something that the trace does not show"
	f.shows(p.took(c, "It takes"))
	if c.Cohort.All.Where(func(r *critpath.Request) bool { return !r.Unfinished && p.Ledger.Lost(r, a) > 0 }) != nil {
		return f
	}
	// A wait that was never seen to end may be a long poll, unless the user's limit says otherwise.
	if f.Summary = "A wait in " + f.Culprit.Short() + " had not ended when the window did"; p.Manifest.Incident.LatencyLimit() == 0 && !p.LoadIsAllTraffic() {
		f.Grade, f.answer = f.AtMost(policy.Detail), ""
	}
	f.Fix = "Give it a deadline, and look at what it waits for. If the handler streams by design, leave it out of a watch with --skip-handler."
	return f
}
