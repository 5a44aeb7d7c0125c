package traced

import (
	"cmp"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
)

// This file continues a path through the goroutine that ended a wait. That
// goroutine's own path has been through those that it waited for, so one step reaches any depth.

// A relay says how one goroutine's causes appear on the path of another, which waited for it at via.
type relay struct {
	via   *site
	label *string
	// reader is for a connection's reader, whose stacks say nothing of the call.
	reader bool
	// shared is for a goroutine that the waiter's request did not start.
	shared bool
	// others is for work that it did for others, whose calls are not the waiter's.
	others bool
	// unasked is for a goroutine that was asked for nothing: its timers are the clock of an event.
	unasked bool
}

// follow puts the waker's path on the sleeper's, up to a moment.
func (a *analysis) follow(w wake, r relay, until time.Duration) {
	g := w.sleeper
	if until <= g.since {
		return
	}
	if g.group != nil {
		g.group.Time[critpath.Channel] += until - g.since
	}
	for s := range w.waker.path.Between(g.since, until) {
		switch {
		case s.Cause != nil:
			s.Cause = a.relayed(s.Cause, r)
		case w.waker.byTimer && s.End() <= w.waker.born:
			s.Cause, s.Goroutine = a.relayed(a.plain(critpath.Timer, a.nowhere), r), g.id
		default:
			s.Cause, s.Goroutine = a.plain(critpath.Unexplained, g.at), g.id
		}
		a.extend(g, s)
	}
}

func (a *analysis) relayed(c *critpath.Cause, r relay) *critpath.Cause {
	if entry := &a.keys[c.ID]; entry.relayed != nil && entry.lastRelay == r {
		return entry.relayed
	}
	key := a.keys[c.ID].causeKey
	if inner := key.innermost(); inner != nil && inner.application != "" && !r.reader {
		key.site = inner
	} else {
		key.site = nil
	}
	key.via, key.label = r.via, cmp.Or(key.label, r.label)
	key.shared, key.reply = key.shared || r.shared, key.reply && !r.others && !r.reader
	if r.unasked && key.activity == critpath.Timer {
		key.activity, key.blocker = critpath.Channel, critpath.Event
	}
	relayed := a.cause(key)
	a.keys[c.ID].lastRelay, a.keys[c.ID].relayed = r, relayed
	return relayed
}

// followReply accounts for a wait that a connection's reader ended. Until the network last
// woke the reader the answer had not come, whichever other callers it served meanwhile.
func (a *analysis) followReply(w wake) {
	g, reader := w.sleeper, w.waker
	g.replies = g.sent || g.at.traits.Any(known.RoundTrip)
	g.sent = false
	a.spend(g, a.callCause(g, critpath.Network), max(reader.polledAt, g.since), 1)
	a.follow(w, relay{via: g.at, label: g.labelAt(g.at), reader: true}, a.now)
}

// isCalling reports whether g, which may be nil, still has its ID and waits for the network.
func (a *analysis) isCalling(g *goroutine, id uint64) bool {
	return g != nil && g.id == id && a.state(g).Live && a.state(g).Activity > sched.Runnable && g.at.application != "" && a.openWait(g).Activity == critpath.Network
}

// followOverdue accounts for a wait for a helper that a timer cut short, as a timeout or a hedge does. The time was the helper's call's.
func (a *analysis) followOverdue(w wake) {
	g := w.sleeper
	w.waker = g.child
	a.follow(w, relay{via: g.at}, w.waker.since)
	a.spend(g, a.relayed(a.openWait(w.waker), relay{via: g.at}), a.now, 1)
}

// followOther accounts for a wait that was ended by another request, or by a goroutine that serves none.
func (a *analysis) followOther(w wake, mine, theirs *goroutine) {
	g, waker := w.sleeper, w.waker
	r := relay{via: g.at, label: g.labelAt(g.at), shared: mine != nil}
	if theirs != nil {
		// It shares that request's result, as with singleflight, or waited for it to come at all.
		if theirs.request.start > g.since {
			a.spend(g, a.awaitedEvent(g.at), theirs.request.start, 1)
		}
		r.others = true
		a.follow(w, r, a.now)
		return
	}
	if mine == nil || w.by.application == "" {
		a.follow(w, r, a.now)
		return
	}
	r.unasked = (w.on == sched.OnSelect || w.on == sched.OnCond) && g.lastWoke != waker && !didIOSinceTimer(waker.path)
	turn, queued := waker.answer(w.by, a.now, g.since)
	if queued && !a.isIdle(waker, g.since, turn, r.unasked) {
		a.spendOnConsumer(w, turn)
	} else {
		earlier := r
		earlier.others = true
		a.follow(w, earlier, turn)
	}
	a.follow(w, r, a.now)
}

