package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/mmu"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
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
	ended(slot exectrace.Slot, g goroutine, now int64)
}

// A tracker turns the scheduler's segments, and the trace's ranges, into spans.
type tracker struct {
	*names
	machine *sched.Machine
	sink    sink
	span    Span // lent to the sink
	closed  Span // likewise

	groups  []GroupID // by slot
	regions map[exectrace.Slot][]Span
	tasks   map[uint64]Span
	pauses  map[exectrace.Slot]Span
	cycle   Span

	levels, peaks levels
	reported      int64 // goroutines from before the trace, so far
}

// A goroutine is one that a sink is told of.
type goroutine struct {
	sched.Goroutine
	group GroupID
}

// Limits on annotations that a program begins and never ends.
const (
	maxOpenTasks   = 100_000
	maxRegionDepth = 64
)

func newTracker(n *names, origin int64) *tracker {
	return &tracker{
		names: n, machine: sched.New(n.reader, origin), groups: make([]GroupID, 1),
		regions: map[exectrace.Slot][]Span{}, tasks: map[uint64]Span{}, pauses: map[exectrace.Slot]Span{},
	}
}

// A firstPass is what is summed up once, and not again for each view.
type firstPass struct {
	utilization *mmu.Accumulator
	delays      delays
}

// feed applies the events that come before until, and returns the others. If first is not nil, it sees them too.
func (t *tracker) feed(events []exectrace.Event, until int64, first *firstPass) []exectrace.Event {
	m := t.machine
	for i := range events {
		e := &events[i]
		if e.Time-m.Origin >= until {
			return events[i:]
		}
		if e.Kind == exectrace.ProcStop {
			t.loseProcessor(e)
		}
		ended := m.Step(e)
		if ended != nil {
			t.segment(e, ended)
		} else {
			t.other(e)
		}
		if first != nil {
			first.utilization.Add(e, m)
			first.delays.add(e, ended)
		}
	}
	return nil
}

func (t *tracker) segment(e *exectrace.Event, s *sched.Segment) {
	if t.groups[s.Slot] == unknownGroup && s.Activity <= sched.Worker && s.Stack != 0 {
		t.groups[s.Slot] = t.groupOf(s.Stack)
		t.learned[s.ID] = t.groups[s.Slot]
	}
	if e.Kind == exectrace.GoStart && s.Waker != 0 {
		t.sink.started(Arrow{From: s.Waker, FromProc: s.WakerProc, Stack: s.WakerStack, Start: s.Since, To: s.ID, ToProc: e.P, End: s.End})
	}
	t.sink.goroutineSpan(s.Slot, t.describe(s, t.groups[s.Slot]))
	if e.Kind == exectrace.GoDestroy {
		t.end(s.Slot)
	}
	t.countGoroutines()
}

// loseProcessor ends, on its processor's lane, the part of a system call before the processor was taken away.
func (t *tracker) loseProcessor(e *exectrace.Event) {
	if slot := t.machine.InSyscallOn(e.P); slot != exectrace.NoGoroutine {
		s := t.machine.Open(slot)
		s.End = e.Time - t.machine.Origin
		t.sink.otherSpan(t.describe(&s, t.groups[slot]), e)
	}
}

// describe makes t.span of a segment.
func (t *tracker) describe(from *sched.Segment, group GroupID) *Span {
	s := &t.span
	s.Start, s.End, s.Longest, s.Covered = from.Since, from.End, from.End-from.Since, from.End-from.Since
	s.Goroutine, s.Other, s.OtherStack, s.Stack, s.Text = from.ID, from.Waker, from.WakerStack, from.Stack, from.Reason
	s.Count, s.Group, s.Proc, s.Activity = 1, group, from.Proc, Activity(from.Activity)
	return s
}

func (t *tracker) introduce(e *exectrace.Event) {
	t.groups = sched.Grown(t.groups, int(e.Target))
	if t.groups[e.Target] = t.groupOf(e.TargetStack); t.groups[e.Target] == unknownGroup {
		t.groups[e.Target] = t.learned[e.Value]
	}
	t.countGoroutines()
	if e.Kind != exectrace.GoStatus {
		return
	}
	if t.reported++; t.reported > int64(len(t.inherited)) {
		t.inherited = append(t.inherited, goroutine{t.machine.Goroutines[e.Target], t.groups[e.Target]})
	}
}

func (t *tracker) end(slot exectrace.Slot) {
	t.closeRegions(slot)
	t.sink.ended(slot, goroutine{t.machine.Goroutines[slot], t.groups[slot]}, t.machine.Now)
}

// finish ends every span that is still open, as cut. The tracker is then spent.
func (t *tracker) finish() {
	m := t.machine
	t.span.Cut = true
	for i := range m.Goroutines {
		if s := m.Open(exectrace.Slot(i)); s.Live {
			t.sink.goroutineSpan(s.Slot, t.describe(&s, t.groups[i]))
			t.end(s.Slot)
		}
	}
	// These were as they are from the start, but are reported later.
	for i, g := range t.inherited[t.reported:] {
		s := sched.Segment{Goroutine: g.Goroutine, End: m.Now}
		t.sink.goroutineSpan(exectrace.Slot(len(m.Goroutines)+i), t.describe(&s, cmp.Or(g.group, t.learned[g.ID])))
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
