package route

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/known"
)

// A Role is what a goroutine is to a request.
type Role uint8

// The roles. A client library's goroutines count as their caller.
const (
	Own    Role = iota
	Helper      // the request started it
	Shared      // the request waited for it, and did not start it
	Aside       // the request started it, and it ended without holding the request up
)

// A Lane is the goroutines that did one job for a request.
type Lane struct {
	Role       Role
	Function   string // empty for the request's own, and for those that left no stack
	Goroutines []uint64
	Lives      []Span // of those whose start and end are known
	Critical   []Span // when the critical path was here
	Rows       []Row
}

// A Row is one wait in one lane, however often it was repeated. A request's rows add up to its latency.
type Row struct {
	Wait
	Cause *critpath.Cause // that had most of it
	Time  time.Duration
	Count float64
	Spans []Span
}

// A Span is a stretch of a request, from the request's start. Busy is less
// than Length where repeats were folded, so that only their sum is known.
type Span struct{ Start, Length, Busy time.Duration }

// Waterfall lays a request out across its goroutines: its own first, then as its path comes to them, then those off the path.
func (s *Steps) Waterfall(r *critpath.Request) []*Lane {
	lanes := []*Lane{{Role: Own, Goroutines: []uint64{r.Goroutine}, Lives: []Span{{0, r.Latency, r.Latency}}}}
	laneOf := func(role Role, function string) *Lane {
		i := slices.IndexFunc(lanes, func(l *Lane) bool { return l.Role == role && l.Function == function })
		if i < 0 {
			i, lanes = len(lanes), append(lanes, &Lane{Role: role, Function: function})
		}
		return lanes[i]
	}
	paths, names := map[*Lane]critpath.Path{}, s.goroutineNames(r)
	for _, segment := range r.Path {
		lane, c := lanes[0], segment.Cause
		// Time with a stack is at its application's line, wherever it passed. Without one, its goroutine is all that is known.
		if name := jobOf(c); name != "" || (len(c.At) == 0 && segment.Goroutine != r.Goroutine) {
			role := Helper
			if c.Shared {
				role = Shared
			}
			if name = cmp.Or(name, names[segment.Goroutine]); name != library {
				lane = laneOf(role, name)
				if names[segment.Goroutine] == name && !slices.Contains(lane.Goroutines, segment.Goroutine) {
					lane.Goroutines = append(lane.Goroutines, segment.Goroutine)
				}
			}
		}
		paths[lane] = append(paths[lane], segment)
	}
	for _, lane := range lanes {
		lane.Critical, lane.Rows = spans(r, paths[lane], false), s.rows(r, paths[lane])
	}
	for _, b := range r.Branches {
		length := min(b.End, r.End()) - b.Start
		if length <= 0 {
			continue
		}
		var lane *Lane
		if i := slices.IndexFunc(lanes, func(l *Lane) bool { return slices.Contains(l.Goroutines, b.Goroutine) }); i >= 0 {
			lane = lanes[i]
		} else if !foldedAt(r, b.Start+length) { // a block does not say which goroutines were in it
			lane = laneOf(Aside, s.nameOf(b))
			lane.Goroutines = append(lane.Goroutines, b.Goroutine)
		} else {
			continue
		}
		lane.Lives = append(lane.Lives, Span{b.Start - r.Start, length, length})
	}
	return lanes
}

// library names a goroutine that was only seen outside the application. No function has this name.
const library = " "

// jobOf names the other goroutine on which a cause has the application's code, by the outermost of that.
func jobOf(c *critpath.Cause) string {
	if outerOf(c) == nil {
		return ""
	}
	for _, f := range slices.Backward(c.Site) {
		if known.Application(f) {
			return f.Function
		}
	}
	return ""
}

func (s *Steps) goroutineNames(r *critpath.Request) map[uint64]string {
	names := map[uint64]string{}
	for _, segment := range r.Path {
		switch c := segment.Cause; {
		case len(c.At) == 0:
		case len(c.Site) > 0 && &c.Site[0] == &c.At[0] && jobOf(c) != "":
			names[segment.Goroutine] = jobOf(c)
		case names[segment.Goroutine] == "":
			names[segment.Goroutine] = library
		}
	}
	for _, b := range r.Branches {
		if name := names[b.Goroutine]; name == "" || name == library {
			names[b.Goroutine] = s.nameOf(b)
		}
	}
	return names
}

// nameOf looks past the helper through which every branch makes its call.
func (s *Steps) nameOf(b critpath.Branch) string {
	return b.At[max(known.CallSite(b.At, s.program), 0)].Function
}

func foldedAt(r *critpath.Request, moment time.Duration) bool {
	return slices.ContainsFunc(r.Path, func(s critpath.Segment) bool { return s.Folded() && s.Start <= moment && moment <= s.End() })
}

// rows puts the steps at the application's lines first, as the request came to them.
func (s *Steps) rows(r *critpath.Request, path critpath.Path) []Row {
	var rows []Row
	segments := map[Wait]critpath.Path{}
	for _, segment := range path {
		wait := s.WaitOf(segment.Cause)
		if segments[wait] == nil {
			rows = append(rows, Row{Wait: wait})
		}
		segments[wait] = append(segments[wait], segment)
	}
	for i := range rows {
		row, own := &rows[i], segments[rows[i].Wait]
		for _, part := range s.Parts(&critpath.Request{Path: own}) {
			row.Time, row.Count = row.Time+time.Duration(part.Time), row.Count+part.Count
		}
		row.Cause, row.Spans = largestCause(own), spans(r, own, row.Count == 1)
	}
	rows = slices.DeleteFunc(rows, func(row Row) bool { return row.Time == 0 })
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(min(b.Kind, Call), min(a.Kind, Call)) })
	return rows
}

// spans joins those of a request's segments that touch. A folded one stands for the whole of its block.
func spans(r *critpath.Request, segments critpath.Path, once bool) []Span {
	var all []Span
	wasFolded := false
	for _, s := range segments {
		if s.Duration == 0 {
			continue
		}
		start, end := s.Start, s.End()
		if s.Folded() {
			start, end = blockAround(r.Path, s.Start)
			// A block has its causes in the order in which they first came, so a step that was made once came no later.
			if once {
				end = s.End()
			}
		}
		span := Span{start - r.Start, end - start, s.Duration}
		if n := len(all) - 1; n >= 0 && s.Folded() == wasFolded && all[n].Start+all[n].Length >= span.Start {
			all[n].Length, all[n].Busy = max(all[n].Length, span.Start+span.Length-all[n].Start), all[n].Busy+span.Busy
		} else {
			all = append(all, span)
		}
		wasFolded = s.Folded()
	}
	return all
}

// blockAround returns the run of folded segments that has one starting at the moment.
func blockAround(p critpath.Path, moment time.Duration) (start, end time.Duration) {
	first := slices.IndexFunc(p, func(s critpath.Segment) bool { return s.Folded() && s.Start == moment })
	last := first
	for first > 0 && p[first-1].Folded() {
		first--
	}
	for last+1 < len(p) && p[last+1].Folded() {
		last++
	}
	return p[first].Start, p[last].End()
}
