package launch

import (
	"context"

	"github.com/lagwhy/lagwhy/internal/collect/inspect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// leastGrowth is a little under what a report calls growth, since a heap profile only samples.
const leastGrowth = 4 << 20

// copyHeap keeps a service's memory as it is before any load, in case its heap then grows. The
// pause is outside the window, and takes milliseconds. If it fails so will the next, which says why.
func (r *run) copyHeap(ctx context.Context) {
	r.heapBefore, _ = inspect.Take(ctx, r.child.cmd.Process.Pid, inspect.Options{})
}

// addHolders adds who kept the heap before the window and who does now, if it has grown.
func (r *run) addHolders(ctx context.Context, c *capture.Capture) {
	if r.heapBefore != nil {
		defer r.heapBefore.Close()
	}
	if c == nil || ctx.Err() != nil || r.ending.Load() || r.child.hasExited() || c.Start.IsZero() {
		return
	}
	gain, profiled := heapGain(c)
	if profiled && gain < leastGrowth || !profiled && r.heapBefore == nil {
		return
	}
	if profiled {
		r.window.Progress.Step("The heap has grown: finding who keeps it")
	}
	if len(c.Of(capture.Inspection)) == 0 {
		after, err := inspect.Process(ctx, r.child.cmd.Process.Pid, inspect.Options{Progress: r.window.Progress})
		if err != nil {
			c.Missing = append(c.Missing, capture.Missing{What: "who keeps the heap", How: err.Error()})
			return
		}
		after.AddTo(c, capture.After)
	}
	if r.heapBefore != nil {
		if before, err := r.heapBefore.Walk(ctx); err == nil {
			before.AddTo(c, capture.Before)
		}
	}
}

// heapGain returns what is in use at the last heap profile beyond the first.
func heapGain(c *capture.Capture) (gain int64, profiled bool) {
	parts := c.Of(capture.Heap)
	if len(parts) == 0 {
		return 0, false
	}
	return inUse(parts[len(parts)-1]) - inUse(parts[0]), true
}

func inUse(part capture.Part) (bytes int64) {
	p, err := profile.Read(part.Open())
	if err != nil || p.Column("inuse_space") < 0 {
		return 0
	}
	column := p.Column("inuse_space")
	for _, sample := range p.Samples {
		bytes += sample.Values[column]
	}
	return bytes
}
