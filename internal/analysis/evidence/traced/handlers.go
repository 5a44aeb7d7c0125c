package traced

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A handler is the requests that go by one name.
type handler struct {
	function string
	callers  map[string]bool // the functions seen outside it on a stack: its middleware
	count    int
	glimpsed int // the requests named only because a sample or a preemption caught them
	bands    [Task + 1]*[buckets]*band
}

// maxHandlers bounds memory where tasks are named after IDs. Later names count as unnamed.
const maxHandlers = 256

func (a *analysis) handler(function string) *handler {
	h := a.handlers[function]
	if h == nil {
		if len(a.handlers) >= maxHandlers {
			return a.unnamed
		}
		h = &handler{function: function, callers: map[string]bool{}}
		a.handlers[function] = h
	}
	return h
}

func (h *handler) noteCallers(callers stack.Stack) {
	for _, f := range callers {
		h.callers[f.Function] = true
	}
}

func (a *analysis) finishRequests() {
	names := a.resolveNames()
	served := slices.ContainsFunc(a.keeper.bands, func(b *band) bool { return b.stories[0].Protocol != Task })
	for _, b := range a.keeper.bands {
		for _, story := range b.stories {
			// In a server, tasks outside its requests are background work.
			if !served || story.Protocol != Task {
				story.Handler, story.Weight = names[b.handler], float64(b.count)/float64(len(b.stories))
				a.summary.Requests = append(a.summary.Requests, story)
			}
		}
	}
	a.summary.Requests.sort()
	a.collectUnfinished(names)
}

// resolveNames decides what each handler's requests are called. A request that
// did not block in its handler leaves no stack there, so it is unnamed, or named
// after middleware. Counting those apart would set a handler's slow requests
// beside themselves. They join the handler in which such quiet requests were glimpsed.
func (a *analysis) resolveNames() map[*handler]string {
	var all []*handler
	for _, h := range a.handlers {
		all = append(all, h)
	}
	slices.SortFunc(all, func(x, y *handler) int {
		return cmp.Or(cmp.Compare(y.glimpsed, x.glimpsed), cmp.Compare(x.function, y.function))
	})
	wraps := func(outer, inner *handler) bool {
		return inner != outer && inner != a.unnamed && inner.count > 0 && (outer == a.unnamed || inner.callers[outer.function])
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
		} else if len(inside) > 0 {
			names[h] = ""
		}
	}
	return names
}

// maxUnfinished bounds the stories of requests in flight. Each stands for several beyond it.
const maxUnfinished = 2000

func (a *analysis) collectUnfinished(names map[*handler]string) {
	var open []*goroutine
	for _, g := range a.goroutines {
		if g != nil && g.state != 0 && g.request.phase == confirmed && !g.request.observer && g.request.protocol != Task {
			open = append(open, g)
		}
	}
	step := len(open)/maxUnfinished + 1
	for i := 0; i < len(open); i += step {
		g := open[i]
		a.settle(g)
		if g.state == exectrace.Waiting || g.state == exectrace.Syscall {
			g.request.add(a.openWait(g), g.since, a.now)
		}
		story := g.story(a.now)
		story.Handler, story.Weight = names[g.request.handler], float64(min(step, len(open)-i))
		story.Start = max(story.Start, time.Duration(0))
		a.summary.Unfinished = append(a.summary.Unfinished, story)
	}
	a.summary.Unfinished.sort()
}

// openWait returns the cause of a wait that has not ended, so has nobody to blame yet.
func (a *analysis) openWait(g *goroutine) *Cause {
	switch {
	case g.state == exectrace.Syscall:
		return a.plain(Syscall, g.at)
	case g.reason == onNetwork || g.at.traits.Any(known.RoundTrip):
		return a.plain(Network, g.at)
	case g.reason == onSleep:
		return a.plain(Timer, g.at)
	case g.at.traits.Any(known.Mutex | known.DescriptorLock):
		return a.cause(causeKey{activity: Lock, blocker: Holder, at: g.at})
	case g.at.traits.Any(known.PoolWait):
		return a.cause(causeKey{activity: Channel, blocker: Pool, at: g.at})
	case g.reason == onSend:
		return a.cause(causeKey{activity: Channel, blocker: Consumer, at: g.at})
	}
	return a.plain(Channel, g.at)
}
