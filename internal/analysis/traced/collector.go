package traced

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/mmu"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// collectorState follows garbage collection, and stops of the world for any reason.
type collectorState struct {
	heap, goal int64
	// allocated is the bytes allocated since the last cycle began, and observed lagwhy's part of them.
	allocated, observed int64
	cycle               Cycle
	inCycle             bool
	ours                bool // recording caused the latest cycle

	pauses  []pause // the latest, in order
	byCause map[*critpath.Cause]*histogram
}

// A pause is one stop of the world. Until it has ended, to is never.
type pause struct {
	from, to time.Duration
	cause    *critpath.Cause
}

const (
	never = time.Duration(math.MaxInt64)
	// keptPauses is more than one wait for a processor lasts through.
	keptPauses = 1024
)

func (c *collectorState) last() *pause { return &c.pauses[len(c.pauses)-1] }
func (c *collectorState) paused() bool { return len(c.pauses) > 0 && c.last().to == never }

// blocker returns who is to blame for the latest cycle's work.
func (c *collectorState) blocker() critpath.Blocker {
	if c.ours {
		return critpath.Observer
	}
	return critpath.Collector
}

// spendOutsidePauses extends g's path up to now with cause, except for the times when the world was stopped.
func (a *analysis) spendOutsidePauses(g *goroutine, cause *critpath.Cause, count int32) {
	if c := &a.collector; len(c.pauses) > 0 && c.last().to > g.since {
		for _, p := range c.pauses[sort.Search(len(c.pauses), func(i int) bool { return c.pauses[i].to > g.since }):] {
			if p.from > g.since {
				a.spend(g, cause, p.from, 0)
			}
			a.spend(g, p.cause, min(p.to, a.now), 1)
		}
	}
	if a.now > g.since || count > 0 {
		a.spend(g, cause, a.now, count)
	}
}

func (a *analysis) beginPause(e *exectrace.Event) {
	c := &a.collector
	if c.paused() {
		return
	}
	key := causeKey{activity: critpath.Pause, blocker: critpath.Background, reason: e.Text, by: a.site(e.Stack)}
	g := a.goroutine(e.G)
	if g != nil {
		a.observe(g, key.by, e.Kind)
	}
	switch reason := a.source.String(e.Text); {
	case strings.HasPrefix(reason, "GC "):
		key.blocker, key.by = c.blocker(), nil
	case strings.HasSuffix(reason, " trace") && !strings.Contains(reason, "stack"), key.by.traits.Any(known.Footprint), g != nil && g.observing():
		key.blocker, key.by = critpath.Observer, nil
	case key.by == a.nowhere && strings.HasPrefix(reason, "goroutine profile"):
		key.blocker = critpath.Observer // an old format, without the caller: pprof is the likely one
	}
	if len(c.pauses) == 2*keptPauses {
		c.pauses = slices.Delete(c.pauses, 0, keptPauses)
	}
	c.pauses = append(c.pauses, pause{a.now, never, a.cause(key)})
}

func (a *analysis) endPause() {
	c := &a.collector
	if !c.paused() {
		return
	}
	p := c.last()
	p.to = a.now
	switch gc := &a.summary.GC; p.cause.Blocker {
	case critpath.Collector:
		gc.PauseTotal += p.to - p.from
		gc.PauseMax = max(gc.PauseMax, p.to-p.from)
	case critpath.Observer:
		gc.ObservedPause = max(gc.ObservedPause, p.to-p.from)
	case critpath.Background:
		if c.byCause[p.cause] == nil && len(c.byCause) < maxHandlers {
			c.byCause[p.cause] = new(histogram)
		}
		if h := c.byCause[p.cause]; h != nil {
			h.add(int64(p.to - p.from))
		}
	}
}

// allocate notes a change in the heap's size, which the runtime reports from the goroutine that took the memory.
func (a *analysis) allocate(e *exectrace.Event) {
	c := &a.collector
	if grown := int64(e.Value) - c.heap; grown > 0 && c.heap > 0 {
		c.allocated += grown
		if g := a.goroutine(e.G); g != nil && !g.watcher && g.observing() {
			c.observed += grown
		}
	}
	c.heap = int64(e.Value)
}

// beginCycle decides whose cycle it is. Recording allocates for every goroutine, which can be more than the program does.
func (a *analysis) beginCycle(e *exectrace.Event) {
	c, at := &a.collector, a.site(e.Stack)
	c.cycle, c.inCycle = Cycle{Start: a.now, Goal: c.goal}, !e.Clipped
	if c.ours = 2*c.observed > c.allocated; at.traits.Any(known.GCForced) {
		c.cycle.ForcedBy, c.ours = at.stack, at.traits.Any(known.Footprint)
	}
	c.allocated, c.observed = 0, 0
}

func (a *analysis) endCycle() {
	c, gc := &a.collector, &a.summary.GC
	// The runtime resets the heap's size to what it marked just before it ends the cycle.
	c.cycle.Mark, c.cycle.Live = a.now-c.cycle.Start, c.heap
	if c.inCycle && c.ours {
		gc.Observed = append(gc.Observed, c.cycle)
	} else if c.inCycle {
		gc.Cycles = append(gc.Cycles, c.cycle)
	}
	c.inCycle = false
}

func (a *analysis) collectorCause(activity critpath.Activity, at *site) *critpath.Cause {
	if a.collector.ours {
		return a.cause(causeKey{activity: activity, blocker: critpath.Observer, at: at})
	}
	return a.plain(activity, at)
}

// spendOnCollector extends g's path with the collector's work. Waiting in the middle of an assist is part of it.
func (a *analysis) spendOnCollector(g *goroutine, work sched.Activity, running bool) {
	d, gc := a.now-g.since, &a.summary.GC
	switch {
	case work == sched.Worker && g.idling:
		gc.Idle += d
	case a.collector.ours || work == sched.Sweep:
	case work == sched.Worker:
		gc.Background += d
	default:
		if g.at.assist += int64(d); running {
			gc.Assist += d
		}
	}
	activity := critpath.Assist
	if work == sched.Sweep {
		activity = critpath.Sweep
	}
	a.spendOutsidePauses(g, a.collectorCause(activity, g.at), 1)
}

func (a *analysis) finishCollector(utilisation []mmu.Point) {
	c, gc := &a.collector, &a.summary.GC
	if c.inCycle && !c.ours {
		gc.Unfinished = a.now - c.cycle.Start
	}
	if len(gc.Cycles) > 0 {
		gc.Utilisation = slices.DeleteFunc(utilisation, func(p mmu.Point) bool { return p.Window > a.now })
	}
	for _, cause := range a.summary.Causes {
		if h := c.byCause[cause]; h != nil {
			a.summary.Pauses = append(a.summary.Pauses, PauseGroup{
				Reason: cause.Reason, Stack: cause.By, Count: int(h.count),
				Total: time.Duration(h.sum), Median: h.percentile(0.5), Max: time.Duration(h.worst),
			})
		}
	}
	slices.SortStableFunc(a.summary.Pauses, func(x, y PauseGroup) int { return cmp.Compare(y.Total, x.Total) })
	for _, s := range a.sites {
		if s != nil && s.assist > 0 && !s.traits.Any(known.Footprint) {
			gc.Assists = append(gc.Assists, stack.Sample{Stack: s.stack, Weight: float64(s.assist)})
		}
	}
}
