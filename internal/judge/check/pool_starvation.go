package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var poolStarvation = &Check{
	Name: "pool-starvation",
	Doc: Doc{
		Title: "Waiting for a connection or a slot of a bounded pool, and who has the slots",
		LooksFor: `Requests that wait until another request gives something back: a connection of database/sql or
			net/http, a semaphore, a channel used as a pool.`,
		Measures: `A wait on a channel or a sync.Cond that another request ends, in the trace. No pool has to be known
			by name. It is judged as a queue. The culprit is the application's code that keeps slots longest in all.
			Where no connection of database/sql comes back, it is the query whose rows or transaction the source leaves open.`,
		Fixes: []string{
			"Raise the bound, if what is behind the pool can take more.",
			"Hold a slot for less: close rows and bodies at once, and make no other call while holding one.",
			"Give slow work its own pool, so that it cannot starve quick work.",
		},
	},
	Needs: []*Need{needTrace, needContention, needGoroutines},
	Run: queue{
		root: blame.Pool, what: "a pool", describe: describePool,
		waits: func(_ stack.Stack, t known.Traits) bool { return t.Any(known.PoolWait) && !t.Any(known.Dial) },
	}.run,
}

func describePool(p *Pass, f *Finding, q parties) {
	waiter, heldByOther := p.pastPool(q.waiter, q.blocker), false
	if holder, share := p.mainHolder(&q); holder == nil {
		f.blamesFrame("waiting", q.waiter, waiter)
	} else {
		f.blamesFrame("held by", holder, p.pastPool(holder, q.waiter))
		// The line that gives a slot back says little. Where the same function makes the call that it is held for, that says more.
		if q.doing != nil {
			if step := p.Ledger.Steps.Of(q.doing); step.Kind == route.Call {
				if f.Call = p.describeCall(step); step.Frame().Function == f.Culprit.Function {
					f.blamesStep("held by", step)
				}
			}
		}
		f.relatesCaller()
		if waiter >= 0 && q.waiter[waiter].Function != f.Culprit.Function {
			f.shows(fmt.Sprintf("%s has %s of the time for which slots are held.", f.Culprit.Short(), units.Percent(share)))
			f.relatesFrame("waiting", q.waiter, waiter)
			heldByOther = policy.Most(share, 1)
		}
		q.showDoing(p, f, "whoever has a slot")
	}
	isSQL := q.waiter.Has("database/sql.(*DB).conn")
	switch {
	case isSQL:
		f.Summary = "Requests wait for a database connection: the pool is used up"
		f.Fix = "Raise db.SetMaxOpenConns (and SetMaxIdleConns with it) if the database can take more, and close rows and transactions before doing other work."
	case q.waiter.Has("net/http.(*Transport).getConn"):
		f.Summary = "Requests wait for an HTTP connection: the client's pool is used up"
		f.Fix = "Raise the Transport's MaxConnsPerHost (and MaxIdleConnsPerHost with it), and close each response body as soon as it is read."
	default:
		f.Summary = "Requests wait for a slot of a bounded pool"
		f.Fix = "Raise the pool's size if what is behind it can take more, or hold a slot for less."
	}
	switch {
	case q.does(critpath.Timer):
		f.Fix = "Do not sleep while holding one. Failing that: " + lowerFirst(f.Fix)
	case q.does(critpath.Network) && q.doing.Traits.Any(known.RoundTrip) && isSQL:
		f.Fix = "Make the call before the transaction or after it, not while holding a connection. Failing that, raise db.SetMaxOpenConns."
	case heldByOther:
		f.Fix = "Make " + f.Culprit.Short() + " quicker, or give it a pool of its own. Failing that: " + lowerFirst(f.Fix)
	case len(q.blocker) == 0 && q.account != nil:
		f.shows("No slot was given back to a waiter in the window.")
		f.Fix = "Look for a path that takes a slot and never gives it back, such as rows, a transaction or a body that is not closed."
	}
	if isSQL && len(q.blocker) == 0 && !p.usesDatabase() {
		p.describeLostConnections(f, q.waiter)
	}
}

// mainHolder returns the stack of the code that kept the pool's slots longest in all, and its
// share of that time. It sets what q's blocker does to what that code does.
func (p *Pass) mainHolder(q *parties) (stack.Stack, float64) {
	if q.account == nil {
		return q.blocker, 0
	}
	var holders stack.Samples
	var causes []*critpath.Cause
	for _, c := range q.account.Causes {
		// A slot may be given back by a goroutine of the library's, on which no code of the application shows.
		holder := c.By
		if known.CallSite(holder, p.Program) < 0 && c.Doing != nil {
			holder = c.Doing.Site
		}
		if p.pastPool(holder, q.waiter) >= 0 {
			holders, causes = append(holders, stack.Sample{Stack: holder, Weight: float64(c.Held)}), append(causes, c)
		}
	}
	groups := stack.GroupBy(holders, func(s stack.Stack) (string, bool) { return s[p.pastPool(s, q.waiter)].Function, true })
	if len(groups) == 0 {
		return nil, 0
	}
	longest := slices.MaxFunc(groups[0].Samples, func(a, b stack.Sample) int { return cmp.Compare(a.Weight, b.Weight) })
	q.doing = causes[slices.IndexFunc(holders, func(s stack.Sample) bool { return s.Weight == longest.Weight })].Doing
	return longest.Stack, policy.Ratio(groups[0].Weight, holders.Total())
}

// pastPool returns the position in s of the code that uses a pool, or -1. A pool that
// the user wrote is the type in whose different methods s and the other party both are.
func (p *Pass) pastPool(s, other stack.Stack) int {
	i, j := known.CallSite(s, p.Program), known.CallSite(other, p.Program)
	if i < 0 || j < 0 || s[i].Function == other[j].Function || s[i].Receiver() == "" || s[i].Receiver() != other[j].Receiver() || known.ClientOf(s) > known.Helper {
		return i
	}
	for pool := s[i].Receiver(); i+1 < len(s) && s[i].Receiver() == pool && known.Application(s[i+1]); {
		i++
	}
	return i
}
