package watch

import (
	"context"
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
	trace     [][]byte // kept in memory, so that a full disk costs the capture but not the diagnosis
	traced    time.Time
	flight    bool
	snapshots []snapshot

	restartsBefore int
}

// beginGathering fetches what would be gone if the target died before the incident was over.
// Ctrl-C ends watching, and ctx a moment later.
func (w *Watcher) beginGathering(watching, ctx context.Context, r *recording) *gathering {
	w.mu.Lock()
	g := &gathering{Watcher: w, flight: w.flying, restartsBefore: w.restarts, capture: capture.New(capture.Manifest{
		Command: "watch", Name: w.subject.name, Target: w.options.Target.String(), Process: w.subject.process,
		Footprint: capture.Footprint{Goroutines: int(w.series[Goroutines].latest.amount)},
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
		g.profiling.Go(func() { g.profileCPU(watching) })
	}
	if g.flight {
		g.fetchFlight(ctx)
	}
	if grows {
		g.snapshot(ctx)
	}
	return g
}

func (g *gathering) profileCPU(ctx context.Context) {
	taken := time.Now()
	if data, _, err := fetch(ctx, g.options.Target, "profile?seconds=2", snapshotLimit); err == nil {
		g.capture.Add(capture.Part{Name: "cpu.pprof", Kind: capture.CPU, Taken: taken}, data)
	} else if ctx.Err() != nil {
		g.capture.Warn("there is no CPU profile: the watch ended first")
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

// fetchFlight takes the flight recorder's trace. If it comes whole, it replaces any earlier one.
func (g *gathering) fetchFlight(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, snapshotLimit)
	defer cancel()
	response, err := g.options.Target.Request(ctx, http.MethodGet, "../lagwhy/flight/snapshot")
	if err != nil {
		return
	}
	defer response.Body.Close()
	// The recorder's limit is a hint, which whole generations can pass.
	taken, room := time.Now(), 2*g.options.MaxTrace+replyLimit
	if data, err := io.ReadAll(io.LimitReader(response.Body, room)); len(data) > 0 && (err == nil || g.trace == nil) {
		g.trace, g.traced = [][]byte{data}, taken
	}
}

// cut takes the window from the watcher's state. The caller holds the lock.
func (g *gathering) cut(r *recording, interrupted bool) {
	c := g.capture
	c.Start, c.End = later(r.Time.Add(-g.options.Before), g.began), time.Now()
	if r.ring != nil {
		g.trace, g.traced, g.flight = r.ring.trace(), r.ring.start(), false
		c.Start, c.End = r.ring.start(), r.ring.end()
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
	if g.flight && sameProcess {
		g.fetchFlight(ctx)
	}
	if !sameProcess || !g.snapshot(ctx) {
		const why = "the target stopped answering during the incident: see its log for a crash or a kill"
		g.capture.Warn(why)
		g.capture.FallShort(capture.TargetEnded, why)
	}
	if g.trace != nil {
		g.capture.Add(capture.Part{Name: "trace.out", Kind: capture.Trace, Taken: g.traced}, slices.Concat(g.trace...))
	} else {
		const why = "none could be recorded at that moment: see the watch's warnings"
		g.capture.Missing = append(g.capture.Missing, capture.Missing{What: "the execution trace", How: why})
		g.capture.FallShort(capture.EvidenceMissing, "the execution trace is missing: "+why)
	}
	for i, s := range g.snapshots {
		g.capture.Add(capture.Part{Name: fmt.Sprintf("%s-%d.pprof", s.kind, i+1), Kind: s.kind, Phase: capture.During, Taken: s.taken}, s.data)
	}
}
