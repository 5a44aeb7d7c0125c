package timeline

import (
	"maps"
	"slices"

	"github.com/lagwhy/lagwhy/internal/base/rows"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A checkpoint is a place from which the trace can be read again.
type checkpoint struct {
	place
	events     int64   // before it
	tracker    tracker // without its goroutines
	goroutines rows.Table
}

// checkpoint returns the place that t and the replay have come to, or false at the very end.
func (t *tracker) checkpoint(r replay, events int64) (checkpoint, bool) {
	here, ok := r.mark()
	if !ok {
		return checkpoint{}, false
	}
	return checkpoint{here, events, t.withoutGoroutines(), packGoroutines(t.goroutines)}, true
}

// size returns about how many bytes the checkpoint takes.
func (c *checkpoint) size() int {
	const openSpan = 110
	return c.place.size + c.goroutines.Size() + openSpan*(len(c.tracker.tasks)+2*len(c.tracker.regions))
}

// resume takes the replay back to the checkpoint, and returns a tracker that goes on from there.
func (c *checkpoint) resume(to sink) (*tracker, error) {
	t := c.tracker.withoutGoroutines()
	t.sink, t.goroutines = to, unpackGoroutines(c.goroutines)
	for i := range t.goroutines {
		if g := &t.goroutines[i]; g.group == unknownGroup {
			g.group = t.learned[g.id]
		}
	}
	return &t, c.comeBack()
}

// withoutGoroutines returns a copy that shares nothing that events change.
func (t *tracker) withoutGoroutines() tracker {
	c := *t
	c.sink, c.goroutines, c.inSyscall = nil, nil, slices.Clone(t.inSyscall)
	c.regions, c.tasks, c.pauses = maps.Clone(t.regions), maps.Clone(t.tasks), maps.Clone(t.pauses)
	for slot, open := range c.regions {
		c.regions[slot] = slices.Clone(open)
	}
	return c
}

func packGoroutines(all []goroutine) rows.Table {
	return rows.Pack(len(all), 13, func(i int, row []int64) {
		g := &all[i]
		*(*[13]int64)(row) = [...]int64{
			int64(g.id), g.since, g.born, int64(g.stack), int64(g.text), int64(g.activity), int64(g.group),
			int64(g.waker), int64(g.wakerAt), int64(g.wakerProc), int64(g.proc), int64(g.resumes), rows.Flag(g.live),
		}
	})
}

func unpackGoroutines(table rows.Table) []goroutine {
	all := make([]goroutine, table.Len())
	for i, row := range table.All() {
		all[i] = goroutine{
			id: uint64(row[0]), since: row[1], born: row[2], stack: exectrace.StackID(row[3]), text: exectrace.StringID(row[4]),
			activity: Activity(row[5]), group: GroupID(row[6]), waker: uint64(row[7]), wakerAt: exectrace.StackID(row[8]),
			wakerProc: int32(row[9]), proc: int32(row[10]), resumes: Activity(row[11]), live: row[12] != 0,
		}
	}
	return all
}
