package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A sink takes what a tracker makes of the events. A Span is lent for the call.
type sink interface {
	// goroutineSpan takes a span of the goroutine in slot, which also belongs
	// to processor s.Proc if there is one.
	goroutineSpan(slot exectrace.Slot, s *Span)
	// otherSpan takes a span of the collector or an annotation, or the part of
	// a system call before its processor was taken away.
	otherSpan(s *Span, e *exectrace.Event)
	// started tells that a goroutine that another had woken or made now runs.
	started(a Arrow)
	// ended tells that a goroutine has, or that there are no more events.
	ended(slot exectrace.Slot, g *goroutine, now int64)
}

// A tracker turns events into spans. Its times are from the start of the trace.
type tracker struct {
	*names
	origin int64
	now    int64
	sink   sink
	span   Span // lent to the sink
	closed Span // likewise

	goroutines []goroutine
	inSyscall  []exectrace.Slot // by processor
	regions    map[exectrace.Slot][]Span
	tasks      map[uint64]Span
	pauses     map[exectrace.Slot]Span
	cycle      Span

	levels, peaks levels
	reported      int64 // goroutines from before the trace, so far
}

type goroutine struct {
	id        uint64
	born      int64
	since     int64
	waker     uint64
	wakerAt   exectrace.StackID
	wakerProc int32
	stack     exectrace.StackID
	text      exectrace.StringID
	proc      int32
	group     GroupID
	activity  Activity
	resumes   Activity // when it next runs
	live      bool
}

// Limits on annotations that a program begins and never ends.
const (
	maxOpenTasks   = 100_000
	maxRegionDepth = 64
)

func newTracker(n *names, origin int64) *tracker {
	return &tracker{
		names: n, origin: origin, goroutines: make([]goroutine, 1),
		regions: map[exectrace.Slot][]Span{}, tasks: map[uint64]Span{}, pauses: map[exectrace.Slot]Span{},
	}
}

// feed applies the events that come before until, and returns the others.
func (t *tracker) feed(events []exectrace.Event, until int64) []exectrace.Event {
	for i := range events {
		e := &events[i]
		if e.Time-t.origin >= until {
			return events[i:]
		}
		t.now = e.Time - t.origin
		g := &t.goroutines[e.G]
		switch e.Kind {
		case exectrace.GoStart:
			if g.waker != 0 {
				t.sink.started(Arrow{
					From: g.waker, FromProc: g.wakerProc, Stack: g.wakerAt, Start: g.since,
					To: g.id, ToProc: e.P, End: t.now,
				})
			}
			t.turn(e.G, g.resumes)
			g.proc, g.waker, g.wakerAt, g.stack, g.text = e.P, 0, 0, 0, 0
			t.levels[runQueue]--
			t.raise(running)
		case exectrace.GoStop:
			t.leave(e, g, Runnable)
			g.proc = exectrace.NoProc
			t.raise(runQueue)
		case exectrace.GoBlock:
			t.leave(e, g, t.waitFor(e.Text, e.Stack))
			if g.proc = exectrace.NoProc; g.resumes == Worker {
				g.resumes = Running
			}
		case exectrace.GoUnblock:
			target := &t.goroutines[e.Target]
			target.waker, target.wakerAt, target.wakerProc = g.id, e.Stack, e.P
			t.turn(e.Target, Runnable)
			target.text = 0
			t.raise(runQueue)
		case exectrace.SyscallBegin:
			t.leave(e, g, Syscall)
			if g.proc != exectrace.NoProc {
				t.inSyscall = grown(t.inSyscall, int(g.proc))
				t.inSyscall[g.proc] = e.G
			}
		case exectrace.SyscallEnd:
			if e.State == exectrace.Running {
				t.turn(e.G, g.resumes)
				g.proc, g.stack = e.P, 0
				t.raise(running)
			} else {
				t.turn(e.G, Runnable)
				g.proc = exectrace.NoProc
				t.raise(runQueue)
			}
		case exectrace.GoCreate, exectrace.GoStatus:
			t.introduce(e, g.id)
		case exectrace.GoDestroy:
			if g.activity != Syscall {
				t.levels[running]--
			}
			t.levels[alive]--
			t.turn(e.G, Running)
			t.closeRegions(e.G)
			t.sink.ended(e.G, g, t.now)
			g.live = false
		case exectrace.HeapAlloc:
			t.set(heap, e.Value)
		default:
			t.other(e, g)
		}
	}
	return nil
}

