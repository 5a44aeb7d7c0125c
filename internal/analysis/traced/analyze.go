package traced

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/mmu"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A Source is a stream of events. *exectrace.Reader is one.
type Source interface {
	sched.Tables
	Next() ([]exectrace.Event, error)
	Message(*exectrace.Event) string
	Format() string
	WallClock(t int64) (time.Time, bool)
	Warnings() []string
}

// An analysis is the state of one pass over a trace.
type analysis struct {
	source  Source
	summary Summary
	machine *sched.Machine
	now     time.Duration

	goroutines []*goroutine // by slot
	tables
	cuts    cuts
	folder  critpath.Folder
	scratch critpath.Path

	sampler sampler
	serial  uint64 // of the latest request
	named   int    // requests that a server's row has recognised
	tasks   map[uint64]task
	sampled bool // the CPU profiler runs

	groups    map[string]*Group
	dials     map[*site]*timeline
	scheduler schedulerState
	collector collectorState
	heartbeat heartbeat
}

func newAnalysis(source Source, origin int64) *analysis {
	a := &analysis{
		source: source, machine: sched.New(source, origin), goroutines: make([]*goroutine, 1),
		groups: map[string]*Group{}, dials: map[*site]*timeline{}, tasks: map[uint64]task{}, sampler: newSampler(),
	}
	a.summary.Origin = origin
	a.collector.byCause = map[*critpath.Cause]*histogram{}
	a.initTables()
	return a
}

var utilisationWindows = []time.Duration{time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Second}

// Analyze reads a trace to its end.
func Analyze(ctx context.Context, source Source) (*Summary, error) {
	var a *analysis
	mutator := mmu.New(source.String, mmu.GC, utilisationWindows...)
	for ctx.Err() == nil {
		events, err := source.Next()
		if a == nil {
			var origin int64
			if len(events) > 0 {
				origin = events[0].Time
			}
			a = newAnalysis(source, origin)
		}
		for i := range events {
			a.event(&events[i])
			mutator.Add(&events[i], a.machine)
		}
		if errors.Is(err, io.EOF) {
			return a.finish(mutator.Points()), nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

func (a *analysis) event(e *exectrace.Event) {
	before := a.now
	if a.now = time.Duration(e.Time - a.summary.Origin); a.now != before {
		a.passTime(before)
	}
	ended := a.machine.Step(e)
	if ended == nil {
		a.other(e)
		return
	}
	switch g := a.goroutines[ended.Slot]; {
	case g == nil:
	case g.watcher:
		// The reply has gone by the time that the connection stops its watcher.
		if e.Kind == exectrace.GoUnblock && e.G != exectrace.NoGoroutine {
			a.observeWaker(g, e)
		}
	case e.Kind == exectrace.GoUnblock:
		a.wake(g, ended, e)
	case e.Kind == exectrace.GoStart:
		a.start(g, ended, e)
	case e.Kind == exectrace.SyscallEnd:
		a.endSyscall(g, ended)
	default:
		a.stop(g, ended, e)
	}
}

// other applies the events that end no segment.
func (a *analysis) other(e *exectrace.Event) {
	switch e.Kind {
	case exectrace.ProcStart, exectrace.ProcStop:
		a.switchProcessor(e.Value, e.Kind == exectrace.ProcStart)
	case exectrace.GoCreate:
		a.create(e)
	case exectrace.HeapAlloc:
		a.allocate(e)
	case exectrace.GoStatus:
		a.introduce(e)
	case exectrace.Gomaxprocs:
		a.summary.Procs = int(min(e.Value, exectrace.MaxProcs))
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
		if g := a.goroutine(e.G); g != nil {
			a.annotate(g, e)
		}
	}
}

func (a *analysis) finish(utilisation []mmu.Point) *Summary {
	s := &a.summary
	s.Format, s.Warnings, s.Duration = a.source.Format(), a.source.Warnings(), a.now
	s.Start, _ = a.source.WallClock(s.Origin)
	a.finishGroups()
	a.finishBlocked()
	a.closeOpenSegments()
	a.finishRequests()
	a.finishScheduler()
	a.finishCollector(utilisation)
	a.finishSamples()
	a.dropIdleCauses()
	summary := *s // a copy, so that the analysis can be freed
	return &summary
}
