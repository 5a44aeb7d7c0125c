package check

import (
	"cmp"
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var schedulerDelay = &Check{
	Name: "scheduler-delay",
	Doc: Doc{
		Title: "Ready goroutines without a processor, uneven run queues, and who had the processors",
		LooksFor: `Requests that are ready to run while other work keeps every processor. Go lets a goroutine run for 10 ms
			before it makes way.`,
		Measures: `Each wait for a processor in the trace, and who ran on that processor meanwhile. The wait behind work outside any request is
			judged as waste. A wait beside an idle processor is the host's doing, and is a note. From schedtrace alone, long or uneven queues are a note.`,
		Fixes: []string{
			"Run background work on fewer goroutines than GOMAXPROCS, or in slices with pauses between them.",
			"Move it to another process, or give the service more CPU.",
		},
	},
	Needs: []*Need{needRequests, needScheduler},
	Run:   findSchedulerDelay,
}

func findSchedulerDelay(p *Pass) ([]Finding, string) {
	findings := []Finding{p.runQueues()}
	if p.Trace == nil {
		return findings, ""
	}
	if host := p.Ledger.The(blame.Host); host.Answers {
		findings = append(findings, p.waitForAProcessor(host))
	}
	for _, a := range p.Ledger.Of(blame.Rival) {
		f, c := p.weigh(a, policy.Repeated, "waiting for a processor that background work has")
		if f.blamesSpot("running", a.Spot); a.Spot.Stack == nil {
			f.blames("running", a.Heaviest(func(c *critpath.Cause) stack.Stack { return cmp.Or(c.Doing, c).By }))
		}
		f.Summary = "Background work in " + f.Culprit.Short() + " takes the processors from requests"
		f.shows(p.met(c, "waited for a processor that it had"), fmt.Sprintf("The %d processors were busy %s of the time.", p.Procs, units.Percent(p.Scheduler.Busy)))
		f.Fix = "Run this work on fewer goroutines than GOMAXPROCS, so that a processor is always free, or in short slices with a sleep between them."
		if c.Cohort != nil {
			f.estimates("Without this wait", p.Ledger.Without(a))
			findings = append(findings, f)
		}
	}
	return findings, "p99 of the wait for a processor is " + units.Duration(p.Scheduler.P99)
}

// waitForAProcessor is the answer for requests that do so little that their turn is most of their time.
func (p *Pass) waitForAProcessor(host *blame.Account) Finding {
	typical := p.Requests.Served.Typical
	waited, whole := typical.Breakdown()[critpath.Processor], typical.MeanLatency()
	if !policy.Most(waited, whole) {
		return Finding{}
	}
	f := Finding{account: host, answer: units.Percent(policy.Ratio(waited, whole)) + " of a request is waiting for a processor"}
	f.shows(fmt.Sprintf("That is %s of %s. The %d processors were busy %s of the time.", units.Duration(waited), units.Duration(whole), p.Procs, units.Percent(p.Scheduler.Busy)))
	return f
}

// runQueues notes queues that the state of the scheduler shows, without saying whose they are.
func (p *Pass) runQueues() Finding {
	s := p.Scheduler
	starved, long := policy.RunQueues(s, p.Procs, p.Trace != nil)
	f := Finding{Grade: starved, Summary: "Goroutines wait to run while a processor is idle"}
	if starved.Level > policy.Nothing {
		f.Fix = "The threads are slow to wake, as on a busy host or under a CPU quota. Check that GOMAXPROCS is no more than the CPU that the process really gets."
		f.shows(fmt.Sprintf("That was so for %s of the time.", units.Percent(s.Starved)))
	} else {
		f = Finding{Grade: long, Summary: "The run queues are long", Fix: "There is more work than processors. A CPU profile or a trace says whose it is."}
		f.shows(fmt.Sprintf("%s goroutines were waiting on average, and up to %s, for %d processors.", units.Number(s.MeanQueue), units.Count(s.PeakQueue), p.Procs))
	}
	if s.Uneven >= policy.UnevenQueues {
		f.shows(fmt.Sprintf("In %s of the samples one processor had a long queue and another none.", units.Percent(s.Uneven)))
	}
	return f
}
