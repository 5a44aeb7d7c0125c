package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
)

// This file blames the waits in which goroutines take turns: at a lock, at a pool, or behind a consumer.

// holdState is what a goroutine knows of the queues that it has been in or has served.
type holdState struct {
	acquiredAt time.Duration // when its last wait for a lock or a pool ended,
	waitedFor  hold          // and who had made it wait
	lastWoke   *goroutine
	answers    [3]time.Duration // the last times that it answered requests, latest first
}

// A hold is a time for which one place kept a lock.
type hold struct {
	by       *site
	doing    *critpath.Cause
	from, to time.Duration
	// A hold can join several in a row. doing is of the one that lasted doingFor, until doingUntil.
	doingFor, doingUntil time.Duration
}

func (h hold) overlap(from time.Duration) time.Duration {
	if h.by == nil {
		return 0
	}
	return h.to - max(h.from, from)
}

// briefHold is too short for what its holder did to matter.
const briefHold = 10 * time.Microsecond

// mostly returns the cause that had most of g's path in a time, or nil.
func (a *analysis) mostly(g *goroutine, from, to time.Duration) *critpath.Cause {
	if to-from < briefHold {
		return nil
	}
	return a.folder.Largest(g.path, from, to)
}

// innermost returns what a blocker did. One that waited for another did what that one did.
func innermost(c *critpath.Cause) *critpath.Cause {
	if c != nil && c.Doing != nil {
		return c.Doing
	}
	return c
}

// spendOnLock blames a wait on whoever held the lock for most of it.
func (a *analysis) spendOnLock(w wake) {
	g := w.sleeper
	key := causeKey{activity: critpath.Lock, blocker: critpath.Holder, at: g.at}
	if w.waker != nil {
		longest := a.acquire(w)
		// A waiter that came late breaks the chain, so the site remembers a long hold until its queue must have drained.
		if kept := g.at.lastHold; longest.to-longest.from >= kept.to-kept.from || a.now-kept.to > 4*(kept.to-kept.from) {
			g.at.lastHold = longest
		}
		key.by, key.doing = longest.by, longest.doing
	}
	a.spend(g, a.cause(key), a.now, 1)
}

// acquire passes a lock to the sleeper, and returns the hold that took most of its wait. That
// need not be the waker's: waiters pass a lock down their queue, and a newcomer
// can take it for an instant in between.
func (a *analysis) acquire(w wake) hold {
	g, waker, from := w.sleeper, w.waker, w.sleeper.since
	longest := hold{by: w.by, from: max(from, waker.acquiredAt, waker.workingSince()), to: a.now}
	if doing := a.mostly(waker, longest.from, a.now); doing != nil {
		longest.doing, longest.doingFor, longest.doingUntil = innermost(doing), a.now-longest.from, a.now
		// A holder that waited for a second lock is a victim too.
		if inner := a.keys[doing.ID].by; doing.Blocker == critpath.Holder && inner != nil {
			longest.by = inner
		}
	}
	for _, earlier := range [...]hold{waker.waitedFor, g.at.lastHold} {
		switch overlap := earlier.overlap(from); {
		case overlap <= 0:
		case earlier.by == longest.by:
			if earlier.doingUntil > from && earlier.doingFor > 2*longest.doingFor {
				longest.doing, longest.doingFor, longest.doingUntil = earlier.doing, earlier.doingFor, earlier.doingUntil
			}
			longest.from = min(longest.from, earlier.from)
		case overlap > longest.overlap(from):
			longest = earlier
		}
	}
	g.acquiredAt, g.waitedFor = a.now, longest
	return longest
}

// isPoolHandover reports whether the waker gave up something that the sleeper needs for itself.
// mine and theirs are the requests that the two work for, if any.
func (a *analysis) isPoolHandover(w wake, mine, theirs *goroutine) bool {
	at := w.sleeper.at
	if at.traits.Any(known.PoolWait) {
		return !w.by.traits.Any(known.DialHelper|known.Handshake) && !at.traits.Any(known.Dial)
	}
	if at.traits.Any(known.RoundTrip|known.ReadsReply|known.WaitGroup) || w.by.traits.Any(known.ConnReader) || !w.by.foreign {
		return false
	}
	// Closing a channel also announces a result that the waiters share.
	if !w.by.releases && !w.by.traits.Any(known.ChanSend|known.ChanReceive|known.Select|known.Signal) {
		return false
	}
	if mine == nil {
		return w.sleeper.group == w.waker.group && theirs == nil && (w.on == sched.OnSend || w.by.releases)
	}
	if w.waker.serving() == mine || theirs == nil || w.by.releases {
		return w.by.releases && w.waker.serving() != mine
	}
	// A slot is given back by code that takes one too, and a result or an event is sent by other code.
	return w.by.traits.Any(known.ChanReceive) || (theirs == w.waker && (theirs.request.start < w.sleeper.since || theirs.acquiredAt > 0) && sharesCode(at, w.by))
}

// sharesCode reports whether two sites have an application's function or type in common, below their handlers.
func sharesCode(a, b *site) bool {
	inner := func(s *site) int { return len(s.stack) - max(s.depth-1, 0) }
	for _, f := range a.stack[:inner(a)] {
		for _, other := range b.stack[:inner(b)] {
			if !f.Standard() && (f.Function == other.Function || (f.Receiver() != "" && f.Receiver() == other.Receiver())) {
				return true
			}
		}
	}
	return false
}

// spendOnPool blames a wait on whoever gave the slot back. Those who keep slots longest give
// them back least often, so each cause also adds up for how long its slots were held.
func (a *analysis) spendOnPool(w wake) {
	g, waker := w.sleeper, w.waker
	from := max(waker.acquiredAt, waker.workingSince())
	cause := a.cause(causeKey{activity: critpath.Channel, blocker: critpath.Pool, at: g.at, by: w.by, doing: innermost(a.mostly(waker, from, a.now))})
	cause.Held += a.now - from
	g.acquiredAt, g.at.queue = a.now, critpath.Pool
	a.spend(g, cause, a.now, 1)
}

// isBackPressure reports whether the sleeper could not send until the waker, a worker, made room.
func (w wake) isBackPressure(mine *goroutine) bool {
	sending := w.on == sched.OnSend || (w.on == sched.OnSelect && w.by.traits.Any(known.ChanReceive))
	return sending && w.by.foreign && (mine == nil || w.waker.serving() != mine)
}

// spendOnConsumer accounts for the part of a wait in which the waker served others.
func (a *analysis) spendOnConsumer(w wake, until time.Duration) {
	g := w.sleeper
	doing := innermost(a.mostly(w.waker, max(g.since, w.waker.born), until))
	g.at.queue = critpath.Consumer
	a.spend(g, a.cause(causeKey{activity: critpath.Channel, blocker: critpath.Consumer, at: g.at, by: w.by, doing: doing}), until, 1)
}

// sameBatch is the gap within which a worker's answers count as given together. A wake
// from a select is more likely the taking of the next item, so those must be closer.
const sameBatch, sameSelects = 100 * time.Microsecond, 10 * time.Microsecond

// answer notes that a worker answers a request that has waited since a moment. It returns when that request's
// turn came, and whether it queued. Waiting out the one job that was under way, as in a group commit, is no queue.
func (worker *goroutine) answer(at *site, now, since time.Duration) (turn time.Duration, queued bool) {
	if answers := &worker.answers; now-answers[0] > sameBatch || (now-answers[0] > sameSelects && at.traits.Any(known.Select)) {
		answers[2], answers[1] = answers[1], answers[0]
	}
	worker.answers[0] = now
	return max(worker.answers[1], since), worker.answers[2] > since
}
