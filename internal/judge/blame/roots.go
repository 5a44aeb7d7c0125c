package blame

import (
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// rootOf returns the account that a cause's time goes to. It returns nil for
// computing, and for the wait behind others' computing, which go by CPU samples.
func (l *Ledger) rootOf(c *critpath.Cause) *Account {
	c = l.behind(c)
	step := l.Steps.Of(c)
	switch {
	case c.Blocker == critpath.Observer || c.Traits.Any(known.Footprint):
		return l.The(Host)
	case c.Traits.Any(known.GCForced):
		return l.The(Forced)
	case c.Collecting():
		return l.Collector
	case c.Activity == critpath.Pause:
		return l.open(accountKey{root: Pause, name: PauseName(c.Reason, c.By)})
	case c.Blocker == critpath.Background:
		return l.The(Rival)
	case c.Activity == critpath.Running, c.Blocker == critpath.Requests && l.cpu.short:
		return nil
	}
	key := accountKey{root: rootOfKind[step.Kind], step: step}
	switch key.root {
	case Host, Awaited, Dial:
		key.step = nil
	case Lock:
		if key = (accountKey{root: Lock, name: blockerName(c)}); c.Traits.Any(known.DescriptorLock) {
			key.root = Descriptor
		}
	case Consumer:
		key = accountKey{root: Consumer, name: blockerName(c)}
	case Pool:
		key = accountKey{root: Pool, name: poolName(c)}
	case Disk, Process:
		// A file is opened, written and synced on different lines, for one reason.
		key = accountKey{root: key.root, name: step.Frame().Function}
	}
	return l.open(key)
}

var rootOfKind = map[route.Kind]Root{
	route.Call: Call, route.Dial: Dial, route.Disk: Disk, route.Process: Process, route.Timer: Timer,
	route.Lock: Lock, route.Pool: Pool, route.Queue: Consumer, route.Event: Awaited, route.Unexplained: Stuck,
}

// behind returns the cause itself, or for a queue that is only a messenger, what its blocker waited for.
func (l *Ledger) behind(c *critpath.Cause) *critpath.Cause {
	if c.Doing != nil && l.holdsUpTheQueue(c, c.Doing) {
		return c.Doing
	}
	return c
}

// holdsUpTheQueue reports whether a queue is only the messenger: its blocker could not get on, or
// was waiting for the disk at the end of a pipeline. Another lock or a larger pool would change nothing.
func (l *Ledger) holdsUpTheQueue(c, doing *critpath.Cause) bool {
	switch doing.Activity {
	case critpath.Assist, critpath.Sweep, critpath.Pause:
		return true
	case critpath.Running:
		return c.Blocker == critpath.Pool && l.cpu.short
	case critpath.Processor:
		// A descriptor's holder is in a system call, and gives up its processor as a rule.
		return len(doing.At) == 0 && !c.Traits.Any(known.DescriptorLock)
	}
	return doing.Traits.Any(known.Sync) && (c.Blocker == critpath.Consumer || c.Shared)
}

// blockerName tells locks and consumers apart by the function that others wait for.
func blockerName(c *critpath.Cause) string {
	if len(c.By) == 0 {
		return "waiting " + c.Site.Culprit().Function
	}
	return c.By.Culprit().Function
}

// poolName tells pools apart by the function in which their waiters wait.
func poolName(c *critpath.Cause) string {
	for _, f := range c.At {
		if known.OfFunction(f.Function).Any(known.PoolWait) {
			return f.Function
		}
	}
	return c.At.Culprit().Function
}

// adoptOpenWaits gives the waits that had not ended, whose blocker the trace does not name, to whoever most blocked others there.
func (l *Ledger) adoptOpenWaits(time map[*critpath.Cause]float64) {
	type place struct {
		blocker  critpath.Blocker
		function string
	}
	causes := l.ev.Trace.Causes
	dearest := map[place]*critpath.Cause{}
	for _, c := range causes {
		if at := (place{c.Blocker, c.At.Culprit().Function}); len(c.By) > 0 && time[c] > time[dearest[at]] {
			dearest[at] = c
		}
	}
	for _, c := range causes {
		if len(c.By) == 0 && (c.Blocker == critpath.Holder || c.Blocker == critpath.Consumer || c.Blocker == critpath.Pool) {
			if like := dearest[place{c.Blocker, c.At.Culprit().Function}]; like != nil {
				l.byCause[c.ID] = l.byCause[like.ID]
			}
		}
	}
}

// settleRoots tells apart the roots that only their measurements distinguish.
func (l *Ledger) settleRoots() {
	for _, a := range l.accounts {
		switch {
		case a.Root == Call && a.Count >= policy.ManyCalls:
			a.Root = Loop
		case a.Root == Timer && l.isLongPoll(a):
			a.Root = Awaited
		case a.Root == Garbage && a == l.Collector && l.collectionMakesTheTail(a):
			a.Root = Assisted
		}
	}
	for _, queue := range l.Of(Lock, Descriptor, Consumer, Pool) {
		doing := queue.Doing()
		if doing == nil || len(doing.At) == 0 {
			continue
		}
		inside := l.byCause[doing.ID]
		if inside == nil {
			inside = l.cpuAccountOf(doing.At)
		}
		if first := inside.Within; first != nil && first != queue && first.Within != queue && queue.Within == nil && inside.Root == Disk {
			queue.Within = first // a second lock that is held across the same write
		}
		if inside != queue && inside.Within == nil && policy.PartOf(inside.Shares, queue.Shares) {
			inside.Within = queue
		}
	}
}

// isLongPoll reports whether a timer is the timeout of a wait for an event: a select that
// an event ends at other times, or one that waits too long to be a pause between two tries.
func (l *Ledger) isLongPoll(timer *Account) bool {
	c := timer.Causes
	if len(c) == 0 || !c[0].Traits.Any(known.Select) || c[0].Traits.Any(known.Limiter) || c[0].Shared {
		return false
	}
	for _, other := range l.The(Awaited).Causes {
		if other.Outer().Culprit() == c[0].Outer().Culprit() {
			return true
		}
	}
	return len(timer.Impacts) > 0 && timer.Impacts[0].Worst >= policy.LongPoll && timer.Count < policy.ManySleeps && !l.followsACall(timer) && !l.inAClient(c[0])
}

// inAClient reports whether a wait is in a dependency that opens connections, so that it waits for an answer and not for news.
func (l *Ledger) inAClient(c *critpath.Cause) bool {
	at := c.At.Culprit()
	return !l.ev.Program.Owns(at) && slices.ContainsFunc(l.ev.Trace.Dials, func(d traced.DialGroup) bool { return d.Stack.Culprit().Package() == at.Package() })
}

// followsACall reports whether the requests that wait for a timer have, as a rule, made a call before it.
func (l *Ledger) followsACall(timer *Account) bool {
	with, after := 0.0, 0.0
	for _, r := range l.requests() {
		called := false
		for _, part := range l.Steps.Parts(r) {
			if part.Step == timer.Step {
				if with += r.Weight; called {
					after += r.Weight
				}
			}
			called = called || part.Step.Kind == route.Call
		}
	}
	return policy.Most(after, with)
}

// collectionMakesTheTail reports whether a source of garbage hurts the slowest requests, and by the collector's work above all.
func (l *Ledger) collectionMakesTheTail(a *Account) bool {
	impact, harm := l.Harm(a, policy.Churn)
	if harm != policy.InTail && harm != policy.InOneMode {
		return false
	}
	collecting := impact.Cohort.Slowest.Mean(func(r *critpath.Request) time.Duration {
		return r.Lost(func(c *critpath.Cause) bool { return l.byCause[c.ID] == a })
	})
	return l.ev.CPU != nil && !l.cpu.short && policy.Ratio(collecting, impact.Excess()) >= policy.AllocatorShare
}
