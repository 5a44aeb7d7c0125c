package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A wake is the end of a wait: the moment at which a trace says who caused it.
type wake struct {
	sleeper, waker *goroutine // waker is nil for the network poller and timers
	on             sched.Wait
	by             *site
}

// block notes the start of a wait that another goroutine may end. Most waits outside requests are for work, and on nobody's path.
func (a *analysis) block(g *goroutine) {
	if on := a.state(g).On; on >= sched.OnSemaphore && on <= sched.OnSelect && (g.spawned || g.delegated || g.serving() != nil) && g.at.role != known.Replied {
		a.cuts.add(g, a.now)
	}
	g.dials, g.spawned, g.delegated = g.spawned && g.at.traits.Any(known.PoolWait), false, false
}

func (a *analysis) wake(g *goroutine, wait *sched.Segment, e *exectrace.Event) {
	w := wake{sleeper: g, on: wait.On, by: a.site(e.Stack)}
	if wait.Inherited {
		w.on = inheritedWait(g.at, w.by)
	}
	// Whichever goroutine happens to poll the network, or to run a timer, is not the cause.
	if w.on != sched.OnNetwork && w.on != sched.OnSleep && w.by != a.nowhere {
		w.waker = a.observeWaker(g, e)
	}
	if w.waker != nil {
		a.settle(w.waker)
		w.waker.noteWaking(w.by)
		w.waker.lastWoke, w.waker.delegated = g, w.waker.delegated || g.cutAt == 0
	}
	if w.waker == nil && w.on != sched.OnSleep {
		g.polledAt = a.now
	}
	if g.at.role == known.Idle || g.at.role == known.Replied {
		// What a connection waits for between requests is on nobody's path.
		g.path, g.since = g.path[:0], a.now
	} else {
		a.explain(w, wait.Resumes)
	}
	ended := &g.at.ended
	if wait.Inherited && g.group != nil {
		ended = &g.group.inheritedEnded // its stack may not be known
	}
	ended.note(time.Duration(wait.End-wait.Since), w.byTimer())
	g.wokeAt, g.cutAt, g.child = a.now, 0, nil
	a.leaveIdle(w)
}

// observeWaker learns what it can from the stack of the goroutine that wakes g, and returns that goroutine, or nil.
func (a *analysis) observeWaker(g *goroutine, e *exectrace.Event) *goroutine {
	waker, by := a.goroutine(e.G), a.site(e.Stack)
	if waker == nil || waker.watcher || (g.watcher && by.role != known.Replied) {
		return nil
	}
	a.observe(waker, by, e.Kind)
	return waker
}

// inheritedWait tells a wait that began before the trace, which gives no reason for it, by the stacks at its two ends.
func inheritedWait(at, by *site) sched.Wait {
	switch {
	case by.traits.Any(known.Mutex | known.DescriptorLock):
		return sched.OnSemaphore
	case at.traits.Any(known.Socket):
		return sched.OnNetwork
	case at.stack.Has("time.Sleep"):
		return sched.OnSleep
	case at.traits.Any(known.Select):
		return sched.OnSelect
	case at.traits.Any(known.ChanSend):
		return sched.OnSend
	case at.traits.Any(known.ChanReceive) || len(by.stack) > 0:
		return sched.OnReceive
	}
	return sched.OnUnknown
}

func (w wake) byTimer() bool {
	return w.on == sched.OnSleep || (w.on >= sched.OnSemaphore && w.on <= sched.OnSelect && (w.waker == nil || w.by.traits.Any(known.Deadline)))
}

