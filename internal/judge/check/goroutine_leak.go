package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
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

func findGoroutineLeaks(p *Pass) (findings []Finding, ruledOut string) {
	for _, pile := range p.Ledger.Pileups {
		if pile.Moving || (pile.Requests && known.Of(pile.Stack).Any(known.Mutex|known.PoolWait)) {
			continue
		}
		f := p.pileup(pile, "parked in")
		f.relatesCaller()
		f.Summary, f.Fix = "Goroutines pile up in "+pile.Stack.Culprit().Short()+" and never finish", leakFix(pile.Stack)
		// One forgotten Close can leave goroutines of several kinds.
		if len(findings) > 0 && p.sameOrigin(&findings[0], &f) {
			findings[0].shows(fmt.Sprintf("With them, %s more in %s.", units.Count(pile.Gained), pile.Stack.Culprit().Short()))
			continue
		}
		findings = append(findings, f)
	}
	if p.Goroutines != nil {
		findings = append(findings, p.parkedCrowds()...)
	}
	return findings, p.goroutineTrend()
}

// sameOrigin reports whether one function of the user's leads to both findings' goroutines.
func (p *Pass) sameOrigin(a, b *Finding) bool {
	first, found := a.Caller(p.Program)
	second, _ := b.Caller(p.Program)
	return a.Culprit.Function == b.Culprit.Function || (found && first.Function == second.Function)
}

// parkedCrowds reports goroutines that the runtime proved leaked, and in a lone snapshot those that may be.
func (p *Pass) parkedCrowds() (findings []Finding) {
	total := p.Goroutines.Totals[len(p.Goroutines.Totals)-1]
	for _, place := range p.Goroutines.Places {
		suspect := len(p.Goroutines.Totals) == 1 && place.Count() >= policy.Crowd && len(findings) < policy.MostLeaks &&
			!place.Plumbing && !place.InRequest && !place.Traits.Any(known.Mutex|known.PoolWait) && !known.RuntimeOwned(place.Stack)
		if place.Leaked == 0 && !suspect {
			continue
		}
		share, name := policy.Ratio(max(place.Leaked, place.Count()), total), place.Stack.Culprit().Short()
		f := Finding{Summary: fmt.Sprintf("%s are parked in %s", units.Plural(place.Count(), "goroutine"), name), Fix: leakFix(place.Stack)}
		f.blamesGoroutines("parked in", place.Stack, place.Creator)
		switch {
		case place.Leaked > 0:
			f.Grade = policy.Parked(share, place.Leaked >= policy.SmallestPileup)
			f.Summary = fmt.Sprintf("%s in %s can never wake", units.Plural(place.Leaked, "goroutine"), name)
			f.shows("The runtime found that nothing can reach what they wait for.")
		case place.Count() >= policy.Multitude && place.Longest-place.Shortest >= policy.StaggeredWaits:
			f.Grade = policy.Parked(share, true)
			f.shows(fmt.Sprintf("They have waited from %d to %d minutes.", int(place.Shortest.Minutes()), int(place.Longest.Minutes())))
		default:
			f.Grade = policy.Parked(share, false)
			f.shows(fmt.Sprintf("That is %s of all. One snapshot cannot tell a leak from a pool: add a later one to see whether they grow.", units.Percent(share)))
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
