package web

import (
	"errors"
	"math"
	"net/url"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/report"
)

// stories are the requests that the diagnosis kept, and the tables that the other answers about them point into.
type stories struct {
	Duration int64       `json:"duration"`
	Routes   []routeTree `json:"routes"`   // in the report's order
	Requests []story     `json:"requests"` // fastest first, and then the unfinished
	Causes   []cause     `json:"causes"`
	Frames   []frame     `json:"frames"`

	set      *route.Set
	routes   []*route.Route
	requests critpath.Sample
	ids      map[*critpath.Request]int
	causes   map[*critpath.Cause]int
	waits    map[route.Wait]int
	frames   map[stack.Frame]int
	source   func(stack.Frame) string
}

type routeTree struct {
	Name    string           `json:"name"`
	Tally   string           `json:"tally"`
	Tail    string           `json:"tail"` // what its slowest requests are called
	Typical string           `json:"typical"`
	Slowest string           `json:"slowest"`
	Rows    []report.TreeRow `json:"rows"`
}

type story struct {
	Route      int                `json:"route"`
	Goroutine  uint64             `json:"goroutine"`
	Start      int64              `json:"start"`
	Latency    int64              `json:"latency"`
	Weight     float64            `json:"weight"`
	Unfinished bool               `json:"unfinished,omitempty"`
	Job        bool               `json:"job,omitempty"` // it is shown only under its route
	Time       critpath.Breakdown `json:"time"`          // in the order of report.Activities
}

// A cause's stacks are indexes into Frames, innermost first.
type cause struct {
	Activity string `json:"activity"`
	Blocker  string `json:"blocker,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Culprit  *int   `json:"culprit,omitempty"`
	Ender    *int   `json:"ender,omitempty"`  // the culprit of By
	Waiter   *int   `json:"waiter,omitempty"` // and of Via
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

func (e *Explorer) requests(url.Values) (*stories, error) { return e.stories() }

// ofRequests makes a question about the traced requests.
func ofRequests[T any](answer func(*stories, url.Values) (T, error)) question {
	return asking(func(e *Explorer, q url.Values) (none T, _ error) {
		s, err := e.stories()
		if err != nil {
			return none, err
		}
		return answer(s, q)
	})
}

func (r *Run) tellStories() (*stories, error) {
	set, section := r.Evidence.Requests, r.Report.Requests
	if set == nil {
		return nil, errors.New("the evidence holds no traced requests")
	}
	s := &stories{
		Duration: int64(r.Evidence.Trace.Duration), set: set, source: r.Evidence.Line,
		ids: map[*critpath.Request]int{}, causes: map[*critpath.Cause]int{}, waits: map[route.Wait]int{}, frames: map[stack.Frame]int{},
	}
	routeOf := map[*critpath.Request]int{}
	var all critpath.Sample
	for i, h := range section.Handlers {
		of := set.Routes[slices.IndexFunc(set.Routes, func(of *route.Route) bool { return isRouteOf(&h, of) && !slices.Contains(s.routes, of) })]
		s.routes, all = append(s.routes, of), append(all, of.Requests()...)
		s.Routes = append(s.Routes, routeTree{h.Name(), h.Tally(), section.TailNameOf(h.TailShare), report.TableTime(h.Tree.Typical), h.SlowestText(h.Tree.Slowest), h.TreeRows()})
		for _, request := range of.Requests() {
			routeOf[request] = i
		}
	}
	all = critpath.Sorted(all)
	for _, unfinished := range []bool{false, true} {
		s.requests = append(s.requests, all.Where(func(r *critpath.Request) bool { return r.Unfinished == unfinished })...)
	}
	for id, request := range s.requests {
		s.ids[request] = id
		s.Requests = append(s.Requests, story{
			routeOf[request], request.Goroutine, int64(request.Start), int64(request.Latency), request.Weight,
			request.Unfinished, s.routes[routeOf[request]].Job, request.Path.Breakdown(),
		})
		for _, segment := range request.Path {
			s.cause(segment.Cause)
		}
	}
	return s, nil
}

func isRouteOf(h *report.Handler, r *route.Route) bool {
	return h.Route == r.Name && h.Function == r.Function && h.Stream == r.Stream && h.Job == r.Job && h.Count == int64(math.Round(r.Finished.Count()))
}

func (s *stories) cause(c *critpath.Cause) int {
	if index, ok := s.causes[c]; ok {
		return index
	}
	index := len(s.Causes)
	s.causes[c], s.Causes = index, append(s.Causes, cause{})
	wait := s.set.Steps.WaitOf(c)
	if _, ok := s.waits[wait]; !ok {
		s.waits[wait] = len(s.waits)
	}
	told := cause{
		Activity: c.Activity.String(), Blocker: blockers[c.Blocker], Reason: c.Reason,
		Culprit: s.culprit(c.Site), Ender: s.culprit(c.By), Waiter: s.culprit(c.Via),
		At: s.stack(c.At), Via: s.stack(c.Via), By: s.stack(c.By),
	}
	if wait.At.Function != "" {
		told.Culprit = s.quoted(wait.At)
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
	return s.quoted(frames.Culprit())
}

// quoted returns a frame's index, and gives it its line of source.
func (s *stories) quoted(f stack.Frame) *int {
	index := s.frame(f)
	if s.Frames[index].Source == "" && !f.Standard() {
		s.Frames[index].Source = s.source(f)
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
