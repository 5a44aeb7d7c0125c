package timeline

import (
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A summary is the sink of the first pass. It cuts the trace into cells, each
// of a few hundred events or a short time, and keeps the longest span in each.
type summary struct {
	readings []reading // one for each cell
	procs    []track
	shared   sharedTracks
	wide     int64 // a span this long shows in a view of the whole trace

	// Goroutines and shared tracks may be many, so their cells are doubled
	// whenever they hold more spans than the budget.
	doublings     uint
	spans, budget int

	mostDetailed int    // lives at once, in a group
	lives        []life // by slot
	groups       []group
	kept         []*Goroutine // in order of ID
	annotations  map[laneKey]*Annotation
}

// A life is what a live goroutine has done so far.
type life struct {
	times   Times
	track   track
	among   GroupID // the group that admitted it
	crowded bool    // that group had no room for another detailed life
}

const never = math.MaxInt64

func newSummary(duration int64, limits limits) *summary {
	return &summary{wide: duration / 2000, budget: limits.spans, mostDetailed: limits.detailed, shared: sharedTracks{}, annotations: map[laneKey]*Annotation{}}
}

func (s *summary) cell() int32 { return int32(len(s.readings)) }

func (s *summary) goroutineSpan(slot exectrace.Slot, span *Span) {
	if int(slot) >= len(s.lives) {
		s.lives = sched.Grown(s.lives, int(slot))
	}
	l := &s.lives[slot]
	l.times[span.Activity] += span.Longest
	// The group of a goroutine from before the trace is learned late.
	if len(l.track) == 0 || (l.crowded && l.among != span.Group) {
		s.admit(l, span.Group)
	}
	if l.crowded && len(l.track) > 0 {
		l.track[0].absorb(span)
	} else {
		s.spans += l.track.add(span, s.cell()>>s.doublings, s.wide<<s.doublings)
	}
	if span.Proc != exectrace.NoProc {
		s.procSpan(span)
	}
	if span.Activity == Assist {
		s.sharedSpan(span)
	}
}

// admit decides whether a life is drawn span by span. Only a few of a group are
// kept in the end, so past a limit the members of a crowd get one span each.
func (s *summary) admit(l *life, id GroupID) {
	s.groups = sched.Grown(s.groups, int(id))
	if l.among, l.crowded = id, s.groups[id].detailed >= s.mostDetailed; !l.crowded {
		s.groups[id].detailed++
	}
}

func (s *summary) procSpan(span *Span) {
	if int(span.Proc) >= len(s.procs) {
		s.procs = sched.Grown(s.procs, int(span.Proc))
	}
	s.procs[span.Proc].add(span, s.cell(), never)
}

func (s *summary) sharedSpan(span *Span) laneKey {
	key, track := s.shared.of(span)
	s.spans += track.add(span, s.cell()>>s.doublings, s.wide<<s.doublings)
	return key
}

func (s *summary) otherSpan(span *Span, _ *exectrace.Event) {
	if span.Activity == Syscall {
		s.procSpan(span)
	} else if key := s.sharedSpan(span); span.Activity == Task || span.Activity == Region {
		s.annotate(key, span)
	}
}

func (s *summary) started(Arrow) {}

func (s *summary) nextCell(r reading, events int64) {
	r.events = events
	if s.readings = append(s.readings, r); s.spans <= s.budget {
		return
	}
	s.doublings = min(s.doublings+1, 16)
	s.spans = 0
	s.eachTrack(func(t *track) {
		t.coarsen(s.wide << s.doublings)
		s.spans += len(*t)
	})
	// Each goroutine needs a span or two, however many of them there are.
	s.budget = max(s.budget, s.spans+s.spans/4)
}

func (s *summary) eachTrack(visit func(*track)) {
	for i := range s.lives {
		visit(&s.lives[i].track)
	}
	for _, t := range s.shared {
		visit(t)
	}
	for i := range s.groups {
		for _, g := range s.groups[i].notable {
			visit(&g.track)
		}
	}
}

func (s *summary) finish(n *names) {
	s.lives = nil
	s.finishGroups(n)
	for key, a := range s.annotations {
		a.Name = key.name(n)
		a.Slowest = slices.Clip(a.Slowest)
	}
}

// A laneKey names a track that all goroutines share.
type laneKey struct {
	activity Activity
	text     exectrace.StringID
}

// maxSharedTracks bounds the lanes of a program that gives each task its own name.
const maxSharedTracks = 128

const otherNames = ^exectrace.StringID(0)

func (k laneKey) name(n *names) string {
	switch {
	case k.text == otherNames:
		return "(other names)"
	case k.activity == Task || k.activity == Region:
		return n.reader.String(k.text)
	}
	return map[Activity]string{GC: "GC", Pause: "Pauses", Assist: "Assists", Log: "Logs", Sample: "CPU samples"}[k.activity]
}

type sharedTracks map[laneKey]*track

func (tracks sharedTracks) of(s *Span) (laneKey, *track) {
	key := laneKey{activity: s.Activity}
	if s.Activity == Task || s.Activity == Region {
		if key.text = s.Text; len(tracks) >= maxSharedTracks && tracks[key] == nil {
			key.text = otherNames
		}
	}
	t := tracks[key]
	if t == nil {
		t = new(track)
		tracks[key] = t
	}
	return key, t
}