// grown returns s with room for the index i.
func grown[T any](s []T, i int) []T {
	if i >= len(s) {
		return append(s, make([]T, i+1-len(s))...)
	}
	return s
}

// describe makes t.span of what g has done until now.
func (t *tracker) describe(g *goroutine) *Span {
	s := &t.span
	s.Start, s.End, s.Longest, s.Covered = g.since, t.now, t.now-g.since, t.now-g.since
	s.Goroutine, s.Other, s.OtherStack, s.Stack, s.Text = g.id, g.waker, g.wakerAt, g.stack, g.text
	s.Count, s.Group, s.Proc, s.Activity = 1, g.group, g.proc, g.activity
	return s
}

// turn ends a goroutine's span and starts one of another activity.
func (t *tracker) turn(slot exectrace.Slot, to Activity) {
	g := &t.goroutines[slot]
	t.sink.goroutineSpan(slot, t.describe(g))
	g.activity, g.since = to, t.now
}

// leave is a turn away from running.
func (t *tracker) leave(e *exectrace.Event, g *goroutine, to Activity) {
	if g.stack = e.Stack; g.group == unknownGroup && e.Stack != 0 {
		g.group = t.groupOf(e.Stack)
		t.learned[g.id] = g.group
	}
	t.turn(e.G, to)
	g.text = e.Text
	t.levels[running]--
}

func (t *tracker) introduce(e *exectrace.Event, creator uint64) {
	t.goroutines = grown(t.goroutines, int(e.Target))
	g := &t.goroutines[e.Target]
	*g = goroutine{id: e.Value, proc: exectrace.NoProc, stack: e.TargetStack, group: t.groupOf(e.TargetStack), live: true}
	if e.Kind == exectrace.GoCreate {
		g.born, g.since = t.now, t.now
		g.waker, g.wakerAt, g.wakerProc = creator, e.Stack, e.P
	} else {
		t.reported++
	}
	if g.group == unknownGroup {
		g.group = t.learned[g.id]
	}
	t.raise(alive)
	switch e.State {
	case exectrace.Running:
		g.activity, g.proc = Running, e.P
		t.raise(running)
	case exectrace.Runnable:
		g.activity = Runnable
		t.raise(runQueue)
	case exectrace.Syscall:
		g.activity = Syscall
	default:
		g.activity = Waiting
	}
	if e.Kind == exectrace.GoStatus && t.reported > int64(len(t.elders)) {
		t.elders = append(t.elders, *g)
	}
}

// finish ends every span that is still open, as cut. The tracker is then spent.
func (t *tracker) finish() {
	t.span.Cut = true
	for i := range t.goroutines {
		if slot, g := exectrace.Slot(i), &t.goroutines[i]; g.live {
			t.turn(slot, g.activity)
			t.closeRegions(slot)
			t.sink.ended(slot, g, t.now)
		}
	}
	// These were as they are from the start, but are reported later.
	for i, g := range t.elders[t.reported:] {
		slot := exectrace.Slot(len(t.goroutines) + i)
		g.group = cmp.Or(g.group, t.learned[g.id])
		t.sink.goroutineSpan(slot, t.describe(&g))
	}
	open := slices.AppendSeq(slices.Collect(maps.Values(t.tasks)), maps.Values(t.pauses))
	if t.cycle.Count > 0 {
		open = append(open, t.cycle)
	}
	slices.SortFunc(open, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	for _, s := range open {
		s.Cut = true
		t.close(s, nil)
	}
}
