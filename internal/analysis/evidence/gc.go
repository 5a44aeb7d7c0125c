package evidence

import (
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/format/runtimelog"
)

// GC is the collector's work: from the log where there is one, else from the trace.
type GC struct {
	Count int // of cycles, in all runs
	Runs  int // starts of the process
	// Cycles are those of the last run.
	Cycles []traced.Cycle
	// Observed are the cycles that recording caused. No other figure counts them.
	Observed []traced.Cycle
	FromLog  bool          // times are from the process's start, and not the trace's
	Young    bool          // they are among the process's first, when a heap is expected to grow
	Span     time.Duration // of all runs
	// Unfinished is how long a cycle had been marking when the trace ended.
	Unfinished time.Duration
	// InWindow says that the figures cover the same time as the rest of the evidence.
	InWindow bool

	CPU                          time.Duration // without marking on idle processors
	PauseTotal, PauseMax, Assist time.Duration
	Procs                        int
	// Allocated is the bytes from the end of one cycle to the end of the next, over the last run. The trace does not give it.
	Allocated float64
}

// Share returns the share of GOMAXPROCS that collection took.
func (gc *GC) Share() float64 {
	if gc.Span == 0 || gc.Procs == 0 {
		return 0
	}
	return min(gc.CPU.Seconds()/gc.Span.Seconds()/float64(gc.Procs), 1)
}

// Interval returns the mean time from one cycle to the next, or 0 if that is unknown.
func (gc *GC) Interval() time.Duration {
	// Without a window the span runs from each run's first cycle to its last.
	gaps := gc.Count
	if !gc.InWindow {
		gaps -= gc.Runs
	}
	if gaps <= 0 {
		return 0
	}
	return gc.Span / time.Duration(gaps)
}

// Median returns the median over the cycles of one of their figures, or 0 without cycles.
func (gc *GC) Median(of func(traced.Cycle) float64) float64 {
	if len(gc.Cycles) == 0 {
		return 0
	}
	values := make([]float64, len(gc.Cycles))
	for i, cycle := range gc.Cycles {
		values[i] = of(cycle)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// Mark returns the median length of a mark phase, or if none ended, the least that one will take.
func (gc *GC) Mark() time.Duration {
	if len(gc.Cycles) == 0 {
		return gc.Unfinished
	}
	return time.Duration(gc.Median(func(c traced.Cycle) float64 { return float64(c.Mark) }))
}

// Live returns the median live heap.
func (gc *GC) Live() float64 {
	return gc.Median(func(c traced.Cycle) float64 { return float64(c.Live) })
}

func (g *gathering) joinGC() {
	if g.GC = g.gcFromLogs(); g.GC == nil && g.Trace != nil {
		gc := g.Trace.GC
		g.GC = &GC{
			Count: len(gc.Cycles), Runs: 1, Cycles: gc.Cycles, Observed: gc.Observed, Span: g.Trace.Duration, InWindow: true, Procs: g.Procs,
			CPU:        gc.Background + gc.Assist + gc.PauseTotal*time.Duration(g.Procs),
			PauseTotal: gc.PauseTotal, PauseMax: gc.PauseMax, Assist: gc.Assist,
		}
		if len(gc.Cycles) == 0 && gc.Unfinished == 0 {
			g.GC.CPU = 0 // any work was for a cycle of lagwhy's
		}
	}
	if g.GC != nil {
		if g.Trace != nil {
			g.GC.Unfinished = g.Trace.GC.Unfinished
		}
		if g.Trace != nil && g.GC.InWindow {
			g.GC.PauseMax = max(g.GC.PauseMax, g.Trace.GC.PauseMax) // the log's pauses end before the world has started again
		}
		if g.Procs == 0 {
			g.Procs = g.GC.Procs
		}
	}
}

// logWindow returns the measured window on the clock of the runtime's log.
func (g *gathering) logWindow() (from, to time.Duration, known bool) {
	m := g.Manifest
	if m.Process.Started.IsZero() || m.Start.IsZero() || m.End.IsZero() {
		return 0, 0, false
	}
	return m.Start.Sub(m.Process.Started), m.End.Sub(m.Process.Started), true
}

func (g *gathering) gcFromLogs() *GC {
	gc := &GC{FromLog: true}
	from, to, windowed := g.logWindow()
	for _, log := range g.logs {
		for _, run := range log.Runs {
			if len(run.Cycles) == 0 {
				continue
			}
			cycles := run.Cycles
			if windowed {
				cycles, gc.Observed = g.withoutObserved(g.cyclesInWindow(cycles, from, to), from)
				gc.Span, gc.InWindow = to-from, true
			} else {
				last := cycles[len(cycles)-1]
				gc.Span += max(last.At+last.SweepTermination+last.Mark+last.MarkTermination-cycles[0].At, 0)
			}
			gc.addRun(cycles)
		}
	}
	if gc.Runs == 0 {
		return nil
	}
	if gc.Runs > 1 {
		g.warn("the log holds %d runs of the process: totals cover them all, and trends the last", gc.Runs)
	}
	return gc
}

// cyclesInWindow also drops forced cycles at the window's edges, which are lagwhy's.
func (g *gathering) cyclesInWindow(cycles []runtimelog.Cycle, from, to time.Duration) []runtimelog.Cycle {
	const edge = 50 * time.Millisecond
	return slices.DeleteFunc(slices.Clone(cycles), func(c runtimelog.Cycle) bool {
		return c.At < from || c.At > to || (c.Forced && (c.At < from+edge || c.At > to-edge))
	})
}

// withoutObserved takes out of a window's cycles the nearest to each one that the trace shows recording to have caused.
func (g *gathering) withoutObserved(cycles []runtimelog.Cycle, from time.Duration) (_ []runtimelog.Cycle, observed []traced.Cycle) {
	if g.Trace == nil {
		return cycles, nil
	}
	if !g.Trace.Start.IsZero() {
		from = g.Trace.Start.Sub(g.Manifest.Process.Started)
	}
	const skew = 250 * time.Millisecond // the process's start is known only roughly
	for _, seen := range g.Trace.GC.Observed {
		nearest, least := -1, skew
		for i, c := range cycles {
			if apart := (c.At - from - seen.Start).Abs(); apart < least {
				nearest, least = i, apart
			}
		}
		if nearest >= 0 {
			observed, cycles = append(observed, logged(cycles[nearest])), slices.Delete(cycles, nearest, nearest+1)
		}
	}
	return cycles, observed
}

func logged(c runtimelog.Cycle) traced.Cycle {
	return traced.Cycle{Start: c.At, Mark: c.Mark, Goal: c.Goal, Live: c.Live}
}

func (gc *GC) addRun(cycles []runtimelog.Cycle) {
	const firstCycles = 10
	gc.Runs++
	gc.Count += len(cycles)
	gc.Cycles, gc.Young = nil, len(cycles) > 0 && cycles[0].Number <= firstCycles
	gc.Allocated = 0
	for i, c := range cycles {
		if i > 0 {
			gc.Allocated += float64(max(c.HeapAtEnd-cycles[i-1].Live, 0))
		}
		gc.Cycles = append(gc.Cycles, logged(c))
		gc.CPU += c.PauseCPU + c.AssistCPU + c.BackgroundCPU
		gc.Assist += c.AssistCPU
		gc.PauseTotal += c.SweepTermination + c.MarkTermination
		gc.PauseMax = max(gc.PauseMax, c.SweepTermination, c.MarkTermination)
		gc.Procs = c.Procs
	}
}
