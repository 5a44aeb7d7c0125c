package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var goroutineLeak = &Check{
	Name: "goroutine-leak",
	Doc: Doc{
		Title: "Goroutines that pile up and never finish, and where they were made",
		LooksFor: `Growth. Many parked goroutines are not a leak, and nor is a pool that grows and levels off. A goroutine
			that waits for longer than the window, and then ends, cannot be told from a leak: use a longer --duration.`,
		Measures: `Goroutine snapshots through the window and after the load stops. One kind must gain 20 or more, in both
			halves of the window and at its end, and the trace must show that they do not get out again. The trace names who
			started them. Goroutines that the runtime's goroutineleak profile lists are always reported. One snapshot gives only a note.`,
		Fixes: []string{
			"Close or stop what owns the goroutine: a decoder, a ticker, a client, a response body.",
			"Give a result channel a buffer of 1, so that a sender whose receiver has gone can finish.",
			"Select on the context's Done channel beside every wait.",
		},
	},
	Needs: []*Need{needGoroutineSeries, needGoroutines, needTrace},
	Run:   findGoroutineLeaks,
}

var needGoroutineSeries = &Need{
	What: "goroutine profiles from two moments",
	How:  needGoroutines.How,
	Met:  func(ev *evidence.Evidence) bool { return ev.Goroutines != nil && len(ev.Goroutines.Totals) > 1 },
}

func findGoroutineLeaks(ev *evidence.Evidence) ([]Finding, string) {
	var findings []Finding
	for _, p := range findPileups(ev) {
		if p.moving || (p.requests && known.Of(p.stack).Any(known.Mutex|known.PoolWait)) {
			continue
		}
		f := Finding{Problem: true, Cost: Cost{Growth, p.share(ev)}, Fix: leakFix(p.stack)}
		p.blame(&f, "parked in")
		f.relatesCallers()
		f.Summary = "Goroutines pile up in " + p.stack.Culprit().Short() + " and never finish"
		f.shows(p.sentence(ev))
		// One forgotten Close can leave goroutines of several kinds.
		if len(findings) > 0 && sameCode(&findings[0], &f) {
			findings[0].shows(fmt.Sprintf("With them, %s more in %s.", units.Count(p.gained), p.stack.Culprit().Short()))
			continue
		}
		findings = append(findings, f)
	}
	if ev.Goroutines != nil {
		findings = append(findings, parkedCrowds(ev)...)
	}
	return findings, goroutineTrend(ev)
}

// parkedCrowds reports goroutines that the runtime proved leaked, and in a lone snapshot those that may be.
func parkedCrowds(ev *evidence.Evidence) []Finding {
	const crowd = 50
	var findings []Finding
	total := ev.Goroutines.Totals[len(ev.Goroutines.Totals)-1]
	for _, p := range ev.Goroutines.Places {
		suspect := len(ev.Goroutines.Totals) == 1 && p.Count() >= crowd && len(findings) < 3 &&
			!isServerPlumbing(p.Traits) && !p.Traits.Any(known.Serving|known.Mutex|known.PoolWait) && !known.RuntimeOwned(p.Stack)
		if p.Leaked == 0 && !suspect {
			continue
		}
		f := Finding{Cost: Cost{Growth, ratio(max(p.Leaked, p.Count()), total)}, Fix: leakFix(p.Stack)}
		pileup{stack: p.Stack, creator: p.Creator}.blame(&f, "parked in")
		f.Summary = fmt.Sprintf("%s are parked in %s", units.Plural(p.Count(), "goroutine"), p.Stack.Culprit().Short())
		switch {
		case p.Leaked > 0:
			f.Problem = p.Leaked >= smallestPileup
			f.Summary = fmt.Sprintf("%s in %s can never wake", units.Plural(p.Leaked, "goroutine"), p.Stack.Culprit().Short())
			f.shows("The runtime found that nothing can reach what they wait for.")
		case p.Count() >= multitude && p.Longest-p.Shortest >= 5*time.Minute:
			// A pool's workers are made together, or take turns. These came one by one and stayed.
			f.Problem = true
			f.shows(fmt.Sprintf("They have waited from %d to %d minutes.", int(p.Shortest.Minutes()), int(p.Longest.Minutes())))
		default:
			f.shows(fmt.Sprintf("That is %s of all. One snapshot cannot tell a leak from a pool: add a later one to see whether they grow.", units.Percent(f.Cost.Share)))
		}
		findings = append(findings, f)
	}
	return findings
}

func leakFix(parked stack.Stack) string {
	switch traits := known.Of(parked); {
	case parked.Has("net/http.(*persistConn).readLoop"), parked.Has("net/http.(*persistConn).writeLoop"):
		return "Each is half of an HTTP connection that was left open. Close every response body, and share one Transport instead of making one per call."
	case parked.Has("database/sql.(*DB).connectionOpener"):
		return "Each belongs to a sql.DB that was never closed. Open one for the whole process."
	case parked.Has("database/sql.(*Rows).awaitDone"), parked.Has("database/sql.(*Tx).awaitDone"):
		return "Each watches rows or a transaction that were never closed. Defer rows.Close or tx.Rollback."
	case !parked.Culprit().Own() && !parked.Culprit().Standard():
		return "They belong to a value from " + parked.Culprit().Package() + " that is dropped while still running. Close or stop it after use, or make one and share it."
	case traits.Any(known.ChanSend):
		return "They send to a receiver that has gone. Give the channel a buffer for every result, or select on the context's Done as well."
	}
	return "Give them a way out: close the channel that they read, or select on a context that is cancelled when the work is over."
}
