package timeline

import (
	"maps"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/base/rows"
)

// A checkpoint is a place from which the trace can be read again.
type checkpoint struct {
	place
	events             int64   // before it
	tracker            tracker // without its goroutines and their groups
	goroutines, groups rows.Table
}

// checkpoint returns the place that t and the replay have come to, or false at the very end.
func (t *tracker) checkpoint(r replay, events int64) (checkpoint, bool) {
	here, ok := r.mark()
	if !ok {
		return checkpoint{}, false
	}
	return t.checkpointAt(here, events), true
}

func (t *tracker) checkpointAt(here place, events int64) checkpoint {
	groups := rows.Pack(len(t.groups), 1, func(i int, row []int64) { row[0] = int64(t.groups[i]) })
	return checkpoint{here, events, t.with(nil), sched.Pack(t.machine.Goroutines), groups}
}

// size returns about how many bytes the checkpoint takes.
func (c *checkpoint) size() int {
	const openSpan = 110
	return c.place.size + c.goroutines.Size() + c.groups.Size() + openSpan*(len(c.tracker.tasks)+2*len(c.tracker.regions))
}

// resume takes the replay back to the checkpoint, and returns a tracker that goes on from there.
// It takes the memory of one that is spent.
func (c *checkpoint) resume(to sink, spent *tracker) (*tracker, error) {
	t := c.tracker.with(sched.Unpack(c.goroutines, spent.machine.Goroutines))
	t.sink, t.groups = to, rows.Room(c.groups, spent.groups)
	for i, row := range c.groups.All() {
		if t.groups[i] = GroupID(row[0]); t.groups[i] == unknownGroup {
			t.groups[i] = t.learned[t.machine.Goroutines[i].ID]
		}
	}
	return &t, c.comeBack()
}

// with returns a copy that has the given goroutines, and shares nothing that events change.
func (t *tracker) with(goroutines []sched.Goroutine) tracker {
	c := *t
	c.sink, c.groups, c.machine = nil, nil, t.machine.Clone(goroutines)
	c.regions, c.tasks, c.pauses = maps.Clone(t.regions), maps.Clone(t.tasks), maps.Clone(t.pauses)
	for slot, open := range c.regions {
		c.regions[slot] = slices.Clone(open)
	}
	return c
}
