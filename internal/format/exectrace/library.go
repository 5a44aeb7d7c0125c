package exectrace

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// maxUnstreamed bounds traces from before Go 1.22, which x/exp/trace reads
// whole, into about 15 times their size.
const maxUnstreamed = 512 << 20

// library is the source that translates the events of x/exp/trace.
type library struct {
	reader     *trace.Reader
	format     format
	tables     *tables
	goroutines goroutines
	stacks     map[trace.Stack]StackID // of this generation
	frames     []FrameID
	sweeping   map[int32]bool
	collecting bool

	// The library marks the end of the trace as it does the start of a
	// generation, so a mark waits here until an event follows it.
	mark        Event
	generations uint64
	out         []Event
}

func newLibrary(file *io.SectionReader, format format, tables *tables) (_ *library, err error) {
	if format < firstStreamed && file.Size() > maxUnstreamed {
		return nil, fmt.Errorf("the trace is %s, and one in format %s is read only up to %s: "+
			"record a shorter one, or build with Go 1.22 or later",
			units.Bytes(float64(file.Size())), format, units.Bytes(maxUnstreamed))
	}
	defer func() {
		if p := recover(); p != nil {
			err = unusable(libraryDamage(p))
		}
	}()
	reader, err := trace.NewReader(io.NewSectionReader(file, 0, file.Size()))
	switch {
	case err == nil:
	case strings.Contains(err.Error(), "unsupported"):
		return nil, &FormatError{Format: format.String()}
	case libraryDamage(err).cut:
		return nil, fmt.Errorf("the trace ends early, and one in format %s can only be read whole: "+
			"copy or record it again, and let the recording finish", format)
	default:
		return nil, unusable(libraryDamage(err))
	}
	return &library{
		reader: reader, format: format, tables: tables, goroutines: newGoroutines(),
		stacks: map[trace.Stack]StackID{}, sweeping: map[int32]bool{},
	}, nil
}

// libraryDamage sorts the library's errors and panics, which are only text.
func libraryDamage(problem any) *damage {
	text, _, _ := strings.Cut(fmt.Sprint(problem), "\n")
	cut := strings.Contains(text, "EOF") || strings.Contains(text, "truncated") ||
		strings.Contains(text, "no EvFrequency") ||
		strings.Contains(text, "failed to read")
	return &damage{cut: cut, detail: strings.TrimSuffix(text, ":")}
}

func (l *library) fill(batch *[batchSize]Event) (n int, err error) {
	l.out = batch[:0]
	defer func() {
		if p := recover(); p != nil {
			n, err = len(l.out), libraryDamage(p)
		}
	}()
	for len(l.out) < batchSize-1 {
		e, err := l.reader.ReadEvent()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a trace cut short
			return len(l.out), io.EOF
		} else if err != nil {
			return len(l.out), libraryDamage(err)
		}
		if l.mark.Kind == Generation {
			l.out = append(l.out, l.mark)
			l.mark.Kind = 0
			l.generations++
		}
		if out := l.translate(e); out.Kind != 0 {
			l.out = append(l.out, out)
		}
	}
	return len(l.out), nil
}

// translate returns an event of Kind 0 for one that tells nothing new.
func (l *library) translate(e trace.Event) Event {
	out := Event{
		Time:  int64(e.Time()),
		G:     l.goroutines.find(uint64(e.Goroutine())),
		P:     procOrNone(uint64(e.Proc())),
		Stack: l.stack(e.Stack()),
	}
	switch e.Kind() {
	case trace.EventSync:
		if c := e.Sync().ClockSnapshot; c != nil {
			l.tables.addClock(clock{int64(c.Trace), c.Wall})
		}
		clear(l.stacks)
		l.mark = Event{Kind: Generation, Time: max(out.Time, 0), Value: l.generations, P: NoProc}
	case trace.EventStateTransition:
		if t := e.StateTransition(); t.Resource.Kind == trace.ResourceProc {
			return procTransition(out.Time, t)
		} else if t.Resource.Kind == trace.ResourceGoroutine {
			return l.goTransition(out, t)
		}
	case trace.EventRangeBegin, trace.EventRangeActive, trace.EventRangeEnd:
		return l.rangeEdge(out, e.Kind(), e.Range())
	case trace.EventMetric:
		m := e.Metric()
		if out.Kind = metricKinds[m.Name]; out.Kind != 0 {
			out.Value = m.Value.Uint64()
		}
		if out.Kind == Gomaxprocs {
			out.Value = min(out.Value, MaxProcs)
		}
	case trace.EventStackSample:
		out.Kind = CPUSample
	default:
		if out.G != NoGoroutine {
			l.annotate(&out, e)
		}
	}
	return out
}

