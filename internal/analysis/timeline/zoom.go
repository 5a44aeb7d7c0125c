package timeline

import (
	"cmp"
	"sort"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// Zoom returns the longest span in each pixel of each lane. The query's range
// is cut to the trace.
func (t *Timeline) Zoom(q Query) (*View, error) {
	if q.To <= 0 || q.To > t.info.Duration {
		q.To = max(t.info.Duration, 1)
	}
	q.From = min(max(q.From, 0), q.To-1)
	q.Width = min(cmp.Or(max(q.Width, 0), 1000), 8192)
	q.Limit, q.Offset = min(cmp.Or(max(q.Limit, 0), 50), 500), max(q.Offset, 0)

	t.reading.Lock()
	defer t.reading.Unlock()
	c := newCanvas(q, t)
	readings := t.summary.readings
	cell := func(at int64) int {
		return min(sort.Search(len(readings), func(i int) bool { return readings[i].end >= at }), len(readings)-1)
	}
	first, last := cell(q.From), cell(q.To)
	// Each live goroutine costs a close view about as much as an event does.
	most := t.limits.closeEvents - min(readings[last].peaks[alive], t.limits.closeEvents/3)
	if c.view.Coarse = readings[last].events-readings[first].events > most; c.view.Coarse {
		c.drawSummary(first, last)
	} else if err := t.reread(c, readings[first].events); err != nil {
		return nil, err
	}
	return c.finish(), nil
}

// lookAhead is how many events are read past a view, to see its last spans end.
const lookAhead = 20_000

// checkpointBefore returns the latest place from which a view that begins at from can be read.
func (t *Timeline) checkpointBefore(from int64) checkpoint {
	after := sort.Search(len(t.checkpoints), func(i int) bool { return t.checkpoints[i].tracker.machine.Now >= from })
	start := t.checkpoints[max(after-1, 0)]
	if t.nearby.events > start.events && t.nearby.tracker.machine.Now < from {
		return t.nearby
	}
	return start
}

// reread draws a view that begins about so many events into the trace.
func (t *Timeline) reread(c *canvas, begins int64) error {
	start := t.checkpointBefore(c.From)
	tracker, err := start.resume(c, t.spent)
	if t.spent = tracker; err != nil {
		return err
	}
	c.bySlot = make([]slotLane, len(tracker.groups))
	until, beyond, events := c.From, 0, start.events
	// Many live goroutines make checkpoints sparse. The next zoom will be near this one, so a long way here leaves one behind.
	leaveAt := begins - t.limits.nearbyEvents
	if leaveAt-events < 4*t.limits.nearbyEvents {
		leaveAt = never
	}
	err = each(t.replay.Next, func(batch []exectrace.Event) bool {
		for rest := tracker.feed(batch, until, nil); len(rest) > 0; rest = tracker.feed(rest, until, nil) {
			c.count(tracker.read())
			if next := rest[0].Time - t.info.Origin; next <= c.To {
				until = c.after(next)
			} else {
				until = never
			}
		}
		if events += int64(len(batch)); events >= leaveAt && until == c.From {
			if here, ok := tracker.checkpoint(t.replay, events); ok {
				t.nearby, leaveAt = here, never
			}
		}
		if until == never {
			beyond += len(batch)
		}
		return beyond < lookAhead
	})
	if until != never {
		c.count(tracker.read())
	}
	tracker.finish()
	tracker.sink = nil
	return err
}
