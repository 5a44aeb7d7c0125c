package evidence

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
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
	// Limit is set where Slowest is the requests that passed a trigger's limit. The user has called each of them too slow.
	Limit time.Duration
}

const (
	// fewestRequests is the least that can be split into typical and slow.
	fewestRequests = 20
	// The tail is the slowest 1%, widened until it holds smallestTail requests.
	usualTail, widestTail = 0.01, 0.2
	smallestTail          = 10
	// fewestSlow requests are a tail by themselves, if the rest of a widened one is within ordinary of the typical latency.
	fewestSlow, ordinary = 5, 1.25
)

func newCohort(handler string, all traced.Requests) Cohort {
	count := math.Round(all.Count())
	tail := min(max(usualTail, math.Ceil(100*smallestTail/count)/100), widestTail)
	c := Cohort{
		Handler: handler, Count: count, All: all, TailShare: tail,
		Typical: all.Between(0.4, 0.6), Slowest: all.Between(1-tail, 1),
	}
	c.dropPadding()
	return c
}

// dropPadding takes the ordinary requests out of a widened tail. They would
// dilute its cause, and a short window would miss what a long one finds.
func (c *Cohort) dropPadding() {
	limit := time.Duration(ordinary * float64(c.Typical.MeanLatency()))
	slow := c.Slowest.Where(func(r *traced.Request) bool { return r.Latency > limit })
	if n := slow.Count(); len(slow) < len(c.Slowest) && n >= max(fewestSlow, usualTail*c.Count) {
		c.Slowest, c.TailShare = slow, n/c.Count
	}
}

// splitAt makes the tail the requests above limit, if there are any. usual stands in
// for the typical ones where none is below it.
func (c *Cohort) splitAt(limit time.Duration, usual traced.Requests) {
	first := slices.IndexFunc(c.All, func(r traced.Request) bool { return r.Latency > limit })
	if first < 0 {
		return
	}
	c.Limit, c.Typical, c.Slowest = limit, usual, c.All[first:]
	if c.TailShare = c.Slowest.Count() / c.All.Count(); first > 0 {
		c.Typical = c.All[:first].Between(0.4, 0.6)
	}
}

// Skips reports whether the user left out a request, as being slow by design.
func (ev *Evidence) Skips(r *traced.Request) bool {
	return ev.skipped != nil && ev.skipped.MatchString(r.Handler)
}

func (g *gathering) joinRequests() {
	if g.Trace == nil {
		return
	}
	all := g.Trace.Requests
	if pattern := g.Manifest.Incident.SkipHandler; pattern != "" {
		var err error
		if g.skipped, err = regexp.Compile(pattern); err != nil {
			g.warn("no handler is left out, since the capture's skip_handler cannot be read: %v", err)
		}
		all = all.Where(func(r *traced.Request) bool { return !g.Skips(r) })
	}
	// A few tasks or regions are a program's phases, not its requests.
	if len(all) == 0 || (all[0].Protocol == traced.Task && all.Count() < fewestRequests) {
		return
	}
	byHandler := map[string]traced.Requests{}
	for _, r := range all {
		byHandler[r.Handler] = append(byHandler[r.Handler], r)
	}
	// Under load on one URL, requests that left no stack went to the one handler that others name.
	if _, unnamed := byHandler[""]; unnamed && len(byHandler) == 2 && g.LoadIsAllTraffic() && len(g.Load.Targets) <= 1 {
		delete(byHandler, "")
		for handler := range byHandler {
			byHandler[handler] = all
		}
	}
	requests := &Requests{Cohort: newCohort("", all)}
	// A limit that most requests pass sets none apart.
	if limit := g.Manifest.Incident.LatencyLimit(); limit > 0 && all.Percentile(0.5) <= limit {
		requests.splitAt(limit, nil)
	}
	for handler, served := range byHandler {
		cohort := newCohort(handler, served)
		if requests.Limit > 0 {
			cohort.splitAt(requests.Limit, requests.Typical)
		}
		requests.Handlers = append(requests.Handlers, cohort)
	}
	slices.SortFunc(requests.Handlers, func(a, b Cohort) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Handler, b.Handler))
	})
	g.Requests = requests

	switch count := int64(requests.Count); {
	case len(g.Manifest.Incident.Triggers) > 0: // the window is the incident's, and no flag makes it longer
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
