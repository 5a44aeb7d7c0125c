package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A wake is the end of a wait: the moment at which a trace says who caused it.
type wake struct {
	sleeper, waker *goroutine // waker is nil for the network poller and timers
	by             *site
	from           int64
}

func (a *analysis) unblock(e *exectrace.Event) {
	g := a.goroutine(e.Target)
	if g == nil {
		return
	}
	w := wake{sleeper: g, waker: a.goroutine(e.G), by: a.site(e.Stack), from: g.since}
	if w.waker != nil && !w.waker.watcher && (g.reason != onNetwork || w.by.stage == httpReplied) && w.by != a.nowhere {
		a.observe(w.waker, w.by, e.Kind)
		if !g.watcher {
			a.settle(w.waker)
		}
	}
	if g.watcher {
		a.enter(g, exectrace.Runnable)
		return
	}
	// What a connection waits for between requests is part of no story.
	if !g.inherited && g.at.stage != httpIdle && g.at.stage != httpReplied {
		a.explain(w)
	}
	if g.inherited {
		g.remember(episode{0, a.now, a.inheritedWait(w)})
		// A queue from before the trace hands the lock on, and with it the blame, to those who joined it since.
		if w.waker != nil && w.by.traits.Any(known.Mutex) {
			w.from = 0
			a.acquire(w)
		}
	}
	ended := &g.at.ended
	if g.inherited && g.group != nil {
		ended = &g.group.inheritedEnded // its stack may not be known
	}
	ended.note(a.now-g.entered, w.waker == nil && g.reason != onNetwork)
	g.since, g.wokeAt, g.pausedAt = a.now, a.now, a.pauseClock()
	a.enter(g, exectrace.Runnable)
	a.wakeFromIdle(g)
}

// inheritedWait returns the likeliest cause of a wait that began before the trace, which gives no reason for it.
func (a *analysis) inheritedWait(w wake) *Cause {
	switch at := w.sleeper.at; {
	case w.waker != nil && w.by.foreign:
		return a.plain(Channel, at)
	case at.stack.Has("time.Sleep") || at.traits.Any(known.Select|known.ChanReceive):
		return a.plain(Timer, at)
	default:
		return a.plain(Network, at)
	}
}

// explain spends the sleeper's wait on its causes.
func (a *analysis) explain(w wake) {
	g := w.sleeper
	switch {
	case g.chore != nil:
		a.spendOnChore(g, w.from)
	case g.reason == onNetwork:
		a.spendOnOutsideWait(w, Network)
	case g.reason == onSleep:
		a.spendOnOutsideWait(w, Timer)
	case g.reason == onPreemption:
		a.spend(g, a.cause(causeKey{activity: Processor, blocker: Collector}), w.from, a.now)
	case g.reason == onCollector || g.at.traits.Any(known.GCPhase|known.GCForced):
		a.spend(g, a.plain(Assist, g.at), w.from, a.now)
	case g.reason == onSync && g.at.traits.Any(known.WorldStop) && a.collector.lastPause != nil:
		a.spend(g, a.collector.lastPause, w.from, a.now)
	case g.reason == onSync && !g.at.traits.Any(known.WaitGroup):
		a.spendOnHolder(w, Lock, Holder)
	case g.reason == onOther:
		a.spend(g, a.plain(Channel, g.at), w.from, a.now)
	case w.waker == nil || w.by == a.nowhere || w.by.traits.Any(known.Deadline):
		a.spendOnOutsideWait(w, Timer)
	default:
		a.explainChannel(w)
	}
}

// pollerLag is how soon after a pause a wake must come to have been held up by it.
const pollerLag = int64(300 * time.Microsecond)

