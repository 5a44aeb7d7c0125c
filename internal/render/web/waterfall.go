package web

import (
	"errors"
	"net/url"

	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A waterfallLane is a route.Lane in words. A span is a start, a length and the part of it that was busy.
type waterfallLane struct {
	Name       string         `json:"name"`
	Role       string         `json:"role"`
	Goroutines []uint64       `json:"goroutines"`
	Lives      [][3]int64     `json:"lives,omitempty"`
	Critical   [][3]int64     `json:"critical,omitempty"`
	Rows       []waterfallRow `json:"rows,omitempty"`
}

type waterfallRow struct {
	wait
	Spans [][3]int64 `json:"spans"`
}

var roles = map[route.Role]string{
	route.Own: "the request's own", route.Helper: "started for it", route.Shared: "shared with other work", route.Aside: "started for it, off the critical path",
}

func (s *stories) waterfall(q url.Values) ([]waterfallLane, error) {
	id := integer(q, "id")
	if id < 0 || id >= int64(len(s.requests)) {
		return nil, errors.New("the evidence holds no such request")
	}
	request := s.requests[id]
	var lanes []waterfallLane
	for _, l := range s.set.Steps.Waterfall(request) {
		lane := waterfallLane{stack.Frame{Function: l.Function}.Short(), roles[l.Role], l.Goroutines, packSpans(l.Lives), packSpans(l.Critical), nil}
		if l.Role == route.Own {
			lane.Name = s.Routes[s.Requests[id].Route].Name
		}
		for _, row := range l.Rows {
			lane.Rows = append(lane.Rows, waterfallRow{s.describe(row.Wait, row.Cause, row.Count, int64(row.Time), int64(request.Latency)), packSpans(row.Spans)})
		}
		lanes = append(lanes, lane)
	}
	return lanes, nil
}

func packSpans(spans []route.Span) (packed [][3]int64) {
	for _, s := range spans {
		packed = append(packed, [3]int64{int64(s.Start), int64(s.Length), int64(s.Busy)})
	}
	return packed
}
