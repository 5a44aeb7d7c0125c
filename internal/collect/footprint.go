package collect

import (
	"bytes"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// crowd is the number of goroutines from which no profile of them is taken inside the window.
// One allocates a third as much as the goroutines themselves take on the heap, so a few
// bring on a collection, and from here a collection takes long enough to show in the tail.
const crowd = 20_000

// noteSnapshot adds a snapshot that has come to the footprint.
func (c *collection) noteSnapshot(part capture.Part, data []byte) {
	took, goroutines := time.Since(part.Taken), 0
	if part.Kind == capture.Goroutine {
		if p, err := profile.Read(bytes.NewReader(data)); err == nil {
			for _, sample := range p.Samples {
				goroutines += int(sample.Values[0])
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slowest = max(c.slowest, took)
	footprint := &c.capture.Footprint
	if footprint.Goroutines = max(footprint.Goroutines, goroutines); part.ForcedGC {
		footprint.ForcedGCs++
	}
}

// spareCrowd reports whether to leave out a goroutine snapshot, and counts it if so.
func (c *collection) spareCrowd() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	crowded := c.capture.Footprint.Goroutines >= crowd
	if crowded {
		c.capture.Footprint.SnapshotsSkipped++
	}
	return crowded
}

// measureAllocation sets recording's allocation against the target's own, over the window.
func (c *collection) measureAllocation() {
	var first, last allocation
	hasFirst, hasLast := c.Release != nil, false // a program that was held had allocated nothing
	for _, part := range c.capture.Of(capture.Heap) {
		switch part.Phase {
		case capture.Start:
			first, hasFirst = allocated(part)
		case capture.End:
			last, hasLast = allocated(part)
		}
	}
	if hasFirst && hasLast {
		c.capture.Footprint.Allocated = max(last.recording-first.recording, 0)
		c.capture.Footprint.TargetAllocated = max(last.target-first.target, 0)
	}
}

// An allocation is the bytes that a process has allocated since it started, by whose doing.
type allocation struct{ recording, target int64 }

func allocated(heap capture.Part) (a allocation, ok bool) {
	p, err := profile.Read(heap.Open())
	if err != nil {
		return a, false
	}
	column := p.Column("alloc_space")
	if column < 0 {
		return a, false
	}
	for _, sample := range p.Samples {
		if known.Of(p.Stack(sample)).Any(known.Footprint) {
			a.recording += sample.Values[column]
		} else {
			a.target += sample.Values[column]
		}
	}
	return a, true
}