// explain puts the sleeper's wait on its path.
func (a *analysis) explain(w wake, resumes sched.Activity) {
	g := w.sleeper
	switch traits := g.at.traits; {
	case resumes == sched.Assist || resumes == sched.Sweep:
		a.spendOnCollector(g, resumes, false)
	case w.on == sched.OnNetwork:
		a.spendOnOutsideWait(g, a.callCause(g, critpath.Network))
	case w.on == sched.OnScan:
		a.spend(g, a.cause(causeKey{activity: critpath.Processor, blocker: a.collector.blocker(), at: a.nowhere}), a.now, 1)
	case w.on == sched.OnCollector:
		a.spend(g, a.collectorCause(critpath.Assist, g.at), a.now, 1)
	case w.on == sched.OnSemaphore && traits.Any(known.WorldStop) && len(a.collector.pauses) > 0:
		a.spend(g, a.collector.last().cause, a.now, 1)
	case w.on == sched.OnSemaphore && !traits.Any(known.WaitGroup):
		a.spendOnLock(w)
	case w.byTimer() && traits.Any(known.RoundTrip):
		g.replies = true // a call that timed out
		a.spendOnOutsideWait(g, a.callCause(g, critpath.Network))
	case w.byTimer() && traits.Any(known.PoolWait):
		a.spend(g, a.cause(causeKey{activity: critpath.Channel, blocker: critpath.Pool, at: g.at}), a.now, 1)
	case w.byTimer() && w.on == sched.OnSelect && a.isCalling(g.child, g.childID) && g.child.serving() == g.serving():
		a.followOverdue(w)
	case w.byTimer():
		a.spendOnOutsideWait(g, a.plain(critpath.Timer, g.at))
	case w.waker == nil:
		a.spend(g, a.plain(critpath.Unexplained, g.at), a.now, 1)
	default:
		a.explainByWaker(w)
	}
}

// pollerLag is how soon after a pause a wake must come to have been held up by it.
const pollerLag = 300 * time.Microsecond

// spendOnOutsideWait accounts for a wait that no goroutine ended. Nothing polls the
// network or runs timers in a pause, so a wake straight after one was due at some
// time within it. The trace does not say when, and the pause is charged in full.
func (a *analysis) spendOnOutsideWait(g *goroutine, cause *critpath.Cause) {
	if len(a.collector.pauses) > 0 {
		p := a.collector.last()
		if end := min(p.to, a.now); end > g.since && a.now-end < max(pollerLag, (end-p.from)/8) {
			if a.spend(g, cause, max(p.from, g.since), 1); g.polledAt == a.now {
				g.polledAt = g.since // whoever it reads for lost the pause too
			}
			cause = p.cause
		}
	}
	a.spend(g, cause, a.now, 1)
}

// explainByWaker accounts for a wait on a channel, a select, a sync.Cond or a WaitGroup that a goroutine ended.
func (a *analysis) explainByWaker(w wake) {
	g, waker := w.sleeper, w.waker
	mine, theirs := g.serving(), a.peer(waker, g)
	switch {
	case g.dials && a.isPoolHandover(w, mine, theirs):
		// Nothing bounded it: another call gave a connection back before its own was ready.
		a.spend(g, a.plain(critpath.Network, g.at), a.now, 1)
	case a.isPoolHandover(w, mine, theirs):
		a.spendOnPool(w)
	case mine == nil && theirs == waker && !g.at.traits.Any(known.RoundTrip):
		// A worker that a request wakes had nothing to do until that request came.
		a.spend(g, a.awaitedEvent(g.at), a.now, 1)
	case a.readsForOthers(waker, w.by) && (mine == nil || mine != waker.serving()):
		a.followReply(w)
	case w.isBackPressure(mine):
		a.spendOnConsumer(w, a.now)
	case mine != nil && waker.serving() == mine:
		if r := &mine.request; g == mine && r.helpedAt > g.since {
			r.lead += a.now - r.helpedAt
		}
		a.follow(w, relay{via: g.at}, a.now)
	default:
		a.followOther(w, mine, theirs)
	}
}

// awaitedEvent returns the cause of a wait for something that had yet to happen.
func (a *analysis) awaitedEvent(at *site) *critpath.Cause {
	if at.plain[critpath.Channel] == nil {
		at.plain[critpath.Channel] = a.cause(causeKey{activity: critpath.Channel, blocker: critpath.Event, at: at})
	}
	return at.plain[critpath.Channel]
}
