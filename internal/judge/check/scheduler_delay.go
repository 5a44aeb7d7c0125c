package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

var schedulerDelay = &Check{
	Name: "scheduler-delay",
	Doc: Doc{
		Title: "Ready goroutines without a processor, uneven run queues, and who had the processors",
		LooksFor: `Requests that are ready to run while other work keeps every processor. Go lets a goroutine run for 10 ms
			before it makes way.`,
		Measures: `Each wait for a processor in the trace, and who ran on that processor meanwhile. Work outside any request is
			a problem when it takes a quarter of the typical request (and 1 ms), or adds 6 ms and 30% to the slowest. A
			wait beside an idle processor is the host's doing, and is a note. From schedtrace alone, long or uneven queues are a note.`,
		Fixes: []string{
			"Run background work on fewer goroutines than GOMAXPROCS, or in slices with pauses between them.",
			"Move it to another process, or give the service more CPU.",
		},
	},
	Needs: []*Need{needRequests, needScheduler},
	Run:   findSchedulerDelay,
}

func findSchedulerDelay(ev *evidence.Evidence) ([]Finding, string) {
	findings := runQueues(ev)
	if ev.Trace == nil {
		return findings, ""
	}
	ruledOut := "p99 of the wait for a processor is " + units.Duration(ev.Scheduler.P99)
	if !ev.Serves() {
		return findings, ruledOut
	}
	behindBackground := func(c *traced.Cause) bool { return c.Activity == traced.Processor && c.Blocker == traced.Background }
	hurts := func(m impact) bool { return m.hurtsTypical(time.Millisecond) || m.hurtsTail(tailQueueFloor) }
	m, hurt := worstHit(everyone(ev), behindBackground, hurts)
	// When requests themselves fill the processors, whatever else runs is in their way without being the cause.
	if samples := ev.Trace.Samples.Where(without(collectorWork)); hurt && samples.Total() >= fewestSamples {
		hurt = ev.Trace.BackgroundSamples.Where(without(collectorWork)).Total() >= samples.Total()/4
	}
	if !hurt {
		return findings, ruledOut
	}
	f := Finding{Problem: true, Cost: m.cost(), Estimate: estimate(ev, behindBackground)}
	f.blames("running", wait{times: timeByCause(m.cohort.All, behindBackground)}.heaviest(blocker))
	// The trace has the stack at which each rival was stopped. Samples say better where it ran.
	if spot, ok := ev.Trace.BackgroundSamples.Hotspot(); ok && spot.Weight >= fewestSamples {
		f.blamesSpot("running", spot)
	}
	f.Summary = "Background work in " + f.Culprit.Short() + " takes the processors from requests"
	f.shows(m.sentence("waited for a processor that it had"),
		fmt.Sprintf("The %d processors were busy %s of the time.", ev.Procs, units.Percent(ev.Scheduler.Busy)))
	f.Fix = "Run this work on fewer goroutines than GOMAXPROCS, so that a processor is always free, or in short slices with a sleep between them."
	return append(findings, f), ruledOut
}

// runQueues notes queues that the state of the scheduler shows, without saying whose they are.
func runQueues(ev *evidence.Evidence) []Finding {
	s := ev.Scheduler
	f := Finding{Cost: Cost{Time, s.Starved / 2}}
	switch {
	case s.Starved >= 0.25 && (ev.Trace != nil || s.Samples >= 8):
		f.Summary = "Goroutines wait to run while a processor is idle"
		f.Fix = "The threads are slow to wake, as on a busy host or under a CPU quota. Check that GOMAXPROCS is no more than the CPU that the process really gets."
		f.shows(fmt.Sprintf("That was so for %s of the time.", units.Percent(s.Starved)))
	case ev.Trace == nil && s.Samples >= 3 && s.MeanQueue >= 4*float64(ev.Procs):
		f.Summary, f.Cost.Share = "The run queues are long", s.Busy/2
		f.Fix = "There is more work than processors. A CPU profile or a trace says whose it is."
		f.shows(fmt.Sprintf("%s goroutines were waiting on average, and up to %s, for %d processors.", units.Number(s.MeanQueue), units.Count(s.PeakQueue), ev.Procs))
	default:
		return nil
	}
	if s.Uneven >= 0.1 {
		f.shows(fmt.Sprintf("In %s of the samples one processor had a long queue and another none.", units.Percent(s.Uneven)))
	}
	return []Finding{f}
}
