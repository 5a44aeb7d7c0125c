package evidence

import (
	"cmp"
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/units"
)

// Requests are those that the trace saw, all together and by handler.
type Requests struct {
	Cohort
	Handlers []Cohort // the busiest first
}

// A Cohort is requests that can be compared with one another.
type Cohort struct {
	Handler               string
	Count                 float64
	All, Typical, Slowest traced.Requests
	TailShare             float64 // the share of All that is in Slowest
}

const (
	// fewestRequests is the least that can be split into typical and slow.
	fewestRequests = 20
	// The tail is the slowest 1%, widened until it holds smallestTail requests.
	usualTail, widestTail = 0.01, 0.2
	smallestTail          = 10
)

func newCohort(handler string, all traced.Requests) Cohort {
	count := math.Round(all.Count())
	tail := min(max(usualTail, math.Ceil(100*smallestTail/count)/100), widestTail)
	return Cohort{
		Handler: handler, Count: count, All: all, TailShare: tail,
		Typical: all.Between(0.4, 0.6), Slowest: all.Between(1-tail, 1),
	}
}

func (g *gathering) joinRequests() {
	if g.Trace == nil || len(g.Trace.Requests) == 0 {
		return
	}
	// A few tasks or regions are a program's phases, not its requests.
	if g.Trace.Requests[0].Protocol == traced.Task && g.Trace.Requests.Count() < fewestRequests {
		return
	}
	byHandler := map[string]traced.Requests{}
	for _, r := range g.Trace.Requests {
		byHandler[r.Handler] = append(byHandler[r.Handler], r)
	}
	// Under load on one URL, requests that left no stack went to the one handler that others name.
	if _, unnamed := byHandler[""]; unnamed && len(byHandler) == 2 && g.LoadIsAllTraffic() && len(g.Load.Targets) <= 1 {
		delete(byHandler, "")
		for handler := range byHandler {
			byHandler[handler] = g.Trace.Requests
		}
	}
	requests := &Requests{Cohort: newCohort("", g.Trace.Requests)}
	for handler, all := range byHandler {
		requests.Handlers = append(requests.Handlers, newCohort(handler, all))
	}
	slices.SortFunc(requests.Handlers, func(a, b Cohort) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Handler, b.Handler))
	})
	g.Requests = requests

	switch count := int64(requests.Count); {
	case count < fewestRequests:
		g.warn("the trace holds only %s, too few to tell slow from typical: put load on with --load, or use a longer --duration",
			units.Plural(count, "request"))
	case requests.TailShare > usualTail:
		g.warn("the slowest 1%% of %s is too few to judge, so the tail is the slowest %s: a longer --duration gives a truer p99",
			units.Plural(count, "request"), units.Percent(requests.TailShare))
	}
}

// LoadIsAllTraffic reports whether the requests in the trace are, near enough, the load's.
func (ev *Evidence) LoadIsAllTraffic() bool {
	if ev.Load == nil || ev.Trace == nil || ev.Trace.Duration == 0 {
		return false
	}
	seen := ev.Trace.Requests.Count() / ev.Trace.Duration.Seconds()
	return math.Abs(seen-ev.Load.Rate()) < 0.1*ev.Load.Rate()
}
