package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// This file turns an account's cost into the start of a finding, in the same words for every check.

// A cost is what an account takes of the requests that it hurts most.
type cost struct {
	blame.Impact
	harm policy.Harm
}

// weigh grades an account by its time in requests and by its CPU time. what ends the sentence "90% of this route is".
func (p *Pass) weigh(a *blame.Account, shape policy.Shape, what string) (Finding, cost) {
	impact, harm := p.Ledger.Harm(a, shape)
	c := cost{impact, harm}
	f := Finding{account: a, Route: impact.Route, Grade: p.Policy.Time(impact.Impact, harm, shape, a.Shares)}
	if p.CPU != nil && a.CPUTime() > 0 {
		f.Grade = policy.Worst(f.Grade, policy.CPUTime(p.Evidence, p.cpuShare(a), shape))
	}
	if c.Cohort != nil {
		f.answer = fmt.Sprintf("%s of %s is %s", units.Percent(c.TypicalShare()), c.subject(), what)
	}
	return f, c
}

func (p *Pass) cpuShare(a *blame.Account) float64 {
	return min(policy.Ratio(a.CPUTime(), float64(p.CPU.Total)), 1)
}

// subject names the cohort's typical request.
func (c cost) subject() string {
	if c.Route == nil || c.Route.Title() == "" {
		return "a request"
	}
	return c.Route.Title()
}

// scope follows the word "requests", where there are others.
func (p *Pass) scope(c cost) string {
	if c.Route == nil || c.Route.Title() == "" || len(p.Requests.Routes) == 1 {
		return ""
	}
	return " to " + c.Route.Title()
}

// took says how much of which requests the account has: "They take 146 of the typical request's 151 ms."
func (p *Pass) took(c cost, subject string) string {
	switch {
	case c.Cohort == nil:
		return ""
	case c.harm != policy.InTail && c.harm != policy.InOneMode:
		return fmt.Sprintf("%s %s of the %s of a typical request%s.%s", subject, units.Duration(c.Typical), units.Duration(c.TypicalLatency), p.scope(c), p.overSlow(c))
	}
	typical := "nothing"
	if c.Typical >= policy.Noticeable(c.TypicalLatency) {
		typical = units.Duration(c.Typical)
	}
	if len(c.Cohort.Slowest) == 1 {
		return fmt.Sprintf("%s %s of one request's %s%s, and %s of a typical one.", subject, units.Duration(c.Tail), c.atLeast(), units.Duration(c.TailLatency), typical)
	}
	return fmt.Sprintf("%s %s of the %s%s of the slowest requests%s, and %s of a typical one.%s",
		subject, units.Duration(c.Tail), c.atLeast(), units.Duration(c.TailLatency), p.scope(c), typical, c.comesBack())
}

func (p *Pass) overSlow(c cost) string {
	if c.harm != policy.OverTheSlow {
		return ""
	}
	return " That is over the " + units.Duration(p.Policy.Slow) + " that counts as slow."
}

// met says who lost how much: "290 of 5,000 requests waited for it, up to 122 ms: …"
func (p *Pass) met(c cost, verb string) string {
	if c.Cohort == nil {
		return ""
	}
	who := fmt.Sprintf("%s of %s requests", count(c.Affected), count(c.Count))
	if count(c.Affected) == count(c.Count) {
		who = "All requests"
	}
	text := fmt.Sprintf("%s%s %s, up to %s", who, p.scope(c), verb, units.Duration(c.Worst))
	if c.harm != policy.InTail && c.PaidByAll() {
		return fmt.Sprintf("%s: %s of the typical request's %s.", text, units.Duration(c.Typical), units.Duration(c.TypicalLatency))
	}
	return fmt.Sprintf("%s: %s of the slowest requests' %s%s.%s", text, units.Duration(c.Tail), c.atLeast(), units.Duration(c.TailLatency), c.comesBack())
}

// atLeast qualifies the slowest requests' latency, if most of them had not ended.
func (c cost) atLeast() string {
	if c.Cohort.AtLeast() {
		return "at least "
	}
	return ""
}

func (c cost) comesBack() string {
	if c.Period == 0 {
		return ""
	}
	return " It comes back every " + units.Duration(c.Period) + "."
}

// ruleOut says why none of the accounts is a problem. what names one: "a lock".
func ruleOut(accounts []*blame.Account, what string) string {
	for _, a := range accounts {
		if len(a.Impacts) > 0 {
			m := a.Impacts[0]
			return fmt.Sprintf("%s of the slowest requests' %s", units.Duration(m.Tail), units.Duration(m.TailLatency))
		}
	}
	return "slow requests did not wait for " + what
}

// cpuSentences say what an account takes of the CPU, and why that matters if it does.
func (p *Pass) cpuSentences(f *Finding, c cost) []string {
	if c.harm != policy.Harmless {
		return []string{p.took(c, "It takes")}
	}
	if !f.IsProblem() {
		return nil
	}
	switch policy.ShortageOf(p.Evidence) {
	case policy.InBenchmark:
		return []string{"In a benchmark, CPU time is the result."}
	case policy.AllBusy:
		return []string{fmt.Sprintf("Goroutines had the processors for %s of the time.", units.Percent(p.CPU.Busy))}
	case policy.SetsTheRate:
		return []string{"Requests spend their time on the CPU or waiting for it, so CPU time sets the rate."}
	}
	return []string{fmt.Sprintf("The program kept %s processors busy.", units.Number(p.CPU.Cores()))}
}

// cpuRoom says how much CPU there is to spare, for a check that is ruled out by it.
func (p *Pass) cpuRoom() string {
	if p.CPU == nil || p.CPU.Busy == 0 {
		return ""
	}
	return "the processors were free " + units.Percent(1-p.CPU.Busy) + " of the time"
}

// workingTime returns the time that goroutines ran or were ready to.
func (p *Pass) workingTime() time.Duration {
	s := p.Trace.Scheduler
	return time.Duration((s.Busy*float64(p.Procs) + s.MeanQueue) * float64(p.Trace.Duration))
}

// inEngine says why a query's time is more than its step's.
func inEngine(a *blame.Account) string {
	if !a.InEngine {
		return ""
	}
	return "The database is in the process, so most of that shows as running."
}

// blamesStep names the line at which requests make a step.
func (f *Finding) blamesStep(role string, step *route.Step) {
	f.blamesFrame(role, step.Stack, step.Site)
}
