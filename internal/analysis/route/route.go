// Package route sorts a trace's requests by route, and merges each route's
// critical paths into a counted call tree. It states facts, and judges nothing.
package route

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Set is the requests of one window.
type Set struct {
	// Finished is those that began and ended in it. Percentiles are of these alone.
	Finished   Cohort
	Unfinished float64
	// Served is the requests whose length is a latency: all but streams. Like each route's
	// cohort, it has those unfinished ones that had already lasted longer than the typical.
	Served Cohort
	Routes []*Route // the one with most time in all first
	Steps  *Steps
}

// A Route is the requests that do one job.
type Route struct {
	Cohort
	Name     string // its pattern or its task's name, where the trace has one
	Function string // the innermost that tells it from the others; empty if its requests left no stack
	Protocol string
	// Finished is those of its requests that ended, and Unfinished the number that did not.
	Finished   critpath.Sample
	Unfinished float64
	// Stream says that its requests last for as long as their clients listen.
	Stream bool
	// Job says that they are the work that other requests pass on, and are not counted as requests.
	Job  bool
	Tree *Node

	requests critpath.Sample // all, however young
}

// Title returns what a reader calls the route.
func (r *Route) Title() string {
	return cmp.Or(r.Name, stack.Frame{Function: r.Function}.Short())
}

// Requests returns all that began, however young, fastest first.
func (r *Route) Requests() critpath.Sample { return r.requests }

// Options say what else is known of the requests.
type Options struct {
	Program stack.Program
	// OneURL says that all the requests were the load's, to one URL.
	OneURL bool
	// Limit, if set, is the latency from which a watch's user has called a request slow.
	Limit time.Duration
}

// New returns the set of the given requests, or nil if there are none. causes are those of their trace.
func New(requests, jobs critpath.Sample, causes []*critpath.Cause, options Options) *Set {
	if len(requests) == 0 {
		return nil
	}
	set := &Set{Steps: NewSteps(causes, options.Program)}
	finished := requests.Where(ended)
	set.Finished, set.Unfinished = NewCohort(finished), requests.Count()-finished.Count()
	set.Served = NewCohort(oldEnough(requests.Where(func(r *critpath.Request) bool { return !r.Stream })))
	// A limit that most requests pass sets none apart.
	if len(finished) > 0 && finished.Percentile(0.5) <= options.Limit {
		set.Finished.splitAt(options.Limit, nil)
		set.Served.splitAt(options.Limit, set.Finished.Typical)
	}
	for i, sample := range []critpath.Sample{requests, jobs} {
		for _, group := range byHandler(sample, options.OneURL) {
			for _, route := range set.split(group) {
				route.Job = i == 1
				route.splitAt(set.Served.Limit, set.Served.Typical)
				route.Tree = newTree(route, set.Steps)
				set.Routes = append(set.Routes, route)
			}
		}
	}
	total := func(r *Route) float64 { return r.Count * float64(r.All.MeanLatency()) }
	slices.SortStableFunc(set.Routes, func(a, b *Route) int { return cmp.Compare(total(b), total(a)) })
	return set
}

func ended(r *critpath.Request) bool { return !r.Unfinished }

// oldEnough leaves out the unfinished requests that are too young to say anything.
func oldEnough(requests critpath.Sample) critpath.Sample {
	finished := requests.Where(ended)
	if len(finished) == 0 {
		return requests
	}
	typical := finished.Percentile(0.5)
	return requests.Where(func(r *critpath.Request) bool { return !r.Unfinished || r.Latency > typical })
}

type handlerKey struct {
	name, function string
	stream         bool
}

func byHandler(requests critpath.Sample, oneURL bool) []*Route {
	groups := map[handlerKey]critpath.Sample{}
	functions := map[string]string{} // by name
	for _, r := range requests {
		key := handlerKey{name: r.Name, function: r.Handler, stream: r.Stream}
		if r.Name != "" {
			key.function, functions[r.Name] = "", cmp.Or(functions[r.Name], r.Handler)
		}
		groups[key] = append(groups[key], r)
	}
	// Under load on one URL, requests that left no stack went to the one handler that others name.
	if unnamed := groups[handlerKey{}]; unnamed != nil && len(groups) == 2 && oneURL {
		delete(groups, handlerKey{})
		for key := range groups {
			groups[key] = requests
		}
	}
	var routes []*Route
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b handlerKey) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.function, b.function), len(groups[a])-len(groups[b]))
	}) {
		route := newRoute(cmp.Or(key.function, functions[key.name]), groups[key])
		route.Name, route.Stream = key.name, key.stream
		routes = append(routes, route)
	}
	return routes
}

func newRoute(function string, requests critpath.Sample) *Route {
	r := &Route{Cohort: NewCohort(oldEnough(requests)), Function: function, Protocol: requests[len(requests)/2].Protocol, Finished: requests.Where(ended)}
	r.Unfinished, r.requests = requests.Count()-r.Finished.Count(), requests
	return r
}
