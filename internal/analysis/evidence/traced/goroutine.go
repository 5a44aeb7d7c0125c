package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A goroutine is the state of one live goroutine. Its memory is used again for
// the next goroutine in its slot.
type goroutine struct {
	life
	history []episode
	request request
}

// life is the part of a goroutine's state that starts from zero.
type life struct {
	id      uint64
	state   exectrace.State // 0 once it has ended
	reason  reason
	marking marking
	// inherited says that it was in this state before the trace, for an unknown time and reason.
	inherited bool
	observer  bool // it does lagwhy's collecting
	created   bool // in the trace
	accepts   bool // it starts the goroutines of requests
	// watcher says that it only watches for a client hanging up. Half of a
	// server's events are these goroutines', and no story needs them.
	watcher   bool
	processor int32

	since     int64 // its time is accounted for up to here
	entered   int64 // when it took its state
	born      int64
	pausedAt  int64 // the pause clock, at since
	runningAt int64 // when it got its processor
	wokeAt    int64
	wroteAt   int64
	forgotAt  int64 // its history starts here

	at      *site // where it blocked, was preempted or made a system call
	chore   *Cause
	group   *Group
	creator *site

	owner       *goroutine // whose request it was created for
	ownerSerial uint64

	seenAt     int64 // when it was last caught running,
	seenIn     *site // and where
	acquiredAt int64 // when its last wait for a lock or a pool ended,
	waitedFor  hold  // and who had made it wait
	// The last two times that it answered a request's goroutine.
	answeredAt, answeredBefore int64
	regions                    int
}

func (a *analysis) goroutine(slot exectrace.Slot) *goroutine {
	if slot <= exectrace.NoGoroutine || int(slot) >= len(a.goroutines) {
		return nil
	}
	if g := a.goroutines[slot]; g != nil && g.state != 0 {
		return g
	}
	return nil
}

func (a *analysis) newGoroutine(e *exectrace.Event) *goroutine {
	for int(e.Target) >= len(a.goroutines) {
		a.goroutines = append(a.goroutines, nil)
	}
	g := a.goroutines[e.Target]
	if g == nil {
		g = new(goroutine)
		a.goroutines[e.Target] = g
	}
	g.life = life{id: e.Value, since: a.now, entered: a.now, born: a.now, pausedAt: a.pauseClock(), at: a.nowhere}
	g.history = g.history[:0]
	g.request.phase = noRequest
	a.enter(g, e.State)
	return g
}

func (a *analysis) introduce(e *exectrace.Event) {
	g := a.newGoroutine(e)
	g.inherited, g.born, g.entered, g.runningAt = true, 0, 0, a.now
	g.processor = e.P
	g.at = a.site(e.TargetStack)
	a.identify(g, g.at)
}

func (a *analysis) create(e *exectrace.Event) {
	entry, from := a.site(e.TargetStack), a.site(e.Stack)
	parent := a.goroutine(e.G)
	if parent != nil {
		a.observe(parent, from, e.Kind)
	}
	g := a.newGoroutine(e)
	if g.watcher = entry.traits.Any(known.HTTP1Watcher); g.watcher {
		return
	}
	g.created, g.creator = true, from
	a.identify(g, entry)
	if parent != nil {
		if !from.foreign && parent.creator != nil {
			g.creator = parent.creator
		}
		g.observer = g.observer || parent.observing()
		if owner := parent.serving(); owner != nil {
			g.owner, g.ownerSerial = owner, owner.request.serial
		}
	}
	if group := g.group; group != nil {
		group.Created++
		if g.owner != nil {
			group.FromRequests++
		}
		if group.Creator == nil {
			group.Creator = g.creator.stack
		}
	}
	a.beginGoroutineRequest(g, entry)
	if parent != nil && g.request.phase != noRequest {
		parent.accepts = true
	}
}

// identify learns what kind of goroutine g is from one of its stacks.
func (a *analysis) identify(g *goroutine, s *site) {
	if g.group == nil && s.group != nil {
		g.group = s.group
		g.group.Seen++
		// A connection's goroutine may serve pprof now and the user's requests later.
		g.observer = s.traits.Any(known.Footprint) && !s.traits.Any(known.HTTP1Conn)
	}
}

// enter moves g to a new state. Its time so far must have been settled.
func (a *analysis) enter(g *goroutine, state exectrace.State) {
	if g.state == exectrace.Runnable {
		a.countReady(-1)
	}
	if state == exectrace.Runnable {
		a.countReady(1)
	}
	g.state, g.entered, g.inherited = state, a.now, false
}

// followWatcher keeps only the state of a watcher, for the scheduler's figures.
func (a *analysis) followWatcher(g *goroutine, e *exectrace.Event) {
	switch e.Kind {
	case exectrace.GoStart:
		a.enter(g, exectrace.Running)
	case exectrace.GoStop:
		a.enter(g, exectrace.Runnable)
	case exectrace.GoBlock:
		a.enter(g, exectrace.Waiting)
	case exectrace.GoDestroy:
		a.enter(g, 0)
	}
}

