package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// schedulerState follows the processors, and who kept each of them.
type schedulerState struct {
	processors []processor
	started    int // processors that are not idle
	latency    histogram
	crowd      *critpath.Cause // a processor that many short requests kept busy

	// Integrals over time.
	running, ready, starved time.Duration
}

type processor struct {
	started   bool
	startedAt time.Duration
	runs      [8]run // the latest long ones
	next      int
}

// A run is a time for which one goroutine kept a processor.
type run struct {
	from, to time.Duration
	blocker  critpath.Blocker
	at       *site
}

const (
	longRun = 100 * time.Microsecond
	// Below noticeableDelay a wait for a processor is the cost of any wake-up.
	noticeableDelay = 200 * time.Microsecond
)

// passTime accounts for the time since the last event, before this one has changed any state.
func (a *analysis) passTime(since time.Duration) {
	s, m, d := &a.scheduler, a.machine, a.now-since
	s.running += d * time.Duration(m.Running)
	if m.Ready > 0 {
		if s.ready += d * time.Duration(m.Ready); s.started < a.summary.Procs && !a.collector.paused() {
			s.starved += d
		}
	}
	if d >= shortestFreeze {
		a.noteSilence(since)
	}
}

func (a *analysis) switchProcessor(id uint64, started bool) {
	if id >= exectrace.MaxProcs {
		return
	}
	s := &a.scheduler
	s.processors = sched.Grown(s.processors, int(id))
	if p := &s.processors[id]; p.started != started {
		if p.started, p.startedAt = started, a.now; started {
			s.started++
		} else {
			s.started--
		}
	}
}

func (a *analysis) processor(id int32) *processor {
	if uint32(id) < uint32(len(a.scheduler.processors)) {
		return &a.scheduler.processors[id]
	}
	return nil
}

// noteRun remembers a long run, in case it turns out to have kept another goroutine waiting.
func (a *analysis) noteRun(g *goroutine, last *sched.Segment, at *site) {
	p := a.processor(last.Proc)
	if a.now-g.runningAt < longRun || p == nil {
		return
	}
	r := run{from: g.runningAt, to: a.now, blocker: critpath.Background, at: at}
	if g.seenIn != nil && g.seenAt >= g.runningAt {
		r.at = g.seenIn
	}
	switch {
	case last.Activity != sched.Running || at.traits.Any(known.GCWorker|known.GCSweep):
		r.blocker, r.at = a.collector.blocker(), nil
	case g.observing():
		r.blocker, r.at = critpath.Observer, nil
	case g.request.phase == replied || a.front(g) != nil || (a.named == 0 && g.serving() != nil):
		r.blocker = critpath.Requests
	case !r.at.foreign || g.accepts:
		r.blocker, r.at = critpath.Requests, nil // the server's own plumbing
	}
	p.runs[p.next] = r
	p.next = (p.next + 1) % len(p.runs)
}

// rival returns why g, which is ready, has not run: who had the processor that it gets.
// If that processor was idle, nobody in the process is to blame, and the cause has no stack.
func (a *analysis) rival(g *goroutine, proc int32) *critpath.Cause {
	p, from := a.processor(proc), g.since
	if a.now-from < noticeableDelay {
		return a.plain(critpath.Processor, g.at)
	}
	if p == nil {
		return a.crowd()
	}
	var byBlocker [critpath.Blockers]time.Duration
	var longest [critpath.Blockers]run
	oldest, most := a.now, critpath.Requests
	for _, r := range p.runs {
		if oldest = min(oldest, r.from); r.to <= from {
			continue
		}
		r.from = max(r.from, from)
		if byBlocker[r.blocker] += r.to - r.from; byBlocker[r.blocker] > byBlocker[most] {
			most = r.blocker
		}
		if l := &longest[r.blocker]; r.to-r.from > l.to-l.from {
			*l = r
		}
	}
	switch remembered := a.now - max(from, oldest); {
	case byBlocker[most] > remembered*2/5:
		return a.cause(causeKey{activity: critpath.Processor, blocker: most, at: a.nowhere, by: longest[most].at})
	case p.startedAt < from+(a.now-from)/2:
		return a.crowd()
	}
	return a.plain(critpath.Processor, a.nowhere)
}

func (a *analysis) crowd() *critpath.Cause {
	if a.scheduler.crowd == nil {
		a.scheduler.crowd = a.cause(causeKey{activity: critpath.Processor, blocker: critpath.Requests, at: a.nowhere})
	}
	return a.scheduler.crowd
}

func (a *analysis) finishScheduler() {
	s, out := &a.scheduler, &a.summary.Scheduler
	if a.summary.Procs == 0 {
		a.summary.Procs = len(s.processors)
	}
	out.P50, out.P99, out.Max = s.latency.percentile(0.5), s.latency.percentile(0.99), time.Duration(s.latency.worst)
	if a.now == 0 || a.summary.Procs == 0 {
		return
	}
	window := float64(a.now)
	out.Busy = min(max(float64(s.running-a.summary.GC.Idle), 0)/window/float64(a.summary.Procs), 1)
	out.MeanQueue, out.Starved = float64(s.ready)/window, float64(s.starved)/window
}
