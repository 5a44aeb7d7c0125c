package timeline

import "github.com/lagwhy/lagwhy/internal/format/exectrace"

// other applies the events that are not of the scheduler. g is the goroutine that acts.
func (t *tracker) other(e *exectrace.Event, g *goroutine) {
	switch e.Kind {
	case exectrace.ProcStop:
		if int(e.P) < len(t.inSyscall) {
			if g := &t.goroutines[t.inSyscall[e.P]]; g.live && g.activity == Syscall && g.proc == e.P {
				t.sink.otherSpan(t.describe(g), e)
				g.proc = exectrace.NoProc
			}
		}
	case exectrace.HeapGoal:
		// With the collector off, the goal is the largest number there is.
		if t.levels[heapGoal] = 0; e.Value < 1<<50 {
			t.set(heapGoal, e.Value)
		}
	case exectrace.AssistBegin:
		t.shift(e, g, Running, Assist)
	case exectrace.AssistEnd:
		t.shift(e, g, Assist, Running)
	case exectrace.SweepBegin:
		t.shift(e, g, Running, Sweep)
	case exectrace.SweepEnd:
		t.shift(e, g, Sweep, Running)
	case exectrace.Label:
		// The label comes just after the start, and holds for the whole turn.
		if g.activity <= Worker {
			g.activity, g.resumes, g.text = Worker, Worker, e.Text
		}
	case exectrace.GCBegin:
		t.cycle = t.open(e, g, GC)
	case exectrace.GCEnd:
		t.close(t.cycle, e)
		t.cycle = Span{}
	case exectrace.PauseBegin:
		t.pauses[e.G] = t.open(e, g, Pause)
	case exectrace.PauseEnd:
		t.close(t.pauses[e.G], e)
		delete(t.pauses, e.G)
	case exectrace.CPUSample:
		t.close(t.open(e, g, Sample), e)
	case exectrace.Log:
		t.close(t.open(e, g, Log), e)
	case exectrace.TaskBegin:
		if len(t.tasks) < maxOpenTasks {
			t.tasks[e.Value] = t.open(e, g, Task)
		}
	case exectrace.TaskEnd:
		// A task that began before the trace has no name to show it by.
		if s, ok := t.tasks[e.Value]; ok {
			t.close(s, e)
			delete(t.tasks, e.Value)
		}
	case exectrace.RegionBegin:
		if open := t.regions[e.G]; len(open) < maxRegionDepth {
			s := t.open(e, g, Region)
			s.Row = uint8(len(open))
			t.regions[e.G] = append(open, s)
		}
	case exectrace.RegionEnd:
		t.endRegion(e, g)
	}
}

// shift changes what a goroutine does while it runs.
func (t *tracker) shift(e *exectrace.Event, g *goroutine, from, to Activity) {
	if !g.live || g.resumes != from {
		return
	}
	if g.resumes = to; g.activity != from {
		return // it is not running
	}
	if e.Clipped {
		g.activity = to
		return
	}
	if e.Stack != 0 {
		g.stack = e.Stack
	}
	t.turn(e.G, to)
	g.stack = e.Stack
}

func (t *tracker) open(e *exectrace.Event, g *goroutine, a Activity) Span {
	s := Span{Start: t.now, Count: 1, Activity: a, Goroutine: g.id, Group: g.group, Proc: e.P, Stack: e.Stack, Text: e.Text, Other: e.Value}
	if e.Clipped {
		s.Start = 0
	}
	return s
}

func (t *tracker) close(s Span, e *exectrace.Event) {
	if s.Count > 0 {
		s.End, s.Longest, s.Covered = t.now, t.now-s.Start, t.now-s.Start
		t.closed = s
		t.sink.otherSpan(&t.closed, e)
	}
}

func (t *tracker) endRegion(e *exectrace.Event, g *goroutine) {
	open := t.regions[e.G]
	if len(open) == 0 {
		// It began before the trace did.
		s := t.open(e, g, Region)
		s.Start = g.born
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

func (t *tracker) raise(c counter) {
	t.levels[c]++
	t.peaks[c] = max(t.peaks[c], t.levels[c])
}

func (t *tracker) set(c counter, bytes uint64) {
	t.levels[c] = int64(bytes)
	t.peaks[c] = max(t.peaks[c], t.levels[c])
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
	r := reading{end: t.now, reported: t.reported, peaks: t.peaks, levels: t.levels}
	t.peaks = t.levels
	return r
}