// spendOnOutsideWait accounts for a wait that no goroutine ended. Nothing polls the
// network or runs timers in a pause, so a wake straight after one was due at some
// time within it. The trace does not say when, and the pause is charged in full.
func (a *analysis) spendOnOutsideWait(w wake, activity Activity) {
	end := a.now
	if c := &a.collector; c.paused || (c.pauseEnded > w.from && a.now-c.pauseEnded < max(pollerLag, (c.pauseEnded-c.pauseBegan)/8)) {
		end = max(c.pauseBegan, w.from)
	}
	a.spend(w.sleeper, a.plain(activity, w.sleeper.at), w.from, end)
	if end < a.now {
		a.spend(w.sleeper, a.collector.lastPause, end, a.now)
	}
}

// A hold is a time for which one place kept a lock, or a pool's slot.
type hold struct {
	by       *site
	doing    *Cause
	from, to int64
	// A hold can join several in a row. doing is of the one that lasted doingFor, until doingUntil.
	doingFor, doingUntil int64
}

func (h hold) overlap(from int64) int64 {
	if h.by == nil {
		return 0
	}
	return h.to - max(h.from, from)
}

// spendOnHolder blames a wait on whoever held the lock for most of it.
func (a *analysis) spendOnHolder(w wake, activity Activity, blocker Blocker) {
	g := w.sleeper
	key := causeKey{activity: activity, blocker: blocker, at: g.at}
	if w.waker != nil {
		longest := a.acquire(w)
		// A waiter that came late breaks the chain, so the site remembers a long hold until its queue must have drained.
		if kept := g.at.lastHold; longest.to-longest.from >= kept.to-kept.from || a.now-kept.to > 4*(kept.to-kept.from) {
			g.at.lastHold = longest
		}
		key.by, key.doing = longest.by, longest.doing
	}
	a.spend(g, a.cause(key), w.from, a.now)
}

// acquire passes a lock to the sleeper, and returns the hold that took most of its wait. That
// need not be the waker's: waiters pass a lock down their queue, and a newcomer
// can take it for an instant in between.
func (a *analysis) acquire(w wake) hold {
	g, waker := w.sleeper, w.waker
	longest := hold{by: w.by, from: max(w.from, waker.acquiredAt, waker.workingSince()), to: a.now}
	if longest.overlap(w.from) >= int64(shortestEpisode) {
		doing := a.recall(waker, longest.from, a.now)
		longest.doing, longest.doingFor, longest.doingUntil = innermost(doing.largest()), a.now-longest.from, a.now
	}
	for _, earlier := range [...]hold{waker.waitedFor, g.at.lastHold} {
		switch overlap := earlier.overlap(w.from); {
		case overlap <= 0:
		case earlier.by == longest.by:
			if earlier.doingUntil > w.from && earlier.doingFor > 2*longest.doingFor {
				longest.doing, longest.doingFor, longest.doingUntil = earlier.doing, earlier.doingFor, earlier.doingUntil
			}
			longest.from = min(longest.from, earlier.from)
		case overlap > longest.overlap(w.from):
			longest = earlier
		}
	}
	g.acquiredAt, g.waitedFor = a.now, longest
	return longest
}

// innermost keeps chains of blockers one link long: a holder that waits for another holder did what that one did.
func innermost(c *Cause) *Cause {
	if c != nil && c.Doing != nil {
		return c.Doing
	}
	return c
}

// explainChannel accounts for a wait on a channel, a select, a sync.Cond or a WaitGroup.
func (a *analysis) explainChannel(w wake) {
	g := w.sleeper
	client := g.serving()
	switch {
	case w.isPoolHandover(client):
		a.spendOnHolder(w, Channel, Pool)
	case w.isBackPressure(client):
		doing := a.recall(w.waker, max(w.from, w.waker.born), a.now)
		key := causeKey{activity: Channel, blocker: Consumer, at: g.at, by: w.by, doing: innermost(doing.largest())}
		a.spend(g, a.cause(key), w.from, a.now)
	case client == nil && (w.waker.serving() != nil || !g.at.traits.Any(known.RoundTrip|known.WaitGroup|known.PoolWait)):
		// A worker that waits for work is idle, whatever its next customer was doing.
		a.spend(g, a.plain(Channel, g.at), w.from, a.now)
	default:
		a.follow(w, a.spendOnQueue(w))
	}
}

