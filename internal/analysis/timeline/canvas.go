package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A canvas is the sink that makes a View.
type canvas struct {
	Query
	timeline *Timeline
	view     *View
	scale    float64 // pixels a nanosecond
	pixel    int64   // nanoseconds, rounded up

	procs   []track
	shared  sharedTracks
	lanes   map[uint64]*goroutineLane
	bySlot  []slotLane
	ids     map[uint64]bool
	counted int // pixels whose counters are begun
	levels  levels
}

type goroutineLane struct {
	id      uint64
	group   GroupID
	busy    int64
	track   track
	regions []track // by depth
}

// A slotLane remembers the choice made for the goroutine in a slot.
type slotLane struct {
	id   uint64
	lane *goroutineLane
}

// maxCandidates bounds the goroutines that are drawn in order to pick the
// busiest. Those asked for by ID are always drawn.
const maxCandidates = 2000

func newCanvas(q Query, t *Timeline) *canvas {
	c := &canvas{
		Query: q, timeline: t, view: &View{From: q.From, To: q.To, Width: q.Width},
		scale: float64(q.Width) / float64(q.To-q.From), pixel: (q.To-q.From-1)/int64(q.Width) + 1,
		procs: make([]track, t.info.Procs), shared: sharedTracks{},
		lanes: map[uint64]*goroutineLane{}, ids: map[uint64]bool{},
	}
	for key := range t.summary.shared {
		c.shared[key] = new(track)
	}
	for _, id := range q.IDs {
		c.ids[id] = true
	}
	for _, name := range counterNames {
		c.view.Counters = append(c.view.Counters, Counter{name, make([]int64, q.Width)})
	}
	return c
}

func (c *canvas) column(at int64) int32 {
	return int32(min(float64(at-c.From)*c.scale, float64(c.Width-1)))
}

// after returns the start of the pixel that follows the one at a time.
func (c *canvas) after(at int64) int64 {
	return max(c.From+int64(float64(c.column(at)+1)/c.scale)+1, at+1)
}

func (c *canvas) shows(s *Span) bool { return s.End >= c.From && s.Start <= c.To }

func (c *canvas) draw(t *track, s *Span) {
	// Spans that outlast the view would all end in its last pixel.
	if s.End > c.To && len(*t) < 2*crowd*c.Width {
		*t = append(*t, *s)
		(*t)[len(*t)-1].cell = -1
		return
	}
	t.add(s, c.column(s.End), c.pixel)
}

// count takes the counters up to the end of a reading.
func (c *canvas) count(r reading) {
	late := int64(len(c.timeline.names.inherited)) - r.reported
	r.peaks[alive] += late
	r.levels[alive] += late
	if r.end >= c.From {
		column := int(c.column(r.end))
		c.carry(column + 1)
		for i, peak := range r.peaks {
			c.view.Counters[i].Values[column] = max(c.view.Counters[i].Values[column], peak)
		}
	}
	c.levels = r.levels
}

// carry gives the current levels to the pixels before end that have none.
func (c *canvas) carry(end int) {
	for ; c.counted < end; c.counted++ {
		for i, level := range c.levels {
			c.view.Counters[i].Values[c.counted] = level
		}
	}
}

func (c *canvas) wants(id uint64, group GroupID) bool {
	return c.All || slices.Contains(c.Groups, group) || len(c.ids) > 0 && c.ids[id]
}

func (c *canvas) goroutineSpan(slot exectrace.Slot, s *Span) {
	if !c.shows(s) {
		return
	}
	if s.Proc != exectrace.NoProc && int(s.Proc) < len(c.procs) {
		c.draw(&c.procs[s.Proc], s)
	}
	if s.Activity == Assist {
		_, track := c.shared.of(s)
		c.draw(track, s)
	}
	c.bySlot = sched.Grown(c.bySlot, int(slot))
	chosen := &c.bySlot[slot]
	if chosen.id != s.Goroutine {
		*chosen = slotLane{id: s.Goroutine}
		if c.wants(s.Goroutine, s.Group) {
			c.view.Goroutines++
			chosen.lane = c.lane(s)
		}
	}
	if lane := chosen.lane; lane != nil {
		c.draw(&lane.track, s)
		if s.Activity <= Runnable {
			lane.busy += min(s.End, c.To) - max(s.Start, c.From)
		}
	}
}

// lane returns the lane of a wanted goroutine, or nil if there are too many.
func (c *canvas) lane(s *Span) *goroutineLane {
	lane := c.lanes[s.Goroutine]
	if lane == nil && (len(c.lanes) < maxCandidates || c.ids[s.Goroutine]) {
		lane = &goroutineLane{id: s.Goroutine, group: s.Group}
		c.lanes[s.Goroutine] = lane
	}
	return lane
}

