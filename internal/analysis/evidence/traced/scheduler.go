package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
)

const maxProcessors = 1 << 12

type schedulerState struct {
	processors []processor
	latency    histogram

	busy, ready int
	advancedTo  int64
	// Integrals over time, in nanoseconds.
	busyTime, readyTime, starvedTime int64
}

type processor struct {
	busy      bool
	busySince int64
	runs      [8]run // the latest long ones
	next      int
}

// A run is a time for which one goroutine kept a processor.
type run struct {
	from, to int64
	blocker  Blocker
	at       *site
}

const (
	longRun = int64(100 * time.Microsecond)
	// Below noticeableDelay a wait for a processor is the cost of any wake-up.
	noticeableDelay = int64(200 * time.Microsecond)
)

// advanceScheduler brings the integrals up to now. It is called before anything that they depend on changes.
func (a *analysis) advanceScheduler() {
	s := &a.scheduler
	d := a.now - s.advancedTo
	s.advancedTo = a.now
	s.busyTime += d * int64(s.busy)
	if s.ready > 0 && s.busy < a.summary.Procs && !a.collector.paused {
		s.starvedTime += d
	}
}

// countReady notes one more goroutine, or one fewer, waiting for a processor.
func (a *analysis) countReady(change int) {
	s := &a.scheduler
	if s.ready == 0 || s.ready+change == 0 {
		a.advanceScheduler()
	}
	s.ready += change
	s.readyTime -= int64(change) * a.now // each wait adds its end and takes away its start
}

func (a *analysis) switchProcessor(id uint64, busy bool) {
	if id >= maxProcessors {
		return
	}
	s := &a.scheduler
	for int(id) >= len(s.processors) {
		s.processors = append(s.processors, processor{})
	}
	p := &s.processors[id]
	if p.busy == busy {
		return
	}
	a.advanceScheduler()
	p.busy, p.busySince = busy, a.now
	if busy {
		s.busy++
	} else {
		s.busy--
	}
}

func (a *analysis) processorOf(g *goroutine) *processor {
	if uint32(g.processor) < uint32(len(a.scheduler.processors)) {
		return &a.scheduler.processors[g.processor]
	}
	return nil
}

// noteRun remembers a long run, in case it turns out to have kept another goroutine waiting.
func (a *analysis) noteRun(g *goroutine, at *site) {
	if a.now-g.runningAt < longRun {
		return
	}
	p := a.processorOf(g)
	if p == nil {
		return
	}
	r := run{from: g.runningAt, to: a.now, blocker: Background, at: at}
	if g.seenIn != nil && g.seenAt >= g.runningAt {
		r.at = g.seenIn
	}
	switch {
	case g.marking != notMarking || g.chore != nil || at.traits.Any(known.GCWorker|known.GCSweep):
		r.blocker, r.at = Collector, nil
	case g.observing():
		r.blocker, r.at = Observer, nil
	case g.request.phase != noRequest || g.serving() != nil:
		r.blocker = Requesters
	case !r.at.foreign || g.accepts:
		r.blocker, r.at = Requesters, nil // the server's own plumbing
	}
	p.runs[p.next] = r
	p.next = (p.next + 1) % len(p.runs)
}

// rival returns why g, which has been ready since from, has not run: who had
// the processor that it gets. The host is to blame if that processor was idle.
func (a *analysis) rival(g *goroutine, from int64) *Cause {
	p := a.processorOf(g)
	if a.now-from < noticeableDelay || p == nil {
		return a.plain(Processor, a.nowhere)
	}
	// A queue of short requests, as on any busy server.
	if latest := p.runs[(p.next+len(p.runs)-1)%len(p.runs)]; latest.to <= from {
		return a.crowdOrHost(p, from)
	}
	var byBlocker [Observer + 1]int64
	var longest [Observer + 1]run
	oldest := a.now
	for i := range p.runs {
		oldest = min(oldest, p.runs[i].from)
		if p.runs[i].to > from {
			r := p.runs[i]
			r.from = max(r.from, from)
			byBlocker[r.blocker] += r.to - r.from
			if l := &longest[r.blocker]; r.to-r.from > l.to-l.from {
				*l = r
			}
		}
	}
	most := Requesters
	for blocker := Background; blocker <= Observer; blocker++ {
		if byBlocker[blocker] > byBlocker[most] {
			most = blocker
		}
	}
	remembered := a.now - max(from, oldest)
	if byBlocker[most] > remembered*2/5 {
		return a.cause(causeKey{activity: Processor, blocker: most, by: longest[most].at})
	}
	return a.crowdOrHost(p, from)
}

func (a *analysis) crowdOrHost(p *processor, from int64) *Cause {
	if p.busySince < from+(a.now-from)/2 {
		return a.crowd
	}
	return a.plain(Processor, a.nowhere)
}

func (a *analysis) finishScheduler() {
	a.advanceScheduler()
	s, out := &a.scheduler, &a.summary.Scheduler
	a.countReady(-s.ready)
	if a.summary.Procs == 0 {
		a.summary.Procs = len(s.processors)
	}
	out.P50, out.P99, out.Max = s.latency.percentile(0.5), s.latency.percentile(0.99), time.Duration(s.latency.worst)
	if a.now == 0 || a.summary.Procs == 0 {
		return
	}
	window := float64(a.now)
	out.Busy = min(max(float64(s.busyTime-int64(a.summary.GC.Idle)), 0)/window/float64(a.summary.Procs), 1)
	out.MeanQueue, out.Starved = float64(s.readyTime)/window, float64(s.starvedTime)/window
}
