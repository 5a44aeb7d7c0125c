package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A gathering fills the capture of one incident.
type gathering struct {
	*Watcher
	capture   *capture.Capture
	profiling sync.WaitGroup
	trace     io.Reader // from the ring
	flight    bool
	snapshots []snapshot

	restartsBefore int
}

// beginGathering fetches what would be gone if the target died before the incident was over.
func (w *Watcher) beginGathering(ctx context.Context, r *recording) *gathering {
	w.mu.Lock()
	g := &gathering{Watcher: w, flight: w.flying, restartsBefore: w.restarts, capture: capture.New(capture.Manifest{
		Command: "watch", Name: w.subject.name, Target: w.options.Target.String(), Process: w.subject.process,
	})}
	// Beside a stall, the snapshots of other minutes would make its queue look like a leak.
	grows, busy := r.involves(Heap, Goroutines, Threads), r.involves(CPU, Scheduler)
	if grows {
		g.snapshots = slices.Concat(w.heap.latest, w.goroutines.latest)
	} else if r.involves(Allocation) {
		// Without an earlier profile, the burst would be lost in all that the process has ever allocated.
		g.snapshots = slices.Clone(w.heap.latest[max(len(w.heap.latest)-1, 0):])
	}
	w.mu.Unlock()
	if busy {
		g.profiling.Go(func() { g.profileCPU(ctx) })
	}
	if g.flight {
		g.fetchFlight(ctx)
	}
	if grows {
		g.snapshot(ctx)
	}
	return g
}

func (g *gathering) miss(what string, how error) {
	g.capture.Missing = append(g.capture.Missing, capture.Missing{What: what, How: how.Error()})
}

func (g *gathering) profileCPU(ctx context.Context) {
	taken := time.Now()
	if data, _, err := fetch(ctx, g.options.Target, "profile?seconds=2", snapshotLimit); err == nil {
		g.capture.Add(capture.Part{Name: "cpu.pprof", Kind: capture.CPU, Taken: taken}, data)
	} else {
		g.capture.Warn("there is no CPU profile: %v", err)
	}
}

// snapshot reports whether the target gave any.
func (g *gathering) snapshot(ctx context.Context) (answered bool) {
	for _, kind := range []capture.Kind{capture.Goroutine, capture.Heap} {
		if s, err := g.takeSnapshot(ctx, kind); err == nil {
			g.snapshots, answered = append(g.snapshots, s), true
		}
	}
	return answered
}

// fetchFlight adds the flight recorder's trace. If it comes whole, it replaces any earlier one.
func (g *gathering) fetchFlight(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, snapshotLimit)
	defer cancel()
	response, err := g.options.Target.Request(ctx, http.MethodGet, "../lagwhy/flight/snapshot")
	if err != nil {
		return
	}
	defer response.Body.Close()
	part := capture.Part{Name: "trace.out", Kind: capture.Trace, Taken: time.Now()}
	_, err = g.capture.Spool(part, response.Body)
	if traces := g.capture.Of(capture.Trace); len(traces) > 1 {
		unwanted := traces[0]
		if err != nil {
			unwanted = traces[1]
		}
		g.dropTrace(unwanted)
	}
}

func (g *gathering) dropTrace(unwanted capture.Part) {
	g.profiling.Wait() // it adds a part
	g.capture.Parts = slices.DeleteFunc(g.capture.Parts, func(p capture.Part) bool { return p.Kind == capture.Trace && p.Taken.Equal(unwanted.Taken) })
}

// cut takes the window from the watcher's state. The caller holds the lock.
func (g *gathering) cut(r *recording, interrupted bool) {
	c := g.capture
	c.Start, c.End = later(r.Time.Add(-g.options.Before), g.began), time.Now()
	if r.ring != nil {
		g.trace, c.Start, c.End = r.ring.trace(), r.ring.start(), r.ring.end()
		if r.ring.short || r.ring.full {
			c.Warn("the trace was held to %s, and covers %s: raise --max-trace-mb to keep more",
				units.Bytes(float64(g.options.MaxTrace)), units.Duration(c.End.Sub(c.Start)))
		}
	}
	const unnamed = "so whatever holds them up may not be named"
	switch {
	case !r.stalled():
	case interrupted:
		c.Warn("requests were still slow when the watch ended, " + unnamed)
	case r.ring != g.ring || r.ring.full:
		c.Warn("requests were still slow when the trace ended, " + unnamed)
	default:
		c.Warn("requests were still slow after %s, %s: raise --max-stall, or leave out a handler that streams with --skip-handler",
			units.Duration(g.options.MaxStall), unnamed)
	}
	for _, a := range r.alarms {
		c.Incident.Triggers = append(c.Incident.Triggers, capture.Trigger{Text: a.text, Figure: string(a.Figure), Limit: a.Limit})
	}
	if skip := g.options.SkipHandler; skip != nil {
		c.Incident.SkipHandler = skip.String()
	}
	var lines []byte
	for _, reading := range g.readings {
		if !reading.at.Before(c.Start) {
			lines = append(lines, reading.line...)
		}
	}
	if lines != nil {
		c.Add(capture.Part{Name: "metrics.jsonl", Kind: capture.Metrics, Taken: c.Start}, lines)
	}
}

// finish adds the trace, and the snapshots that show how the incident left the target.
func (g *gathering) finish(ctx context.Context) {
	g.profiling.Wait()
	sameProcess := locked(g.Watcher, func() bool { return g.restarts == g.restartsBefore })
	if g.trace != nil {
		if _, err := g.capture.Spool(capture.Part{Name: "trace.out", Kind: capture.Trace, Taken: g.capture.Start}, g.trace); err != nil {
			g.miss("the whole execution trace", fmt.Errorf("%w: free some space, or point TMPDIR at another folder", err))
		}
	} else if g.flight && sameProcess {
		g.fetchFlight(ctx)
	}
	if len(g.capture.Of(capture.Trace)) == 0 {
		g.miss("the execution trace", errors.New("none could be recorded at that moment: see the watch's warnings"))
	}
	if !sameProcess || !g.snapshot(ctx) {
		g.capture.Warn("the target stopped answering during the incident: see its log for a crash or a kill")
	}
	for i, s := range g.snapshots {
		g.capture.Add(capture.Part{Name: fmt.Sprintf("%s-%d.pprof", s.kind, i+1), Kind: s.kind, Phase: capture.During, Taken: s.taken}, s.data)
	}
}
