package web

import (
	"errors"
	"net/url"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// stories are all the requests that the diagnosis kept, so that the page can select among them by itself.
type stories struct {
	Duration int64   `json:"duration"`
	Requests []story `json:"requests"` // fastest first, and then the unfinished
	Causes   []cause `json:"causes"`
	Frames   []frame `json:"frames"`

	causes map[*critpath.Cause]int
	frames map[stack.Frame]int
	source func(stack.Frame) string
}

type story struct {
	Handler    string             `json:"handler"`
	Goroutine  uint64             `json:"goroutine"`
	Start      int64              `json:"start"`
	Latency    int64              `json:"latency"`
	Weight     float64            `json:"weight"`
	Unfinished bool               `json:"unfinished,omitempty"`
	Time       critpath.Breakdown `json:"time"`            // in the order of report.Activities
	Spans      [][4]int64         `json:"spans,omitempty"` // start within the request, length, cause, count
}

// A cause's stacks are indexes into Frames, innermost first.
type cause struct {
	Activity string `json:"activity"`
	Blocker  string `json:"blocker,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Culprit  *int   `json:"culprit,omitempty"`
	Ender    *int   `json:"ender,omitempty"` // the culprit of By
	At       []int  `json:"at,omitempty"`
	Via      []int  `json:"via,omitempty"`
	By       []int  `json:"by,omitempty"`
	Doing    *int   `json:"doing,omitempty"`
}

type frame struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Standard bool   `json:"standard,omitempty"`
	Source   string `json:"source,omitempty"`
}

func newFrame(f stack.Frame) frame {
	return frame{Function: f.Function, File: f.File, Line: f.Line, Standard: f.Standard()}
}

var blockers = map[critpath.Blocker]string{
	critpath.Holder:     "the lock's holder",
	critpath.Pool:       "a user of the pool",
	critpath.Consumer:   "the channel's consumer",
	critpath.Requests:   "other requests",
	critpath.Event:      "an event that had yet to happen",
	critpath.Background: "a background goroutine",
	critpath.Collector:  "the garbage collector",
	critpath.Observer:   "lagwhy's own collection",
}

func (e *Explorer) requests(url.Values) (*stories, error) {
	trace := e.Evidence.Trace
	if e.Evidence.Requests == nil {
		return nil, errors.New("the evidence holds no traced requests")
	}
	s := &stories{
		Duration: int64(trace.Duration), Causes: []cause{}, Frames: []frame{},
		causes: map[*critpath.Cause]int{}, frames: map[stack.Frame]int{}, source: e.Evidence.Line,
	}
	for _, unfinished := range []bool{false, true} {
		for _, r := range e.Evidence.Requests.Begun.Where(func(r *critpath.Request) bool { return r.Unfinished == unfinished }) {
			told := story{r.Handler, r.Goroutine, int64(r.Start), int64(r.Latency), r.Weight, unfinished, r.Path.Breakdown(), nil}
			for _, segment := range r.Path {
				if segment.Cause.Activity != critpath.Running || len(segment.Cause.At) > 0 {
					told.Spans = append(told.Spans, [4]int64{int64(segment.Start - r.Start), int64(segment.Duration), int64(s.cause(segment.Cause)), int64(segment.Count)})
				}
			}
			s.Requests = append(s.Requests, told)
		}
	}
	return s, nil
}

func (s *stories) cause(c *critpath.Cause) int {
	if index, ok := s.causes[c]; ok {
		return index
	}
	index := len(s.Causes)
	s.causes[c], s.Causes = index, append(s.Causes, cause{})
	told := cause{
		Activity: c.Activity.String(), Blocker: blockers[c.Blocker], Reason: c.Reason,
		Culprit: s.culprit(c.Site), Ender: s.culprit(c.By), At: s.stack(c.At), Via: s.stack(c.Via), By: s.stack(c.By),
	}
	if c.Doing != nil {
		told.Doing = new(s.cause(c.Doing))
	}
	s.Causes[index] = told
	return index
}

func (s *stories) culprit(frames stack.Stack) *int {
	if len(frames) == 0 {
		return nil
	}
	culprit := frames.Culprit()
	index := s.frame(culprit)
	if s.Frames[index].Source == "" && !culprit.Standard() {
		s.Frames[index].Source = s.source(culprit)
	}
	return &index
}

func (s *stories) stack(frames stack.Stack) []int {
	var indexes []int
	for _, f := range frames {
		indexes = append(indexes, s.frame(f))
	}
	return indexes
}

func (s *stories) frame(f stack.Frame) int {
	index, ok := s.frames[f]
	if !ok {
		index = len(s.Frames)
		s.frames[f], s.Frames = index, append(s.Frames, newFrame(f))
	}
	return index
}
