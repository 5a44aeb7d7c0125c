package check

import (
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var poolStarvation = &Check{
	Name: "pool-starvation",
	Doc: Doc{
		Title: "Waiting for a connection or a slot of a bounded pool",
		LooksFor: `Requests that wait until another request gives something back: a connection of database/sql or
			net/http, a semaphore, a channel used as a pool.`,
		Measures: `A wait on a channel or a sync.Cond that another request ends, in the trace. No pool has to be known
			by name. It is a problem at the same levels as lock-contention.`,
		Fixes: []string{
			"Raise the bound, if what is behind the pool can take more.",
			"Hold a slot for less: close rows and bodies at once, and make no other call while holding one.",
			"Give slow work its own pool, so that it cannot starve quick work.",
		},
	},
	Needs: []*Need{needTrace, needContention, needGoroutines},
	Run: queue{
		what:    "a pool",
		selects: func(c *traced.Cause) bool { return c.Blocker == traced.Pool },
		waiting: func(t known.Traits) bool { return t.Any(known.PoolWait) && !t.Any(known.Dial) },
		tell:    tellOfPool,
	}.run,
}

func tellOfPool(_ *evidence.Evidence, f *Finding, story queueStory) {
	if pool := story.waiting.Culprit(); pool.Own() && pool.Function != story.blocker.Culprit().Function {
		story.waiting, story.blocker = pastPool(story.waiting, story.blocker), pastPool(story.blocker, story.waiting)
	}
	holder, holderIsOwn := story.blocker.Caller()
	waiter, _ := story.waiting.Caller()
	// Where the holders are the waiters, the line that asks for a slot says more than the one that returns it.
	role := "held by"
	if !holderIsOwn || holder.Function == waiter.Function {
		role, story.blocker = "waiting", story.waiting
	}
	story.blame(f, role, "whoever has a slot")
	switch {
	case story.waiting.Has("database/sql.(*DB).conn"):
		f.Summary = "Requests wait for a database connection: the pool is used up"
		f.Fix = "Raise db.SetMaxOpenConns (and SetMaxIdleConns with it) if the database can take more, and close rows and transactions before doing other work."
	case story.waiting.Has("net/http.(*Transport).getConn"):
		f.Summary = "Requests wait for an HTTP connection: the client's pool is used up"
		f.Fix = "Raise the Transport's MaxConnsPerHost (and MaxIdleConnsPerHost with it), and close each response body as soon as it is read."
	default:
		f.Summary = "Requests wait for a slot of a bounded pool"
		f.Fix = "Raise the pool's size if what is behind it can take more, or hold a slot for less."
	}
	switch {
	case story.does(traced.Timer):
		f.Fix = "Do not sleep while holding one. Failing that: " + lowerFirst(f.Fix)
	case story.does(traced.Network) && story.doing.Traits.Any(known.RoundTrip) && story.waiting.Has("database/sql.(*DB).conn"):
		f.Fix = "Make the HTTP call before the transaction or after it, not while holding a connection. Failing that, raise db.SetMaxOpenConns."
	}
}

// pastPool drops the frames of a pool that the user wrote: the methods of the type
// that both the waiter and the holder are in.
func pastPool(s, other stack.Stack) stack.Stack {
	pool := other.Culprit().Receiver()
	i := s.CulpritIndex()
	for pool != "" && i >= 0 && i+1 < len(s) && s[i].Receiver() == pool && !s[i+1].Standard() {
		s, i = s[i+1:], 0
	}
	return s
}