func (c *canvas) otherSpan(s *Span, e *exectrace.Event) {
	if !c.shows(s) {
		return
	}
	if s.Activity == Syscall {
		c.draw(&c.procs[s.Proc], s)
		return
	}
	_, track := c.shared.of(s)
	before := len(*track)
	c.draw(track, s)
	if s.Activity == Log && len(*track) > before {
		c.view.Messages = append(c.view.Messages, Message{s.Start, c.timeline.replay.Message(e)})
	}
	if s.Activity == Region && s.Row < maxRows-1 && c.wants(s.Goroutine, s.Group) {
		if lane := c.lane(s); lane != nil {
			lane.regions = sched.Grown(lane.regions, int(s.Row))
			c.draw(&lane.regions[s.Row], s)
		}
	}
}

func (c *canvas) started(a Arrow) {
	if a.End < c.From || a.Start > c.To || len(c.ids) > 0 && !c.ids[a.From] && !c.ids[a.To] {
		return
	}
	arrows := c.view.Arrows
	if last := len(arrows) - 1; last < 0 || c.column(arrows[last].End) != c.column(a.End) {
		c.view.Arrows = append(arrows, a)
	} else if a.End-a.Start > arrows[last].End-arrows[last].Start {
		arrows[last] = a
	}
}

func (c *canvas) ended(exectrace.Slot, goroutine, int64) {}

// drawSummary draws the summary's cells from first to last.
func (c *canvas) drawSummary(first, last int) {
	s := c.timeline.summary
	for _, r := range s.readings[max(first-1, 0) : last+1] {
		c.count(r)
	}
	for p, from := range s.procs {
		c.redraw(&c.procs[p], from, false)
	}
	for key, from := range s.shared {
		c.redraw(c.shared[key], *from, true)
	}
	for _, g := range s.kept {
		if g.End >= c.From && g.Start <= c.To && c.wants(g.ID, g.Group) {
			c.view.Goroutines++
			c.lanes[g.ID] = &goroutineLane{id: g.ID, group: g.Group, track: g.track,
				busy: g.Times.Executing() + g.Times[Syscall] + g.Times[Runnable]}
		}
	}
}

func (c *canvas) redraw(to *track, from track, overlapping bool) {
	for i := sort.Search(len(from), func(i int) bool { return from[i].End >= c.From }); i < len(from); i++ {
		if c.shows(&from[i]) {
			c.draw(to, &from[i])
		} else if !overlapping {
			return
		}
	}
}

func (c *canvas) finish() *View {
	v, n := c.view, c.timeline.names
	c.carry(c.Width)
	keys := slices.SortedFunc(maps.Keys(c.shared), func(a, b laneKey) int {
		rank := func(k laneKey) int { return slices.Index(laneOrder, k.activity) }
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.name(n), b.name(n)))
	})
	collectors := 0
	for _, key := range keys {
		lane := Lane{Kind: key.activity.String(), Name: key.name(n), Spans: Spans(*c.shared[key])}
		lane.pack()
		v.Lanes = append(v.Lanes, lane)
		if key.activity < Task {
			collectors++
		}
	}
	for p, track := range c.procs {
		v.Lanes = slices.Insert(v.Lanes, collectors+p, Lane{Kind: "proc", Name: fmt.Sprint("Proc ", p), ID: uint64(p), Spans: Spans(track)})
	}
	for _, g := range c.page() {
		lane := Lane{Kind: "goroutine", Name: n.functions[g.group], ID: g.id, Group: g.group, Spans: Spans(g.track)}
		if v.Coarse {
			lane.Spans = nil
			c.redraw((*track)(&lane.Spans), g.track, false)
		}
		for _, s := range slices.Concat(g.regions...) {
			s.Row++
			lane.Spans = append(lane.Spans, s)
		}
		v.Lanes = append(v.Lanes, lane)
	}
	v.name(n)
	return v
}

var laneOrder = []Activity{GC, Pause, Assist, Task, Region, Log, Sample}

// page picks the goroutines that get lanes, and puts them in order of ID.
func (c *canvas) page() []*goroutineLane {
	lanes := slices.SortedFunc(maps.Values(c.lanes), func(a, b *goroutineLane) int {
		if c.ids[a.id] != c.ids[b.id] {
			if c.ids[a.id] {
				return -1
			}
			return 1
		}
		return cmp.Or(cmp.Compare(b.busy, a.busy), cmp.Compare(a.id, b.id))
	})
	lanes = lanes[min(c.Offset, len(lanes)):]
	lanes = lanes[:min(c.Limit, len(lanes))]
	slices.SortFunc(lanes, func(a, b *goroutineLane) int { return cmp.Compare(a.id, b.id) })
	return lanes
}