var metricKinds = map[string]Kind{
	"/sched/gomaxprocs:threads":          Gomaxprocs,
	"/memory/classes/heap/objects:bytes": HeapAlloc,
	"/gc/heap/goal:bytes":                HeapGoal,
}

func procOrNone(id uint64) int32 {
	if id >= MaxProcs {
		return NoProc
	}
	return int32(id)
}

func (l *library) annotate(out *Event, e trace.Event) {
	switch e.Kind() {
	case trace.EventLabel:
		out.Kind, out.Text = Label, l.tables.stringID(e.Label().Label)
		l.goroutines.slots[out.G].marks = true
	case trace.EventTaskBegin:
		task := e.Task()
		out.Kind, out.Value, out.Text = TaskBegin, uint64(task.ID), l.tables.stringID(task.Type)
		if task.Parent != trace.NoTask {
			out.Parent = uint64(task.Parent)
		}
	case trace.EventTaskEnd:
		out.Kind, out.Value = TaskEnd, uint64(e.Task().ID)
	case trace.EventRegionBegin, trace.EventRegionEnd:
		region := e.Region()
		out.Kind, out.Value, out.Text = RegionBegin, uint64(region.Task), l.tables.stringID(region.Type)
		if e.Kind() == trace.EventRegionEnd {
			out.Kind = RegionEnd
		}
	case trace.EventLog:
		log := e.Log()
		out.Kind, out.Value, out.Text = Log, uint64(log.Task), l.tables.stringID(log.Category)
		out.Parent = l.tables.message(log.Message)
	}
}

func procTransition(at int64, t trace.StateTransition) Event {
	p := procOrNone(uint64(t.Resource.Proc()))
	from, to := t.Proc()
	switch {
	case p == NoProc || from.Executing() == to.Executing():
		return Event{}
	case to.Executing():
		return Event{Kind: ProcStart, Time: at, P: p, Value: uint64(p)}
	}
	return Event{Kind: ProcStop, Time: at, P: p, Value: uint64(p)}
}

func stateOf(s trace.GoState) State {
	switch s {
	case trace.GoRunnable:
		return Runnable
	case trace.GoRunning:
		return Running
	case trace.GoWaiting:
		return Waiting
	case trace.GoSyscall:
		return Syscall
	}
	return 0
}

func (l *library) goTransition(out Event, t trace.StateTransition) Event {
	id := uint64(t.Resource.Goroutine())
	slot := l.goroutines.find(id)
	before, after := t.Goroutine()
	to := stateOf(after)
	if slot == NoGoroutine {
		if to == 0 {
			return Event{}
		}
		out.Kind, out.Value, out.State = GoCreate, id, to
		out.Target, out.TargetStack = l.goroutines.add(id, to, 0), l.stack(t.Stack)
		if before != trace.GoNotExist {
			out.Kind, out.G, out.Stack = GoStatus, NoGoroutine, 0
			if to != Running {
				out.P = NoProc
			}
		}
		return out
	}

	g := &l.goroutines.slots[slot]
	from, actor := g.state, out.G
	out.G = slot
	switch {
	case to == 0:
		out.Kind = GoDestroy
		l.goroutines.remove(slot)
		return out
	case from == Runnable && to == Running:
		out.Kind = GoStart
	case from == Running && to == Runnable:
		out.Kind, out.Text = GoStop, l.tables.stringID(t.Reason)
	case from == Running && to == Waiting:
		out.Kind, out.Text = GoBlock, l.tables.stringID(l.blockReason(t.Reason, g, out.Stack))
	case from == Waiting && to == Runnable:
		out.Kind, out.G, out.Target = GoUnblock, actor, slot
	case from == Running && to == Syscall:
		out.Kind = SyscallBegin
	case from == Syscall && (to == Running || to == Runnable):
		out.Kind, out.State = SyscallEnd, to
	default:
		return Event{}
	}
	g.state = to
	return out
}

