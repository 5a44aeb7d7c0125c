package load

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const (
	// tick is how often a loop looks for timeouts, and for changes to the window.
	tick = 20 * time.Millisecond
	// burst is how many overdue requests go out before replies are looked at,
	// so that catching up reuses connections.
	burst = 8
	// maxSkipped is the like for requests that are too late to send.
	maxSkipped = 1000
	// backlogGrace is how long after the window a request that was due in it may still be sent.
	backlogGrace = time.Second
	// interruptGrace is how long replies are awaited after an interruption.
	interruptGrace = 250 * time.Millisecond
	// retryPause keeps a closed loop from spinning on connections that fail at once.
	retryPause = 10 * time.Millisecond
	// yieldInterval is how often a loop passes through the scheduler. From one that has not
	// for 10 ms, the runtime's monitor takes the processor, and then wakes every 20 µs for a while.
	yieldInterval = 5 * time.Millisecond
)

// A moment is a reading of exchange.Now that one goroutine sets for others.
type moment struct{ ns atomic.Int64 }

func (m *moment) get() time.Duration  { return time.Duration(m.ns.Load()) }
func (m *moment) set(t time.Duration) { m.ns.Store(int64(t)) }

// A window tells the loops what to measure and when to stop. A moment that is not yet known is never.
type window struct {
	start, end  moment
	stop        moment // no request is due from then on
	interrupted moment
}

func (w *window) holds(t time.Duration) bool { return w.start.get() <= t && t < w.end.get() }

// A loop is one thread of the generator: it sends what is due and records what comes back.
type loop struct {
	window  *window
	client  exchange.Client
	pacer   pacer // without a rate in a closed loop
	clients int   // of a closed loop
	timeout time.Duration
	rows    []int  // the recorder's row for each target
	spent   func() // called once the quota is used and answered
	linger  bool   // unmeasured load goes on after that

	quota    int64 // of measured requests
	next     int64
	blocked  bool            // something is due and the client has no room
	heldUp   bool            // the present backlog has been blocked, so it is not of our making
	roomAt   time.Duration   // when that last ended
	queue    []time.Duration // when each client of a closed loop began to wait for room
	resumeAt time.Duration
	waiting  atomic.Int64 // requests in flight
	awaited  int64        // the measured ones among them
	lastEnd  time.Duration
	dropped  int64

	mu       sync.Mutex // lets the progress line read the recorder
	recorder loadresult.Recorder
}

func (l *loop) run() {
	defer l.client.Close()
	var nextTick, nextYield time.Duration
	for {
		now := exchange.Now()
		if now >= nextYield {
			runtime.Gosched()
			// Where other goroutines want the processor, yielding delays requests: do it rarely.
			lost := exchange.Now() - now
			now += lost
			nextYield = now + max(yieldInterval, min(50*lost, time.Second))
		}
		wake, more := never, false
		if interrupted := l.window.interrupted.get(); interrupted != never {
			if now > interrupted+interruptGrace {
				break
			}
		} else if l.clients > 0 {
			wake, more = l.feedClients(now)
		} else {
			wake, more = l.keepSchedule(now)
		}
		if !more && l.waiting.Load() == 0 {
			break
		}
		if now < nextTick {
			l.client.Wait(min(wake, nextTick))
			continue
		}
		// Replies that have arrived are read first: our own delay must not become a timeout.
		l.client.Wait(now)
		l.client.Expire(now - l.timeout)
		nextTick = now + min(tick, max(l.timeout/10, time.Millisecond))
	}
	l.abandon()
}

// keepSchedule sends what is due. It returns when to call again, and whether there is more to send.
func (l *loop) keepSchedule(now time.Duration) (wake time.Duration, more bool) {
	stop := l.window.stop.get()
	for sent, skipped := 0, 0; sent < burst && skipped < maxSkipped; {
		due := l.pacer.due(l.next)
		switch {
		case due >= stop || l.quota == 0 && !l.linger:
			return never, false
		case due > now:
			l.heldUp = false
			return due, true
		case now-due > l.timeout || now > stop+backlogGrace:
			cause := loadresult.Behind
			if l.heldUp {
				cause = loadresult.NoRoom
			}
			l.end(l.take(due, due), &loadresult.Outcome{Failure: cause}, now)
			skipped++
		case !l.client.Ready(l.target()):
			l.blocked, l.heldUp = true, true
			return never, true
		default:
			if l.blocked {
				l.blocked, l.roomAt = false, now
			}
			request := l.take(due, due)
			l.send(request, now)
			if request.Measured {
				l.recorder.Partial().Generator.Lag.Record(now - max(due, l.roomAt))
			}
			sent++
		}
	}
	return now, true
}

