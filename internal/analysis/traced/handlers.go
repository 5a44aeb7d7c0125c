package traced

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A handler is the requests that one function serves.
type handler struct {
	function string
	name     string          // of a task or a region
	loop     *place          // whose units of work they are, if they are
	callers  map[string]bool // the functions seen outside it on a stack: its middleware
	count    int
	glimpsed int // the requests named only because a sample or a preemption caught them
	bands    *[buckets]*band
}

// maxHandlers bounds memory where tasks are named after IDs. Later names count as one.
const maxHandlers = 256

func (a *analysis) handler(function, name string) *handler {
	if a.handlers[function] == nil {
		if len(a.handlers) >= maxHandlers && function != "(others)" {
			return a.handler("(others)", "")
		}
		a.handlers[function] = a.newHandler(function, name)
	}
	return a.handlers[function]
}

func (*analysis) newHandler(function, name string) *handler {
	return &handler{function: function, name: name, callers: map[string]bool{}}
}

func (h *handler) noteCallers(callers stack.Stack) {
	for _, f := range callers {
		h.callers[f.Function] = true
	}
}

// fewestUnits is the least work that makes a loop, or a named server beside loops, what the program is for.
const fewestUnits = 20

// finishRequests decides which of the kinds of request that were seen are the program's.
func (a *analysis) finishRequests() {
	names := a.resolveNames()
	var named, tasks, fromNetwork, fromOthers critpath.Sample
	add := func(h *handler, sample critpath.Sample) {
		for _, r := range sample {
			r.Handler, r.Name = cmp.Or(names[h], h.loopFunction()), cmp.Or(r.Name, h.name)
		}
		switch {
		case sample[0].Protocol == critpath.Task:
			tasks = append(tasks, sample...)
		case h.loop == nil:
			named = append(named, sample...)
		case !h.loop.waitsForWork() || h.count < fewestUnits:
		case h.loop.network:
			fromNetwork = append(fromNetwork, sample...)
		default:
			fromOthers = append(fromOthers, sample...)
		}
	}
	for _, b := range a.sampler.bands {
		add(b.handler, b.weighted())
	}
	for _, g := range a.unfinished() {
		r := a.describe(g.goroutine, a.now, nil)
		r.Unfinished, r.Weight, r.Stream = true, g.weight, r.Stream || g.request.paused
		add(g.request.handler, critpath.Sample{&r})
	}
	s := &a.summary
	switch {
	case named.Count() >= fewestUnits || (len(named) > 0 && len(fromNetwork) == 0):
		s.Requests = critpath.Sorted(named)
	case tasks.Count() >= fewestUnits: // a few are a program's phases, not its requests
		s.Requests = critpath.Sorted(tasks)
	case len(fromNetwork) > 0:
		s.Requests, s.Jobs = critpath.Sorted(fromNetwork), critpath.Sorted(fromOthers)
	default:
		s.Requests = critpath.Sorted(fromOthers)
	}
}

func (h *handler) loopFunction() string {
	if h.loop == nil {
		return ""
	}
	return h.function
}

// maxUnfinished bounds the paths of requests in flight. Each stands for several beyond it.
const maxUnfinished = 2000

type weightedGoroutine struct {
	*goroutine
	weight float64
}

// unfinished returns the goroutines of the requests that began in the trace and did not end in it.
func (a *analysis) unfinished() (sample []weightedGoroutine) {
	open := slices.DeleteFunc(slices.Clone(a.goroutines), func(g *goroutine) bool { return !a.inFlight(g) })
	step := len(open)/maxUnfinished + 1
	for i := 0; i < len(open); i += step {
		sample = append(sample, weightedGoroutine{open[i], float64(min(step, len(open)-i))})
	}
	return sample
}

// inFlight reports whether g, which may be nil, is in a request of the user's that began in
// the trace. A task may end on another goroutine, or never, so an open one says nothing.
func (a *analysis) inFlight(g *goroutine) bool {
	if g == nil || g.watcher || !a.state(g).Live {
		return false
	}
	r := &g.request
	return r.phase == confirmed && !r.observer && !r.clipped && r.protocol() != critpath.Task
}

// resolveNames decides which function serves each handler's requests. A request that
// did not block in its handler leaves no stack there, so it is unnamed, or named
// after middleware. Counting those apart would set a handler's slow requests
// beside themselves. They join the handler in which such quiet requests were glimpsed.
func (a *analysis) resolveNames() map[*handler]string {
	all := slices.SortedFunc(maps.Values(a.handlers), func(x, y *handler) int {
		return cmp.Or(cmp.Compare(y.glimpsed, x.glimpsed), cmp.Compare(x.function, y.function))
	})
	wraps := func(outer, inner *handler) bool {
		return inner != outer && inner != a.unnamed && inner.name == "" && inner.count > 0 && (outer == a.unnamed || inner.callers[outer.function])
	}
	names := map[*handler]string{}
	for _, h := range all {
		names[h] = h.function
		var inside []*handler
		for _, inner := range all {
			if wraps(h, inner) && !slices.ContainsFunc(all, func(other *handler) bool { return wraps(inner, other) }) {
				inside = append(inside, inner)
			}
		}
		if len(inside) > 0 && inside[0].glimpsed > 0 && (len(inside) == 1 || inside[1].glimpsed*4 <= inside[0].glimpsed) {
			names[h] = inside[0].function
		}
	}
	return names
}
