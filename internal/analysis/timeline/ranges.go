package timeline

import "github.com/lagwhy/lagwhy/internal/format/exectrace"

// other applies the events that end no segment.
func (t *tracker) other(e *exectrace.Event) {
	switch e.Kind {
	case exectrace.GoCreate, exectrace.GoStatus:
		t.introduce(e)
	case exectrace.HeapAlloc:
		t.set(heap, int64(e.Value))
	case exectrace.HeapGoal:
		// With the collector off, the goal is the largest number there is.
		if t.levels[heapGoal] = 0; e.Value < 1<<50 {
			t.set(heapGoal, int64(e.Value))
		}
	case exectrace.GCBegin:
		t.cycle = t.open(e, GC)
	case exectrace.GCEnd:
		t.close(t.cycle, e)
		t.cycle = Span{}
	case exectrace.PauseBegin:
		t.pauses[e.G] = t.open(e, Pause)
	case exectrace.PauseEnd:
		t.close(t.pauses[e.G], e)
		delete(t.pauses, e.G)
	case exectrace.CPUSample:
		t.close(t.open(e, Sample), e)
	case exectrace.Log:
		t.close(t.open(e, Log), e)
	case exectrace.TaskBegin:
		if len(t.tasks) < maxOpenTasks {
			t.tasks[e.Value] = t.open(e, Task)
		}
	case exectrace.TaskEnd:
		// A task that began before the trace has no name to show it by.
		if s, ok := t.tasks[e.Value]; ok {
			t.close(s, e)
			delete(t.tasks, e.Value)
		}
	case exectrace.RegionBegin:
		if open := t.regions[e.G]; len(open) < maxRegionDepth {
			s := t.open(e, Region)
			s.Row = uint8(len(open))
			t.regions[e.G] = append(open, s)
		}
	case exectrace.RegionEnd:
		t.endRegion(e)
	}
}

func (t *tracker) open(e *exectrace.Event, a Activity) Span {
	s := Span{Start: t.machine.Now, Count: 1, Activity: a, Goroutine: t.machine.Goroutines[e.G].ID, Group: t.groups[e.G], Proc: e.P, Stack: e.Stack, Text: e.Text, Other: e.Value}
	if e.Clipped {
		s.Start = 0
	}
	return s
}

func (t *tracker) close(s Span, e *exectrace.Event) {
	if s.Count > 0 {
		s.End, s.Longest, s.Covered = t.machine.Now, t.machine.Now-s.Start, t.machine.Now-s.Start
		t.closed = s
		t.sink.otherSpan(&t.closed, e)
	}
}

func (t *tracker) endRegion(e *exectrace.Event) {
	open := t.regions[e.G]
	if len(open) == 0 {
		// It began before the trace did.
		s := t.open(e, Region)
		s.Start = t.machine.Goroutines[e.G].Born
		t.close(s, e)
		return
	}
	// One that does not match was too deep to keep.
	if last := len(open) - 1; open[last].Text == e.Text {
		t.close(open[last], e)
		if t.regions[e.G] = open[:last]; last == 0 {
			delete(t.regions, e.G)
		}
	}
}

func (t *tracker) closeRegions(slot exectrace.Slot) {
	if len(t.regions) == 0 {
		return
	}
	for _, s := range t.regions[slot] {
		s.Cut = t.span.Cut
		t.close(s, nil)
	}
	delete(t.regions, slot)
}

// A counter is a quantity that changes over the trace.
type counter int

const (
	heap counter = iota
	heapGoal
	runQueue
	running
	alive
	counters
)

var counterNames = [counters]string{"heap", "heap-goal", "run-queue", "running", "goroutines"}

type levels [counters]int64

func (t *tracker) countGoroutines() {
	t.set(runQueue, int64(t.machine.Ready))
	t.set(running, int64(t.machine.Running))
	t.set(alive, int64(t.machine.Alive))
}

func (t *tracker) set(c counter, level int64) {
	t.levels[c] = level
	t.peaks[c] = max(t.peaks[c], level)
}

// A reading holds the counters over a stretch of time that ends with an event.
type reading struct {
	end           int64
	events        int64 // so far
	reported      int64
	peaks, levels levels
}

// read returns the counters since the last reading.
func (t *tracker) read() reading {
	r := reading{end: t.machine.Now, reported: t.reported, peaks: t.peaks, levels: t.levels}
	t.peaks = t.levels
	return r
}
