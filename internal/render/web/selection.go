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

// A selection is some of the requests, and where their time went.
type selection struct {
	P50 int64 `json:"p50"` // of the route's finished requests, whichever are selected
	P99 int64 `json:"p99"`

	Requests   []int          `json:"requests"` // in the stories
	Example    int            `json:"example"`  // the one to open first
	Count      float64        `json:"count"`
	Mean       int64          `json:"mean"`
	AtLeast    bool           `json:"at_least,omitempty"` // some had not ended
	Activities []activityTime `json:"activities"`
	Waits      []waitCost     `json:"waits"`
}

type activityTime struct {
	Key   string  `json:"key"`
	Label string  `json:"label"`
	Time  int64   `json:"time"`
	Share float64 `json:"share"`
}

// A wait is what a row of a breakdown or of a waterfall is about.
type wait struct {
	report.StepWords
	ID     int     `json:"id"` // the same in every answer
	Cause  int     `json:"cause"`
	Behind string  `json:"behind,omitempty"`
	Time   int64   `json:"time"`
	Share  float64 `json:"share"`
}

type waitCost struct {
	wait
	Worst int `json:"worst"` // the request that it cost most
}

func (s *stories) describe(w route.Wait, c *critpath.Cause, count float64, time, whole int64) wait {
	node := report.Node{Kind: w.Kind.String(), Label: w.Label, TypicalCount: count}
	if f := w.At; f.Function != "" {
		node.Frame = &report.Frame{Function: f.Function, File: f.File, Line: f.Line}
	}
	described := wait{node.Words(), s.waits[w], s.causes[c], blockers[w.Blocker], time, float64(time) / float64(max(whole, 1))}
	if w.By.Function != "" {
		described.Behind += " " + w.By.Short()
	}
	return described
}

// pick returns the requests that a question's parameters ask for, and all the finished ones of their route.
// The typical and the slowest are the report's own.
func (s *stories) pick(q url.Values) (picked, finished critpath.Sample, _ error) {
	cohort, finished := &s.set.Finished, s.set.Finished.All
	picked = s.requests.Where(func(r *critpath.Request) bool { return !s.Requests[s.ids[r]].Job })
	if i := integer(q, "route"); i < 0 || i >= int64(len(s.routes)) {
		return nil, nil, errors.New("the evidence holds no such route")
	} else if q.Has("route") || len(s.routes) == 1 {
		cohort, finished, picked = &s.routes[i].Cohort, s.routes[i].Finished, s.routes[i].Requests()
	}
	switch q.Get("ranks") {
	case "typical":
		picked = cohort.Typical
	case "slowest":
		picked = cohort.Slowest
	case "unfinished":
		picked = picked.Where(func(r *critpath.Request) bool { return r.Unfinished })
	}
	if q.Has("to") { // a region of the heat map, where the unfinished have a row of their own
		from, to, low, high := integer(q, "from"), integer(q, "to"), integer(q, "low"), integer(q, "high")
		picked = picked.Where(func(r *critpath.Request) bool {
			fits := low <= int64(r.Latency) && int64(r.Latency) <= high
			if r.Unfinished {
				fits = q.Has("unfinished")
			}
			return fits && from <= int64(r.Start) && int64(r.Start) <= to
		})
	}
	if q.Has("fn") {
		picked = picked.Where(s.involving(q.Get("fn")))
	}
	return picked, finished, nil
}

// involving returns a test for the requests in whose time a function has a part, on their own stack or on a blocker's.
func (s *stories) involving(function string) func(*critpath.Request) bool {
	function = stack.Identity(function)
	names := func(c *critpath.Cause) bool {
		return c != nil && slices.ContainsFunc([]stack.Stack{c.At, c.Site, c.Via, c.By}, func(frames stack.Stack) bool {
			return slices.ContainsFunc(frames, func(f stack.Frame) bool { return stack.Identity(f.Function) == function })
		})
	}
	involved := map[*critpath.Cause]bool{}
	for c := range s.causes {
		if names(c) || names(c.Doing) {
			involved[c] = true
		}
	}
	return func(r *critpath.Request) bool {
		return slices.ContainsFunc(r.Path, func(segment critpath.Segment) bool { return involved[segment.Cause] })
	}
}

func (s *stories) selection(q url.Values) (*selection, error) {
	const visible = 0.001
	picked, finished, err := s.pick(q)
	if err != nil {
		return nil, err
	}
	answer := &selection{P50: int64(finished.Percentile(0.5)), P99: int64(finished.Percentile(0.99)), Count: math.Round(picked.Count()), Mean: int64(picked.MeanLatency())}
	for _, r := range picked {
		// A request that has not ended tells only half of its story.
		if len(answer.Requests) == 0 || !r.Unfinished || s.Requests[answer.Example].Unfinished {
			answer.Example = s.ids[r]
		}
		answer.Requests, answer.AtLeast = append(answer.Requests, s.ids[r]), answer.AtLeast || r.Unfinished
	}
	for i, time := range picked.Breakdown() {
		if share := float64(time) / float64(max(answer.Mean, 1)); share >= visible {
			answer.Activities = append(answer.Activities, activityTime{report.Activities[i].Key, report.Activities[i].Label, int64(time), share})
		}
	}
	slices.SortStableFunc(answer.Activities, func(a, b activityTime) int { return int(b.Time - a.Time) })
	for _, cost := range s.set.Steps.Costs(picked) {
		if w := s.describe(cost.Wait, cost.Cause, 0, int64(cost.Mean), answer.Mean); w.Share >= visible {
			answer.Waits = append(answer.Waits, waitCost{w, s.ids[cost.Worst]})
		}
	}
	return answer, nil
}

// delayedBy returns the parameters of the narrowest selection that shows a finding and is not empty.
func (s *stories) delayedBy(f *report.Finding) map[string]string {
	var ranks, function string
	if f.Cost.Of == "tail" {
		ranks = "slowest"
	}
	if f.Culprit != nil {
		function = f.Culprit.Function
	}
	for _, params := range []map[string]string{
		{"fn": function, "ranks": ranks}, {"fn": function, "ranks": ranks, "route": "0"}, {"fn": function}, {"fn": function, "route": "0"}, {"ranks": ranks},
	} {
		if picked, _, _ := s.pick(query(params)); len(picked) > 0 {
			return params
		}
	}
	return nil
}

// query leaves out the parameters that have no value, as the page does.
func query(params map[string]string) url.Values {
	q := url.Values{}
	for name, value := range params {
		if value != "" {
			q.Set(name, value)
		}
	}
	return q
}
