package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// This file puts a goroutine's own segments on its path. wake.go does so for its waits.

// spend extends g's path up to a moment, with one cause.
func (a *analysis) spend(g *goroutine, cause *critpath.Cause, until time.Duration, count int32) {
	d := until - g.since
	if g.group != nil {
		g.group.Time[cause.Activity] += d
	}
	if g.request.phase == noRequest || g.request.loop != nil {
		if !g.observer && a.front(g) == nil {
			cause.Outside += d
			cause.OutsideCount++
		}
	}
	a.record(g, cause, until, count)
}

// start ends a wait for a processor.
func (a *analysis) start(g *goroutine, ready *sched.Segment, e *exectrace.Event) {
	if !ready.Inherited && !g.observer {
		a.scheduler.latency.add(ready.End - ready.Since)
	}
	a.spendReady(g, ready.Resumes, e.P)
	g.runningAt = a.now
	if g.group != nil && g.group.beats {
		a.heartbeat.beat(a.now)
	}
}

func (a *analysis) spendReady(g *goroutine, resumes sched.Activity, proc int32) {
	if resumes == sched.Assist || resumes == sched.Sweep {
		a.spendOnCollector(g, resumes, false)
		return
	}
	a.spendOutsidePauses(g, a.rival(g, proc), 1)
}

// stop ends a stretch on a processor: g blocks, is preempted, enters a system
// call, ends, or turns to the collector's work or back from it.
func (a *analysis) stop(g *goroutine, run *sched.Segment, e *exectrace.Event) {
	at := a.site(e.Stack)
	switch {
	case run.Activity == sched.Syscall:
		a.endSyscall(g, run)
	case e.Kind == exectrace.GoStop && run.Activity == sched.Running:
		g.seenAt, g.seenIn = a.now, at
		// Without the profiler, the end of each time slice says where a long computation is.
		if !a.sampled && a.now-g.runningAt >= timeSlice {
			a.spendOutsidePauses(g, a.plain(critpath.Running, at), 1)
			break
		}
		fallthrough
	default:
		a.spendRunning(g, run.Activity)
	}
	switch e.Kind {
	case exectrace.AssistEnd, exectrace.SweepEnd:
		return
	case exectrace.GoDestroy:
		a.noteRun(g, run, a.nowhere)
		if g.request.loop != nil && g.request.wroteAt == 0 {
			g.request.phase = noRequest // it was woken only to stop
		}
		if owner := g.serving(); owner != nil && owner != g && g.group != nil && g.at.application != "" && g.lastWoke != owner {
			owner.request.helpedAt = a.now
		}
		a.endBranch(g)
		a.endRequest(g)
		if g.cutAt, g.owner = 0, nil; g.group != nil {
			g.group.Ended++
		}
		return
	}
	// While it assists, the allocation that earned the assist says more than where it stops.
	if run.Resumes != sched.Assist || e.Kind == exectrace.AssistBegin {
		g.at = at
	}
	a.observe(g, at, e.Kind)
	switch e.Kind {
	case exectrace.GoBlock:
		a.noteRun(g, run, at)
		a.block(g)
	case exectrace.GoStop:
		a.noteRun(g, run, at)
	case exectrace.SyscallBegin:
		a.noteSyscall(g, at)
	}
}

// timeSlice is the least for which the runtime lets a goroutine run before it stops it unasked.
const timeSlice = 10 * time.Millisecond

// settle brings the path of a goroutine that has a processor up to now.
func (a *analysis) settle(g *goroutine) {
	if activity := a.state(g).Activity; activity <= sched.Worker {
		a.spendRunning(g, activity)
	}
}

func (a *analysis) spendRunning(g *goroutine, activity sched.Activity) {
	switch {
	case g.since == a.now:
	case activity != sched.Running:
		a.spendOnCollector(g, activity, true)
	case g.seenIn != nil && g.seenAt >= g.runningAt && g.seenAt >= g.since:
		a.spendOutsidePauses(g, a.plain(critpath.Running, g.seenIn), 0)
	default:
		a.spendOutsidePauses(g, a.plain(critpath.Running, a.nowhere), 0)
	}
}

func (a *analysis) endSyscall(g *goroutine, call *sched.Segment) {
	if call.Inherited {
		a.record(g, a.plain(critpath.Syscall, g.at), a.now, 1)
		return
	}
	a.spend(g, a.callCause(g, critpath.Syscall), a.now, 1)
}

// sample notes where the profiler caught a goroutine. The running since its last event is taken to have been there.
func (a *analysis) sample(e *exectrace.Event) {
	at, g := a.site(e.Stack), a.goroutine(e.G)
	if a.sampled = true; g == nil {
		at.samples[1]++
		return
	}
	if g.watcher || g.observing() {
		return
	}
	if a.front(g) == nil && g.request.phase != replied && !g.accepts {
		at.samples[1]++
	} else {
		at.samples[0]++
	}
	if g.request.phase >= candidate {
		g.request.name(at, at.depth, false)
	}
	if a.state(g).Activity == sched.Running && !a.collector.paused() {
		a.spendOutsidePauses(g, a.plain(critpath.Running, at), 1)
	}
	g.seenAt, g.seenIn = a.now, at
}

func (a *analysis) finishSamples() {
	s := &a.summary
	for _, site := range a.sites {
		if site == nil || site.samples[0]+site.samples[1] == 0 || site.traits.Any(known.Footprint|known.TraceEvent) {
			continue
		}
		s.Samples = append(s.Samples, stack.Sample{Stack: site.stack, Weight: float64(site.samples[0] + site.samples[1])})
		if site.samples[1] > 0 {
			s.BackgroundSamples = append(s.BackgroundSamples, stack.Sample{Stack: site.stack, Weight: float64(site.samples[1])})
		}
	}
}