// feedClients sends for each client of a closed loop that has had its reply.
func (l *loop) feedClients(now time.Duration) (wake time.Duration, more bool) {
	stop := l.window.stop.get()
	if now < l.resumeAt {
		return l.resumeAt, true
	}
	for int(l.waiting.Load()) < l.clients {
		if now < l.resumeAt { // a request has failed on the spot
			return l.resumeAt, true
		}
		if now = exchange.Now(); now >= stop || l.quota == 0 && !l.linger {
			return never, false
		}
		if !l.client.Ready(l.target()) {
			for int(l.waiting.Load())+len(l.queue) < l.clients {
				l.queue = append(l.queue, now)
			}
			break
		}
		due := now
		if len(l.queue) > 0 {
			due, l.queue = l.queue[0], l.queue[1:]
		}
		l.send(l.take(due, now), now)
	}
	return never, true
}

// target returns the target of the next request.
func (l *loop) target() int { return int(l.pacer.turn(l.next) % int64(len(l.rows))) }

// take returns the next request, which is measured if the window holds the time at.
func (l *loop) take(due, at time.Duration) exchange.Request {
	request := exchange.Request{Due: due, Target: l.target()}
	l.next++
	if request.Measured = l.quota > 0 && l.window.holds(at); request.Measured {
		l.quota--
		l.awaited++
	}
	return request
}

func (l *loop) send(request exchange.Request, now time.Duration) {
	l.waiting.Add(1)
	request.Sent = now
	l.client.Send(request)
}

// Done implements exchange.Sink.
func (l *loop) Done(request exchange.Request, outcome loadresult.Outcome) {
	now := exchange.Now()
	l.waiting.Add(-1)
	switch cause := outcome.Failure; {
	case request.Measured && l.clients == 0 && (cause == "" || cause.GivenUp() && !cause.Unsent()):
		l.recorder.Partial().FromSend.Record(now - request.Sent)
	case cause == loadresult.Refused || cause == loadresult.Unreachable || cause.Ours():
		l.resumeAt = now + retryPause
	}
	l.end(request, &outcome, now)
}

func (l *loop) end(request exchange.Request, outcome *loadresult.Outcome, now time.Duration) {
	start := l.window.start.get()
	prompt := outcome.Failure == "" && l.quota > 0 && l.window.holds(now)
	if prompt {
		l.recorder.Partial().Prompt++
	}
	if !request.Measured {
		if !outcome.Failure.Unsent() {
			l.recorder.Partial().Unmeasured++
		}
		if prompt {
			l.recorder.RecordArrival(now - start)
		}
		return
	}
	l.mu.Lock()
	l.recorder.Record(l.rows[request.Target], request.Due-start, now-start, outcome)
	l.mu.Unlock()
	l.lastEnd = now
	if l.awaited--; l.awaited == 0 && l.quota == 0 {
		l.spent()
	}
}

// Note implements exchange.Sink.
func (l *loop) Note(event exchange.Event) {
	switch result := l.recorder.Partial(); event {
	case exchange.Dialled:
		result.Connections++
	case exchange.LateReply:
		result.Late++
	case exchange.StrayReply:
		result.Stray++
	case exchange.DroppedReply:
		l.dropped++
	}
}

// abandon counts what an interruption left unanswered or unsent.
func (l *loop) abandon() {
	if until := min(l.window.interrupted.get(), l.window.end.get()); l.clients == 0 && l.window.start.get() < until {
		for due := l.pacer.due(l.next); due < until && l.quota > 0; due = l.pacer.due(l.next) {
			l.take(due, due)
		}
	}
	l.recorder.Partial().Abandoned = l.awaited
}