func (a *analysis) start(g *goroutine, e *exectrace.Event) {
	g.processor = e.P
	if !g.inherited && !g.observer {
		a.scheduler.latency.add(a.now - g.entered)
	}
	a.settle(g)
	a.enter(g, exectrace.Running)
	g.runningAt = a.now
	if g.group != nil && g.group.beats {
		a.heartbeat.beat(a.now)
	}
}

func (a *analysis) preempt(g *goroutine, e *exectrace.Event) {
	at := a.site(e.Stack)
	g.seenAt, g.seenIn = a.now, at
	a.leaveProcessor(g, at, e.Kind)
	// Without the profiler, the end of each time slice says where a long computation is.
	if !a.sampled && a.now-g.runningAt >= timeSlice && g.request.phase >= candidate && g.chore == nil {
		g.request.add(a.plain(Running, at), a.now, a.now)
	}
	a.enter(g, exectrace.Runnable)
}

// timeSlice is the least for which the runtime lets a goroutine run before it stops it unasked.
const timeSlice = int64(10 * time.Millisecond)

func (a *analysis) block(g *goroutine, e *exectrace.Event) {
	a.leaveProcessor(g, a.site(e.Stack), e.Kind)
	g.reason = a.reason(e.Text)
	a.enter(g, exectrace.Waiting)
}

func (a *analysis) leaveProcessor(g *goroutine, at *site, kind exectrace.Kind) {
	a.settle(g)
	g.at = at
	a.observe(g, at, kind)
	a.noteRun(g, at)
	g.marking = notMarking
}

func (a *analysis) beginSyscall(g *goroutine, e *exectrace.Event) {
	a.settle(g)
	g.at = a.site(e.Stack)
	a.observe(g, g.at, e.Kind)
	if g.at.traits.Any(known.Write) {
		g.wroteAt = a.now
	} else if g.at.traits.Any(known.Connect) {
		a.noteDial(g)
	}
	a.enter(g, exectrace.Syscall)
}

func (a *analysis) endSyscall(g *goroutine, e *exectrace.Event) {
	if g.request.phase != replied {
		a.spend(g, a.plain(Syscall, g.at), g.since, a.now)
	}
	g.since, g.pausedAt = a.now, a.pauseClock()
	a.enter(g, e.State)
}

func (a *analysis) destroy(g *goroutine) {
	a.settle(g)
	a.noteRun(g, a.nowhere)
	a.endRequest(g)
	if g.group != nil {
		g.group.Ended++
	}
	a.enter(g, 0)
}

// settle accounts for the time since g.since of a goroutine that is running or ready.
func (a *analysis) settle(g *goroutine) {
	if g.state != exectrace.Running && g.state != exectrace.Runnable {
		return
	}
	if g.request.phase == replied && g.chore == nil {
		g.since, g.pausedAt = a.now, a.pauseClock()
		return
	}
	from := g.since
	if clock := a.pauseClock(); clock > g.pausedAt {
		paused := min(clock-g.pausedAt, a.now-from)
		a.spend(g, a.collector.lastPause, from, from+paused)
		from += paused
		g.pausedAt = clock
	}
	g.since = a.now
	switch {
	case g.chore != nil:
		a.spendOnChore(g, from)
	case g.state == exectrace.Runnable:
		a.spend(g, a.rival(g, from), from, a.now)
	default:
		if g.group != nil {
			g.group.Time[Running] += time.Duration(a.now - from)
		}
		if g.marking != notMarking {
			a.spendOnMarking(g, a.now-from)
		}
	}
}

// spend records that g lost the time between from and to to cause.
func (a *analysis) spend(g *goroutine, cause *Cause, from, to int64) {
	d := time.Duration(to - from)
	if g.group != nil {
		g.group.Time[cause.Activity] += d
	}
	if g.request.phase >= candidate {
		g.request.add(cause, from, to)
	} else if g.request.phase == noRequest && !g.observer && g.serving() == nil {
		cause.Outside += d
		cause.OutsideCount++
	}
	if d >= shortestEpisode {
		g.remember(episode{from, to, cause})
	}
}

func (a *analysis) sample(e *exectrace.Event) {
	at, g := a.site(e.Stack), a.goroutine(e.G)
	if a.sampled = true; g == nil {
		at.samples[1]++
		return
	}
	if g.observing() {
		return
	}
	g.seenAt, g.seenIn = a.now, at
	if g.request.phase == noRequest && g.serving() == nil && !g.accepts && !g.watcher {
		at.samples[1]++
		return
	}
	at.samples[0]++
	if g.request.phase >= candidate {
		g.request.name(at, false)
		g.request.add(a.plain(Running, at), a.now, a.now)
	}
}

// serving returns the goroutine of the request that g works for, while that request lasts.
func (g *goroutine) serving() *goroutine {
	if g.request.phase >= candidate {
		return g
	}
	if o := g.owner; o != nil && o.request.serial == g.ownerSerial && o.request.phase >= candidate {
		return o
	}
	return nil
}

func (g *goroutine) observing() bool {
	return g.observer || (g.request.phase != noRequest && g.request.observer)
}

// workingSince returns when g began its present job, as far as the trace shows.
func (g *goroutine) workingSince() int64 {
	if g.request.phase != noRequest {
		return g.request.start
	}
	return g.born
}