// didIOSinceTimer reports whether a goroutine used a disk or the network after its last timer,
// as one that gathers a batch does. One that publishes events just wakes its listeners.
func didIOSinceTimer(p critpath.Path) bool {
	for i := len(p) - 1; i >= 0 && p[i].Cause.Activity != critpath.Timer; i-- {
		if activity := p[i].Cause.Activity; activity == critpath.Syscall || activity == critpath.Network {
			return true
		}
	}
	return false
}

// isIdle reports whether a worker mostly had nothing to do in a time, so that nobody queued behind it.
func (a *analysis) isIdle(worker *goroutine, from, to time.Duration, unasked bool) bool {
	doing := a.folder.Largest(worker.path, from, to)
	return doing == nil || doing.Blocker == critpath.Event || doing.Activity == critpath.Unexplained ||
		(doing.Activity == critpath.Timer && (unasked || (doing.Traits.Any(known.Select|known.ChanReceive) && !doing.Traits.Any(known.Limiter))))
}

// closeOpenSegments brings every path up to the end of the trace. A wait that has not
// ended is explained by where it is, or by a helper that is still at work.
func (a *analysis) closeOpenSegments() {
	helpers := map[*goroutine]*goroutine{}
	for _, g := range a.goroutines {
		if g == nil || g.watcher || !a.state(g).Live {
			continue
		}
		if owner := g.serving(); owner != nil && owner != g && g.at.application != "" {
			if first := helpers[owner]; first == nil || g.born < first.born {
				helpers[owner] = g
			}
		}
	}
	for _, g := range a.goroutines {
		if g == nil || g.watcher || !a.state(g).Live || g.request.phase != confirmed {
			continue
		}
		if helper := helpers[g]; helper != nil && a.openWait(g).Activity == critpath.Unexplained {
			a.closeOpenSegment(helper)
			a.follow(wake{sleeper: g, waker: helper}, relay{via: g.at}, a.now)
		}
		a.closeOpenSegment(g)
	}
}

func (a *analysis) closeOpenSegment(g *goroutine) {
	switch state := a.state(g); {
	case g.since == a.now:
	case state.Activity <= sched.Worker:
		a.settle(g)
	case state.Activity == sched.Runnable:
		a.spendReady(g, state.Resumes, state.Proc)
	default:
		a.spend(g, a.openWait(g), a.now, 1)
	}
}

// openWait returns the cause of a wait that has not ended, so has nobody to blame yet.
func (a *analysis) openWait(g *goroutine) *critpath.Cause {
	key := causeKey{activity: critpath.Unexplained, at: g.at, label: g.labelAt(g.at)}
	switch state, traits := a.state(g), g.at.traits; {
	case state.Activity == sched.Syscall:
		key.activity = critpath.Syscall
	case state.On == sched.OnNetwork || traits.Any(known.RoundTrip):
		key.activity, key.reply = critpath.Network, traits.Any(known.RoundTrip)
	case state.On == sched.OnSleep || traits.Any(known.Limiter):
		key.activity = critpath.Timer
	case state.On == sched.OnCollector:
		key.activity = critpath.Assist
	case traits.Any(known.Mutex | known.DescriptorLock):
		key.activity, key.blocker = critpath.Lock, critpath.Holder
	case traits.Any(known.PoolWait):
		key.activity, key.blocker = critpath.Channel, critpath.Pool
	case g.at.queue != critpath.Nobody:
		key.activity, key.blocker = critpath.Channel, g.at.queue
	case state.On == sched.OnSend:
		key.activity, key.blocker = critpath.Channel, critpath.Consumer
	}
	return a.cause(key)
}