// coroutineReason is the reason given to a switch of coroutines, which has none in the trace.
const coroutineReason = "coroutine"

// oldReasons gives today's reason for waits that formats before 1.22 leave
// unnamed, by the function that waits.
var oldReasons = map[string]string{
	"runtime.bgsweep":        "GC background sweeper wait",
	"runtime.GC":             "wait until GC ends",
	"runtime.gcWaitOnMark":   "wait until GC ends",
	"runtime.gcBgMarkWorker": "system goroutine wait",
	"runtime.bgscavenge":     "system goroutine wait",
	"runtime.forcegchelper":  "system goroutine wait",
	"runtime.runfinq":        "system goroutine wait",
	"runtime.ReadTrace":      "system goroutine wait",
}

func (l *library) blockReason(reason string, g *goroutine, at StackID) string {
	if reason != "" {
		return reason
	}
	if l.format >= firstStreamed {
		return coroutineReason
	}
	for frame := range l.tables.ids(at) {
		if reason, ok := oldReasons[l.tables.frames[frame].Function]; ok {
			return reason
		}
	}
	if g.marks {
		return "system goroutine wait"
	}
	return "unspecified"
}

func (l *library) rangeEdge(out Event, kind trace.EventKind, r trace.Range) Event {
	begins := kind != trace.EventRangeEnd
	out.Clipped = kind == trace.EventRangeActive
	if r.Scope.Kind == trace.ResourceGoroutine {
		if out.G = l.goroutines.find(uint64(r.Scope.Goroutine())); out.G == NoGoroutine {
			return Event{}
		}
	}
	g := &l.goroutines.slots[out.G]
	var was bool
	switch reason, isPause := strings.CutPrefix(r.Name, "stop-the-world ("); {
	case isPause:
		out.Kind, was, g.pausing = PauseBegin, g.pausing, begins
		if begins {
			reason = strings.Replace(strings.TrimSuffix(reason, ")"), "all goroutine stack", "all goroutines stack", 1)
			out.Text = l.tables.stringID(reason)
		}
	case r.Name == "GC mark assist":
		out.Kind, was, g.assisting = AssistBegin, g.assisting, begins
		if out.Clipped {
			out.P = NoProc
		}
	case r.Name == "GC concurrent mark phase":
		out.Kind, was, l.collecting = GCBegin, l.collecting, begins
	case r.Name == "GC incremental sweep":
		if out.P = procOrNone(uint64(r.Scope.Proc())); out.P == NoProc {
			return Event{}
		}
		out.Kind, was, l.sweeping[out.P] = SweepBegin, l.sweeping[out.P], begins
		if out.Clipped {
			out.G = NoGoroutine
		}
	default:
		return Event{}
	}
	if was == begins {
		return Event{}
	}
	if !begins {
		out.Kind++ // each End follows its Begin
	}
	return out
}

func (l *library) stack(s trace.Stack) StackID {
	if s == trace.NoStack {
		return 0
	}
	id, ok := l.stacks[s]
	if !ok {
		l.frames = l.frames[:0]
		for f := range s.Frames() {
			l.frames = append(l.frames, l.tables.frameID(stack.Frame{Function: f.Func, File: f.File, Line: lineNumber(f.Line)}))
		}
		id = l.tables.stackID(l.frames)
		l.stacks[s] = id
	}
	return id
}

func lineNumber(n uint64) int { return int(min(n, 1<<31-1)) }
