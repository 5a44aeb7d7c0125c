package route

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// This file finds the routes behind one handler, where no pattern names them.
// They are the functions that the handler calls for some requests and never together.

const (
	// nearlyAll of a handler's requests call a function that is common to its routes, and fall in some route.
	nearlyAll = 0.9
	// fewestInRoute keeps a rare path, such as an error's, from being taken for a route.
	fewestInRoute = 3
	// mostWrappers bounds the closures that are looked through.
	mostWrappers = 6
)

// split returns the routes of one handler's requests.
func (set *Set) split(whole *Route) []*Route {
	if whole.Name != "" || whole.Function == "" || whole.Stream {
		return []*Route{whole}
	}
	function := whole.Function
	for range mostWrappers {
		calls := set.calleesOf(function, whole.requests)
		if routes := calls.partition(whole); routes != nil {
			return routes
		}
		frame := stack.Frame{Function: function}
		next := calls.main()
		if next == "" || (!frame.Closure() && !known.Dispatches(frame) && (whole.Protocol != critpath.Loop || function != whole.Function)) {
			break
		}
		// A closure says nothing of what it serves.
		if function = next; (stack.Frame{Function: whole.Function}).Closure() && !known.IsCallHelper(stack.Frame{Function: next}) {
			whole.Function = next
		}
	}
	return []*Route{whole}
}

// callees says which of an application's functions one function called, in each of some requests.
type callees struct {
	requests critpath.Sample
	each     [][]string
	byChance []string           // for each request, a callee that it was only caught in
	count    map[string]float64 // of the requests that called it
	time     map[string]float64
	common   map[string]bool
}

// calleesOf goes by what a request does every time. A sample or a wait for a lock is chance, and would split alike requests.
func (set *Set) calleesOf(function string, requests critpath.Sample) callees {
	c := callees{requests: requests, each: make([][]string, len(requests)), byChance: make([]string, len(requests)), count: map[string]float64{}, time: map[string]float64{}, common: map[string]bool{}}
	byCause := map[*critpath.Cause]string{}
	seen := 0.0 // requests that left any sign
	for i, r := range requests {
		for _, s := range r.Path {
			callee, cached := byCause[s.Cause]
			if !cached {
				callee = calleeOn(s.Cause.Outer(), function)
				byCause[s.Cause] = callee
			}
			if callee == "" {
				continue
			}
			if kind := set.Steps.Of(s.Cause).Kind; (kind < Call || kind > Timer) && (s.Cause.Via == nil || kind == Lock) {
				c.byChance[i] = callee
				continue
			}
			if c.time[callee] += r.Weight * float64(s.Duration); !slices.Contains(c.each[i], callee) {
				c.each[i], c.count[callee] = append(c.each[i], callee), c.count[callee]+r.Weight
			}
		}
		if c.each[i] != nil {
			seen += r.Weight
		}
	}
	for callee, n := range c.count {
		c.common[callee] = n >= nearlyAll*seen && n >= requests.Count()/2
	}
	return c
}

func calleeOn(s stack.Stack, function string) string {
	for i := s.Index(function) - 1; i >= 0; i-- {
		if known.Application(s[i]) {
			return s[i].Function
		}
	}
	return ""
}

// main returns the one function in which nearly all of the requests do nearly all of their waiting, or "".
func (c callees) main() string {
	total := 0.0
	for _, t := range c.time {
		total += t
	}
	for callee, t := range c.time {
		if c.common[callee] && t >= nearlyAll*total {
			return callee
		}
	}
	return ""
}

// partition returns a route for each set of callees that come together, or nil if there are not several.
func (c callees) partition(whole *Route) []*Route {
	// A callee that is in most requests may still be a route, if the others never come with it.
	for _, withCommon := range []bool{true, false} {
		leader := map[string]string{}
		find := func(callee string) string {
			for leader[callee] != "" {
				callee = leader[callee]
			}
			return callee
		}
		telling := func(i int) []string {
			return slices.DeleteFunc(slices.Clone(c.each[i]), func(callee string) bool { return !withCommon && c.common[callee] })
		}
		for i := range c.requests {
			for called := telling(i); len(called) > 1; called = called[1:] {
				if a, b := find(called[0]), find(called[1]); a != b {
					// The callee with most time names its route.
					if cmp.Or(cmp.Compare(c.time[a], c.time[b]), cmp.Compare(a, b)) > 0 {
						a, b = b, a
					}
					leader[a] = b
				}
			}
		}
		groups := map[string]critpath.Sample{}
		for i, r := range c.requests {
			name := whole.Function
			if called := append(telling(i), c.byChance[i])[0]; c.count[find(called)] >= fewestInRoute && (withCommon || !c.common[called]) {
				name = find(called)
			}
			groups[name] = append(groups[name], r)
		}
		rest := groups[whole.Function]
		if len(groups)-min(len(rest), 1) >= 2 && rest.Count() <= (1-nearlyAll)*c.requests.Count() {
			var routes []*Route
			for _, name := range slices.Sorted(maps.Keys(groups)) {
				routes = append(routes, newRoute(name, groups[name]))
			}
			return routes
		}
	}
	return nil
}
