package traced

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// collectorState follows garbage collection, and stops of the world for any reason.
type collectorState struct {
	heap, goal int64
	cycle      Cycle
	inCycle    bool
	ours       bool // lagwhy forced this cycle

	paused                 bool
	pauseBegan, pauseEnded int64
	pausedTotal            int64
	lastPause              *Cause
	pauses                 map[*Cause]*histogram
}

const smallHeap = 16 << 20

// marking is the mode of a goroutine that is a GC worker.
type marking uint8

const (
	notMarking marking = iota
	markingInBackground
	markingWhileIdle
)

// pauseClock returns for how long the world has been stopped so far.
func (a *analysis) pauseClock() int64 {
	if a.collector.paused {
		return a.collector.pausedTotal + a.now - a.collector.pauseBegan
	}
	return a.collector.pausedTotal
}

func (a *analysis) beginPause(e *exectrace.Event) {
	c := &a.collector
	if c.paused {
		return
	}
	a.advanceScheduler()
	key := causeKey{activity: Pause, blocker: Background, reason: e.Text, by: a.site(e.Stack)}
	g := a.goroutine(e.G)
	if g != nil {
		a.observe(g, key.by, e.Kind)
	}
	switch reason := a.source.String(e.Text); {
	case strings.HasPrefix(reason, "GC "):
		key.blocker, key.by = Collector, nil
	case strings.HasSuffix(reason, " trace") && !strings.Contains(reason, "stack"), key.by.traits.Any(known.Footprint), g != nil && g.observing():
		key.blocker, key.by = Observer, nil
	case key.by == a.nowhere && strings.HasPrefix(reason, "goroutine profile"):
		key.blocker = Observer // an old format, without the caller: pprof is the likely one
	}
	c.paused, c.pauseBegan, c.lastPause = true, a.now, a.cause(key)
}

func (a *analysis) endPause() {
	c := &a.collector
	if !c.paused {
		return
	}
	a.advanceScheduler()
	d := a.now - c.pauseBegan
	c.paused, c.pauseEnded, c.pausedTotal = false, a.now, c.pausedTotal+d
	switch gc := &a.summary.GC; c.lastPause.Blocker {
	case Collector:
		gc.PauseTotal += time.Duration(d)
		gc.PauseMax = max(gc.PauseMax, time.Duration(d))
	case Background:
		h := c.pauses[c.lastPause]
		if h == nil && len(c.pauses) < maxHandlers {
			h = new(histogram)
			c.pauses[c.lastPause] = h
		}
		if h != nil {
			h.add(d)
		}
	}
}

func (a *analysis) beginCycle(e *exectrace.Event) {
	c, at := &a.collector, a.site(e.Stack)
	c.cycle = Cycle{Start: time.Duration(a.now), Goal: c.goal}
	c.inCycle, c.ours = !e.Clipped, false
	if at.traits.Any(known.GCForced) {
		c.cycle.ForcedBy, c.ours = at.stack, at.traits.Any(known.Footprint)
	}
	// On a small heap, the garbage of one of lagwhy's snapshots is enough to start a cycle.
	c.ours = c.ours || (at.traits.Any(known.Footprint) && c.goal <= smallHeap)
}

func (a *analysis) endCycle() {
	c := &a.collector
	if c.inCycle && !c.ours {
		// The runtime resets the heap's size to what it marked just before it ends the cycle.
		c.cycle.Mark, c.cycle.Live = time.Duration(a.now)-c.cycle.Start, c.heap
		a.summary.GC.Cycles = append(a.summary.GC.Cycles, c.cycle)
	}
	c.inCycle = false
}

// beginChore notes that g now does the collector's work, to pay for an allocation.
func (a *analysis) beginChore(g *goroutine, chore Activity, e *exectrace.Event) {
	if g.chore != nil {
		return
	}
	a.settle(g)
	at := a.site(e.Stack)
	a.observe(g, at, e.Kind)
	g.chore = a.plain(chore, at)
}

func (a *analysis) endChore(g *goroutine, chore Activity) {
	if g.chore != nil && g.chore.Activity == chore {
		a.settle(g)
		g.chore = nil
	}
}

func (a *analysis) spendOnChore(g *goroutine, from int64) {
	a.spend(g, g.chore, from, a.now)
	if g.chore.Activity == Assist {
		g.chore.key.at.assist += a.now - from
		if g.state == exectrace.Running {
			a.summary.GC.Assist += time.Duration(a.now - from)
		}
	}
}

func (a *analysis) label(g *goroutine, text exectrace.StringID) {
	switch a.source.String(text) {
	case "GC (idle)":
		g.marking = markingWhileIdle
	case "GC (dedicated)", "GC (fractional)":
		g.marking = markingInBackground
	}
}

func (a *analysis) spendOnMarking(g *goroutine, d int64) {
	if g.marking == markingWhileIdle {
		a.summary.GC.Idle += time.Duration(d)
	} else {
		a.summary.GC.Background += time.Duration(d)
	}
}

func (a *analysis) finishCollector() {
	if c := &a.collector; c.inCycle && !c.ours {
		a.summary.GC.Unfinished = time.Duration(a.now) - c.cycle.Start
	}
	for _, cause := range a.summary.Causes {
		if h := a.collector.pauses[cause]; h != nil {
			a.summary.Pauses = append(a.summary.Pauses, PauseGroup{
				Reason: cause.Reason, Stack: cause.By, Count: int(h.count),
				Total: time.Duration(h.sum), Median: h.percentile(0.5), Max: time.Duration(h.worst),
			})
		}
	}
	slices.SortStableFunc(a.summary.Pauses, func(x, y PauseGroup) int { return cmp.Compare(y.Total, x.Total) })
	for _, s := range a.sites {
		if s != nil && s.assist > 0 && !s.traits.Any(known.Footprint) {
			a.summary.GC.Assists = append(a.summary.GC.Assists, stack.Sample{Stack: s.stack, Weight: float64(s.assist)})
		}
	}
}
