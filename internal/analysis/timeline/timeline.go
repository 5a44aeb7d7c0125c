// Package timeline answers the questions that a viewer asks of an execution
// trace of any size. One pass leaves coarse summaries and places to resume
// from; a close view is read again from the file.
//
// Times are nanoseconds from the start of the trace, which JavaScript can hold
// exactly. Info.Origin gives that start on the trace's own clock.
package timeline

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/mmu"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A Timeline is an open trace. It is safe for concurrent use.
type Timeline struct {
	info    Info
	file    *io.SectionReader
	summary *summary
	limits  limits
	extents []exectrace.Extent // nil for a format without generations

	reading     sync.Mutex // guards what follows
	names       *names
	replay      replay
	checkpoints []checkpoint
	nearby      checkpoint // left by the last zoom that was far from those
	spent       *tracker   // the last one used, whose memory the next takes

	delays  *delays
	curving sync.Mutex
	curves  map[mmu.Costs][]mmu.Point
}

// Info describes a whole trace.
type Info struct {
	Format     string    `json:"format"`
	Origin     int64     `json:"-"`
	Started    time.Time `json:"started,omitzero"` // zero before format 1.25
	Duration   int64     `json:"duration"`
	Events     int64     `json:"events"`
	Procs      int       `json:"procs"`
	Goroutines int64     `json:"goroutines"` // that ever lived
	Warnings   []string  `json:"warnings,omitempty"`
}

// limits trade memory against the time that a zoom takes.
type limits struct {
	closeEvents      int64 // the most in a view that is read again
	cellEvents       int64 // in the finest cell of a summary
	checkpointEvents int64 // between checkpoints, at the least
	nearbyEvents     int64 // between a view and the checkpoint that it leaves
	spans            int   // in the summaries of goroutines and annotations
	detailed         int   // live goroutines of a group that have more than one span there
}

const (
	timeCells        = 1 << 15 // in a summary, where events are sparse
	checkpointBudget = 96 << 20
)

// Open reads a trace once. The file must stay open while the Timeline is used.
func Open(ctx context.Context, file *io.SectionReader) (*Timeline, error) {
	scale := 1 + file.Size()/(256<<20)
	return open(ctx, file, limits{closeEvents: 300_000, cellEvents: 500 * scale, checkpointEvents: 64_000 * scale, nearbyEvents: 100_000, spans: 500_000, detailed: 2000})
}

func open(ctx context.Context, file *io.SectionReader, limits limits) (*Timeline, error) {
	reader, err := exectrace.NewReader(file)
	if err != nil {
		return nil, err
	}
	var extents []exectrace.Extent
	if reader.Seekable() {
		if extents, err = exectrace.Index(file); err != nil {
			return nil, err
		}
	}
	replay, origin, end, err := newReplay(reader, extents)
	if err != nil {
		return nil, err
	}
	t := &Timeline{file: file, limits: limits, extents: extents, names: newNames(reader), replay: replay}
	t.info = Info{Format: reader.Format(), Origin: origin}
	if err := t.summarize(ctx, max(end-origin, timeCells)); err != nil {
		return nil, err
	}
	t.info.Started, _ = reader.WallClock(origin)
	t.info.Warnings = reader.Warnings()
	return t, nil
}

