package traced

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A Source is a stream of events. *exectrace.Reader is one.
type Source interface {
	Next() ([]exectrace.Event, error)
	Stack(exectrace.StackID) stack.Stack
	String(exectrace.StringID) string
	Format() string
	WallClock(t int64) (time.Time, bool)
	Warnings() []string
}

// An analysis is the state of one pass over a trace.
type analysis struct {
	source  Source
	summary Summary
	now     int64 // from the first event

	goroutines []*goroutine // by slot
	sites      []*site      // by stack ID
	nowhere    *site        // the empty stack
	crowd      *Cause       // a processor that many short requests kept busy
	reasons    []reason     // by string ID
	causes     map[causeKey]*Cause
	groups     map[string]*Group
	dials      map[*site]*timeline

	handlers map[string]*handler
	unnamed  *handler
	keeper   keeper
	serial   uint64
	tasks    map[uint64]task
	sampled  bool // the CPU profiler runs

	scheduler schedulerState
	collector collectorState
	heartbeat heartbeat
}

func newAnalysis(source Source) *analysis {
	a := &analysis{
		source:   source,
		causes:   map[causeKey]*Cause{},
		groups:   map[string]*Group{},
		dials:    map[*site]*timeline{},
		handlers: map[string]*handler{},
		tasks:    map[uint64]task{},
		keeper:   newKeeper(),
	}
	a.collector.pauses = map[*Cause]*histogram{}
	a.unnamed = a.handler("")
	a.nowhere = a.site(0)
	a.crowd = a.cause(causeKey{activity: Processor, blocker: Requesters})
	return a
}

// Analyze reads a trace to its end. If watch is not nil, it sees every batch of events too.
func Analyze(ctx context.Context, source Source, watch func([]exectrace.Event)) (*Summary, error) {
	a := newAnalysis(source)
	for started := false; ; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		events, err := source.Next()
		if len(events) > 0 && !started {
			started, a.summary.Origin = true, events[0].Time
		}
		for i := range events {
			a.event(&events[i])
		}
		if watch != nil {
			watch(events)
		}
		if errors.Is(err, io.EOF) {
			return a.finish(), nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (a *analysis) event(e *exectrace.Event) {
	before := a.now
	if a.now = e.Time - a.summary.Origin; a.now-before >= shortestFreeze {
		a.noteSilence(before)
	}
	switch e.Kind {
	case exectrace.GoStatus:
		a.introduce(e)
	case exectrace.GoCreate:
		a.create(e)
	case exectrace.GoUnblock:
		a.unblock(e)
	case exectrace.ProcStart, exectrace.ProcStop:
		a.switchProcessor(e.Value, e.Kind == exectrace.ProcStart)
	case exectrace.Gomaxprocs:
		a.advanceScheduler()
		a.summary.Procs = int(min(e.Value, maxProcessors))
	case exectrace.HeapAlloc:
		a.collector.heap = int64(e.Value)
	case exectrace.HeapGoal:
		a.collector.goal = int64(e.Value)
	case exectrace.GCBegin:
		a.beginCycle(e)
	case exectrace.GCEnd:
		a.endCycle()
	case exectrace.PauseBegin:
		a.beginPause(e)
	case exectrace.PauseEnd:
		a.endPause()
	case exectrace.CPUSample:
		a.sample(e)
	default:
		switch g := a.goroutine(e.G); {
		case g == nil:
		case g.watcher:
			a.followWatcher(g, e)
		default:
			a.goroutineEvent(g, e)
		}
	}
}

func (a *analysis) goroutineEvent(g *goroutine, e *exectrace.Event) {
	switch e.Kind {
	case exectrace.GoStart:
		a.start(g, e)
	case exectrace.GoStop:
		a.preempt(g, e)
	case exectrace.GoBlock:
		a.block(g, e)
	case exectrace.SyscallBegin:
		a.beginSyscall(g, e)
	case exectrace.SyscallEnd:
		a.endSyscall(g, e)
	case exectrace.GoDestroy:
		a.destroy(g)
	case exectrace.AssistBegin:
		a.beginChore(g, Assist, e)
	case exectrace.SweepBegin:
		a.beginChore(g, Sweep, e)
	case exectrace.AssistEnd:
		a.endChore(g, Assist)
	case exectrace.SweepEnd:
		a.endChore(g, Sweep)
	case exectrace.Label:
		a.label(g, e.Text)
	case exectrace.TaskBegin:
		a.beginTask(g, e)
	case exectrace.TaskEnd:
		a.endTask(g, e)
	case exectrace.RegionBegin:
		a.beginRegion(g, e)
	case exectrace.RegionEnd:
		a.endRegion(g)
	}
}

func (a *analysis) finish() *Summary {
	s := &a.summary
	s.Format, s.Warnings, s.Duration = a.source.Format(), a.source.Warnings(), time.Duration(a.now)
	s.Start, _ = a.source.WallClock(s.Origin)
	a.finishGroups()
	a.finishRequests()
	a.finishScheduler()
	a.finishCollector()
	for _, site := range a.sites {
		if site == nil || site.samples[0]+site.samples[1] == 0 {
			continue
		}
		s.Samples = append(s.Samples, stack.Sample{Stack: site.stack, Weight: float64(site.samples[0] + site.samples[1])})
		if site.samples[1] > 0 {
			s.BackgroundSamples = append(s.BackgroundSamples, stack.Sample{Stack: site.stack, Weight: float64(site.samples[1])})
		}
	}
	summary := *s // a copy, so that the analysis can be freed
	return &summary
}
