package collect

import (
	"context"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A snapshotter asks for one kind of profile, one request at a time.
type snapshotter struct {
	done    chan struct{} // closed when the latest request has ended; nil before the first
	asked   time.Time
	limit   time.Duration // for the latest request
	overdue bool          // nothing waits for that request any more
	silent  bool          // a request timed out; read only once done is closed
}

var snapshotKinds = []capture.Kind{capture.Heap, capture.Goroutine, capture.GoroutineLeak, capture.Block, capture.Mutex, capture.ThreadCreate}

func profileName(kind capture.Kind) string { return "the " + string(kind) + " profile" }

// snapshot saves one profile. A forced collection comes with heap and goroutineleak only.
// It stops waiting when ctx ends or the endpoint hangs, but a late reply is still kept.
func (c *collection) snapshot(ctx context.Context, phase capture.Phase, kind capture.Kind, forceGC bool) {
	s := c.snapshotters[kind]
	if c.Target == nil || c.usable.Err() != nil || !c.awaitSnapshot(ctx, kind) || s.silent {
		return
	}
	endpoint := string(kind)
	if forceGC {
		endpoint += "?gc=1"
	}
	s.done, s.asked, s.limit, s.overdue = make(chan struct{}), time.Now(), max(patience, 3*c.slowestSnapshot()), false
	// A profile is as of its request, or of the collection that the request began, and not of its reply.
	part := capture.Part{Kind: kind, Phase: phase, Taken: s.asked, ForcedGC: forceGC}
	c.background.Go(func() {
		defer close(s.done)
		data, err := c.Target.fetchProfile(c.usable, endpoint)
		s.silent = time.Since(part.Taken) >= replyLimit
		if err == nil {
			part.Name = c.name(string(kind)+"-"+string(phase), ".pprof")
			c.capture.Add(part, data)
			c.noteSnapshot(part, data)
		} else if !c.lost(err) {
			c.miss(profileName(kind), kind, err)
		}
	})
	// A collection of a large heap is slow and does not hang, and must not run on into the window.
	if !c.awaitSnapshot(ctx, kind) && forceGC && kind == capture.Heap {
		brief, cancel := context.WithTimeout(ctx, 2*moment)
		defer cancel()
		if c.answersBefore(brief, s.done, "heap") {
			closedWithin(ctx, s.done, replyLimit)
		}
	}
}

func (c *collection) slowestSnapshot() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.slowest
}

// awaitSnapshot reports whether the last request for kind has ended, or does before it is overdue.
func (c *collection) awaitSnapshot(ctx context.Context, kind capture.Kind) bool {
	s := c.snapshotters[kind]
	if s.done == nil || isClosed(s.done) {
		return true
	}
	if s.overdue {
		return false
	}
	ended := c.await(ctx, s.done, profileName(kind), max(s.limit-time.Since(s.asked), moment))
	s.overdue = !ended && ctx.Err() == nil
	return ended
}

// missOverdue records the snapshots that never came.
func (c *collection) missOverdue() {
	for _, kind := range snapshotKinds {
		if s := c.snapshotters[kind]; s.overdue && !isClosed(s.done) {
			c.miss(profileName(kind), kind, c.Target.hung(time.Since(s.asked)))
		}
	}
}

// counters saves the small cumulative profiles together: each request may queue behind the load.
func (c *collection) counters(phase capture.Phase) {
	var group sync.WaitGroup
	for _, kind := range []capture.Kind{capture.Block, capture.Mutex, capture.ThreadCreate} {
		group.Go(func() { c.snapshot(c.usable, phase, kind, false) })
	}
	group.Wait()
}

func (c *collection) mayForceGC() bool { return c.options.ForceGC || c.options.Load != nil }

func (c *collection) before() { c.snapshot(c.usable, capture.Before, capture.Goroutine, false) }

func (c *collection) start() {
	if c.Release != nil {
		return // the program has not begun
	}
	// The collection comes second, so that the window does not begin with the garbage of the first.
	c.snapshot(c.usable, capture.Start, capture.Goroutine, false)
	c.snapshot(c.usable, capture.Start, capture.Heap, c.mayForceGC())
	c.counters(capture.Start)
}

// during takes the snapshots inside the window, until that ends.
func (c *collection) during(window context.Context) {
	const snapshots = 3
	for i := range time.Duration(snapshots) {
		at := c.options.Duration * (i + 1) / (snapshots + 1)
		if c.options.openEnded() {
			at = min(at, time.Second<<(2*i))
		}
		if !sleep(window, time.Until(c.capture.Start.Add(at))) {
			return
		}
		spared := c.spareCrowd()
		if c.snapshot(window, capture.During, capture.Heap, false); !spared {
			c.snapshot(window, capture.During, capture.Goroutine, false)
		}
	}
}

func (c *collection) end() {
	c.snapshot(c.usable, capture.End, capture.Goroutine, false)
	c.counters(capture.End)
	c.snapshot(c.usable, capture.End, capture.Heap, c.mayForceGC())
	if c.options.Load == nil {
		c.leaks(capture.End)
	}
}

func (c *collection) after() {
	const drain = 300 * time.Millisecond
	if c.Target == nil || !sleep(c.usable, drain) {
		return
	}
	c.snapshot(c.usable, capture.After, capture.Heap, true)
	c.snapshot(c.usable, capture.After, capture.Goroutine, false)
	c.leaks(capture.After)
}

// leaks saves the goroutineleak profile, which runs a collection of its own.
func (c *collection) leaks(phase capture.Phase) {
	if c.offer.leakProfile && c.mayForceGC() {
		c.snapshot(c.usable, phase, capture.GoroutineLeak, true)
	}
}