func (t *Timeline) summarize(ctx context.Context, duration int64) error {
	s := newSummary(duration, t.limits)
	tracker := newTracker(t.names, t.info.Origin)
	t.summary = s
	t.checkpoints = []checkpoint{tracker.checkpointAt(place{comeBack: t.replay.rewind}, 0)}
	tracker.sink = s
	first := &firstPass{mmu.New(t.names.reader.String, mmu.GC, mmu.Windows()...), delays{reader: t.names.reader}}

	var events, atCell, until int64
	step, nextCheckpoint := duration/timeCells, t.limits.checkpointEvents
	err := each(t.replay.Next, func(batch []exectrace.Event) bool {
		events += int64(len(batch))
		for rest := tracker.feed(batch, until, first); len(rest) > 0; rest = tracker.feed(rest, until, first) {
			atCell, until = events-int64(len(rest)), rest[0].Time-t.info.Origin+step
			s.nextCell(tracker.read(), atCell)
		}
		// Each processor keeps a span in every cell, so more of them get fewer cells.
		if events-atCell >= t.limits.cellEvents*int64(1+len(s.procs)/6) {
			atCell, until = events, tracker.machine.Now+step
			s.nextCell(tracker.read(), events)
		}
		if events >= nextCheckpoint {
			if here, ok := tracker.checkpoint(t.replay, events); ok {
				t.checkpoints = append(t.checkpoints, here)
				// A checkpoint holds every live goroutine. So many events for each of its bytes keep them all within their budget.
				spacing := t.eventsExpected(events, tracker.machine.Now) / checkpointBudget
				nextCheckpoint = events + max(t.limits.checkpointEvents, int64(float64(here.size())*spacing))
			}
		}
		return ctx.Err() == nil
	})
	if err != nil {
		return err
	}
	tracker.finish()
	s.nextCell(tracker.read(), events)
	s.finish(t.names)
	t.curves = map[mmu.Costs][]mmu.Point{mmu.GC: t.relative(first.utilization.Points(), tracker.machine.Now)}
	t.delays, t.spent, tracker.sink = &first.delays, tracker, nil
	t.delays.origin, t.delays.duration = t.info.Origin, tracker.machine.Now
	t.info.Duration, t.info.Events, t.info.Procs = tracker.machine.Now, events, len(s.procs)
	for _, g := range s.groups {
		t.info.Goroutines += g.Count
	}
	return ctx.Err()
}

// eventsExpected estimates the events in the whole file, from the bytes that so many have taken until now.
func (t *Timeline) eventsExpected(events, now int64) float64 {
	const leastBytesPerEvent = 4.5
	var read float64
	for _, e := range t.extents {
		read += float64(e.Size) * min(max(float64(t.info.Origin+now-e.Start)/float64(max(e.End-e.Start, 1)), 0), 1)
	}
	return float64(t.file.Size()) / max(read/float64(events), leastBytesPerEvent)
}

// Info describes the trace.
func (t *Timeline) Info() Info { return t.info }

// Stack returns the frames of a stack that a Span or an Arrow names, or nil if
// there is none of that ID.
func (t *Timeline) Stack(id exectrace.StackID) stack.Stack {
	if int(id) >= t.names.reader.Stacks() {
		return nil
	}
	return t.names.reader.Stack(id)
}

// Profile returns one of the profiles derived from the trace, as the function Profile does.
func (t *Timeline) Profile(kind ProfileKind) *profile.Profile {
	t.reading.Lock()
	defer t.reading.Unlock()
	return t.delays.profile(kind)
}

// Utilization returns the curve of minimum mutator utilisation, for windows up
// to the trace's length. For costs other than mmu.GC, the first call reads the
// whole trace again.
func (t *Timeline) Utilization(costs mmu.Costs) ([]mmu.Point, error) {
	t.curving.Lock()
	defer t.curving.Unlock()
	if points, ok := t.curves[costs]; ok {
		return points, nil
	}
	reader, err := exectrace.NewReader(t.file)
	if err != nil {
		return nil, err
	}
	machine := sched.New(reader, t.info.Origin)
	utilization := mmu.New(reader.String, costs, mmu.Windows()...)
	err = each(reader.Next, func(batch []exectrace.Event) bool {
		for i := range batch {
			machine.Step(&batch[i])
			utilization.Add(&batch[i], machine)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	t.curves[costs] = t.relative(utilization.Points(), t.info.Duration)
	return t.curves[costs], nil
}

func (t *Timeline) relative(points []mmu.Point, duration int64) []mmu.Point {
	for i := range points {
		points[i].Start -= t.info.Origin
	}
	return slices.DeleteFunc(points, func(p mmu.Point) bool { return int64(p.Window) > duration })
}
