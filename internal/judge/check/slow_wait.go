package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var slowWait = &Check{
	Name: "slow-wait",
	Doc: Doc{
		Title: "A call or a timer that the slow requests pay for and the typical ones do not",
		LooksFor: `A retry's back-off, a token's renewal, a cache miss, or a backend that is sometimes slow. A wait that
			every request pays is the service's honest work, and is not a problem.`,
		Measures: `Network and timer waits of each handler's slowest requests beside its typical ones, followed through the
			goroutines that wait on a request's behalf. It is a problem when it adds 20 ms, is three times what the typical
			request pays there, and either adds 80 ms or makes the slowest requests four times the typical.
			In the capture of a latency trigger, so is a wait that had passed the limit and had not ended.`,
		Fixes: []string{
			"Refresh tokens and cached values ahead of time, in the background.",
			"Shorten the first back-off of a retry, and find out why the call fails.",
			"Set a deadline, and hedge: send a second call when the first is late.",
		},
	},
	Needs: []*Need{needRequests, needTrace},
	Run:   findSlowWaits,
}

const tailWaitFloor = 20 * time.Millisecond

func findSlowWaits(ev *evidence.Evidence) ([]Finding, string) {
	selects := func(c *traced.Cause) bool {
		return c.Activity == traced.Network || c.Activity == traced.Timer || (c.Activity == traced.Channel && c.Blocker == traced.Nobody)
	}
	if !ev.Serves() {
		return unansweredCalls(ev, selects), ""
	}
	cohorts := handlers(ev)
	hurts := func(m impact) bool {
		// A request that makes one call more than another is doing more work. This looks for a wait out of all proportion.
		stark := m.tailLatency >= 4*m.typicalLatency || m.excess() >= 4*tailWaitFloor
		return m.hurtsTail(tailWaitFloor) && stark && m.tail >= 3*m.typical && (m.cohort.Limit > 0 || !isStallOfAll(m))
	}
	key := func(c *traced.Cause) string { return c.Activity.String() + " " + callSite(c.Place()) }
	waits := findWaits(cohorts, selects, key, hurts)
	var findings []Finding
	for _, w := range waits {
		if w.hurts {
			findings = append(findings, slowWaitFinding(ev, w))
		}
	}
	if len(findings) == 0 {
		findings = unansweredCalls(ev, selects)
	}
	for _, w := range waits {
		if w.typicalShare() >= 0.25 && w.typical >= time.Millisecond {
			return findings, fmt.Sprintf("every request pays the %s in %s", units.Duration(w.typical), w.heaviest((*traced.Cause).Place).Culprit().Short())
		}
	}
	return findings, ruleOutWaits(waits, "a call or a timer")
}

// unansweredCalls finds the wait in which requests that passed a trigger's limit still were when the
// trace ended. Without such a limit they could be long polls.
func unansweredCalls(ev *evidence.Evidence, selects selector) []Finding {
	limit := ev.Manifest.Incident.LatencyLimit()
	places, longest := stillWaiting(ev, max(limit, stuckAfter), selects)
	if limit == 0 || len(places) == 0 {
		return nil
	}
	f := Finding{Problem: true, Cost: Cost{Tail, 1}}
	f.blames("waiting", places.Heaviest())
	f.relatesCallers()
	f.Summary = "A wait in " + f.Culprit.Short() + " does not end"
	f.shows(stillWaitingSentence(places, longest))
	f.Fix = "Give it a deadline, and look at what it waits for. If the handler streams by design, leave it out of the watch with --skip-handler."
	return []Finding{f}
}

// callSite tells apart calls that share a helper, by all of the user's frames.
func callSite(s stack.Stack) string {
	return s.Culprit().Function + "\n" + ownFrames(s).Key()
}

func ownFrames(s stack.Stack) stack.Stack {
	return slices.DeleteFunc(slices.Clone(s), func(f stack.Frame) bool { return !f.Own() })
}

// isStallOfAll reports whether a call that every request makes was slow only once
// or twice, and briefly. A hiccup of the host or of the backend looks like that.
func isStallOfAll(m impact) bool {
	return m.typicalShare() >= 0.1 && (m.recurrences < 3 || m.excess() < 2*tailWaitFloor) && m.excess() < 200*time.Millisecond
}

func slowWaitFinding(ev *evidence.Evidence, w wait) Finding {
	f := Finding{Problem: true, Cost: Cost{Tail, w.tailShare()}}
	f.blames("waiting", w.heaviest((*traced.Cause).Place))
	f.relatesCallers()
	w.mark(&f)
	typical := "The typical request does not wait there."
	if w.typicalShare() >= 0.01 {
		typical = "The typical request waits " + units.Duration(w.typical) + "."
	}
	slow := fmt.Sprintf("The slowest requests%s wait %s of their %s, and up to %s.",
		w.scope(), units.Duration(w.tail), units.Duration(w.tailLatency), units.Duration(w.worst))
	if len(w.cohort.Slowest) == 1 {
		slow = fmt.Sprintf("One request%s waited %s of its %s.", w.scope(), units.Duration(w.tail), units.Duration(w.tailLatency))
	}
	f.shows(slow + " " + typical)
	if period := w.period(); period > 0 {
		f.shows("It comes back every " + units.Duration(period) + ".")
	}
	if w.share(func(c *traced.Cause) bool { return c.Traits.Any(known.Dial | known.Handshake) }) > 0.5 {
		f.marks |= inHandshakes
	}
	switch {
	case w.causes()[0].Activity == traced.Timer:
		f.Summary = "Slow requests wait for a timer in " + f.Culprit.Short()
		f.Fix = "If this is a retry's back-off, start it shorter, and find out why the first try fails. If it is a timeout or a poll, wait for the event itself."
	case w.typicalShare() >= 0.01:
		f.Summary = "A call from " + f.Culprit.Short() + " is sometimes slow"
		f.Fix = "Look at the service that it calls. Meanwhile set a deadline, or send a second call when the first is late."
	default:
		f.Summary = "Slow requests make a call that typical ones do not, from " + f.Culprit.Short()
		f.Fix = "Take the call off the request's path: refresh ahead of time in the background, and serve the old value meanwhile."
	}
	// A call that every request makes cannot be removed, so there is nothing to estimate.
	if w.typicalShare() < 0.01 {
		f.Estimate = estimate(ev, w.selects)
	}
	return f
}