// isPoolHandover reports whether the waker gave up something that the sleeper needs for itself.
func (w wake) isPoolHandover(client *goroutine) bool {
	at := w.sleeper.at
	if at.traits.Any(known.PoolWait) {
		return !w.by.traits.Any(known.DialHelper|known.Handshake) && (!at.traits.Any(known.Dial))
	}
	if at.traits.Any(known.RoundTrip|known.WaitGroup) || !w.by.foreign {
		return false
	}
	// Closing a channel also announces a result that the waiters share.
	if !w.by.releases && !w.by.traits.Any(known.ChanSend|known.ChanReceive|known.Select|known.Signal) {
		return false
	}
	if client == nil {
		return w.sleeper.group == w.waker.group && w.waker.serving() == nil && (w.sleeper.reason == onSend || w.by.releases)
	}
	other := w.waker.serving()
	if other != nil && other != w.waker && !w.by.releases && !w.by.traits.Any(known.ChanReceive) {
		return false // a helper that fetched a result for several requests
	}
	return other != client && (other != nil || w.by.releases)
}

// isBackPressure reports whether the sleeper could not send until the waker, a worker, made room.
func (w wake) isBackPressure(client *goroutine) bool {
	sending := w.sleeper.reason == onSend || (w.sleeper.reason == onSelect && w.by.traits.Any(known.ChanReceive))
	return sending && w.by.foreign && (client == nil || w.waker.serving() != client)
}

// sameBatch is the gap within which a worker's answers count as given together.
const sameBatch = int64(30 * time.Microsecond)

// spendOnQueue accounts for the part of a wait for a worker's answer in which
// the worker served others. It returns when the sleeper's own turn came.
func (a *analysis) spendOnQueue(w wake) int64 {
	worker := w.waker
	if !w.by.foreign || worker.serving() != nil {
		return w.from
	}
	if a.now-worker.answeredAt > sameBatch {
		worker.answeredBefore = worker.answeredAt
	}
	worker.answeredAt = a.now
	turn := worker.answeredBefore
	if turn <= w.from {
		return w.from
	}
	before := a.recall(worker, w.from, turn)
	doing := before.largest()
	if doing == nil || isIdle(doing) {
		return w.from
	}
	// The reader of a shared connection answers one caller after another, yet their calls overlap.
	if doing.Activity == Network && doing.key.via == nil && worker.wroteAt < w.from {
		return w.from
	}
	key := causeKey{activity: Channel, blocker: Consumer, at: w.sleeper.at, by: w.by, doing: innermost(doing)}
	a.spend(w.sleeper, a.cause(key), w.from, turn)
	return turn
}

func isIdle(c *Cause) bool {
	return c.Blocker == Nobody && (c.Activity == Channel || (c.Activity == Timer && c.Traits.Any(known.Select|known.ChanReceive)))
}

// follow explains the sleeper's wait since from by what the waker did meanwhile.
func (a *analysis) follow(w wake, from int64) {
	g := w.sleeper
	unexplained := a.plain(Channel, g.at)
	if began := w.waker.workingSince(); began > from {
		a.spend(g, unexplained, from, began)
		from = began
	}
	acc := a.recall(w.waker, from, a.now)
	for i := acc.n - 1; i >= 0; i-- {
		s := acc.shares[i]
		to := min(from+s.time, a.now)
		key := s.cause.key
		switch {
		case key.activity == Running && key.at == a.nowhere:
			key.at = w.by
		case key.activity == Channel && key.blocker == Nobody:
			key = unexplained.key
		}
		if key.activity != Pause && key.at != g.at && (key.at == nil || !key.at.own) && (key.via == nil || !key.via.own) {
			key.via = g.at
		}
		a.spend(g, a.cause(key), from, to)
		from = to
	}
}
