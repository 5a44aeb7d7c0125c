package evidence

import (
	"math"
	"regexp"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
)

func (g *gathering) joinRequests() {
	if g.Trace == nil {
		return
	}
	all := g.Trace.Requests
	if pattern := g.Manifest.Incident.SkipHandler; pattern != "" {
		if skipped, err := regexp.Compile(pattern); err != nil {
			g.warn("no handler is left out, since the capture's skip_handler cannot be read: %v", err)
		} else {
			all = all.Where(func(r *critpath.Request) bool { return !skipped.MatchString(r.Handler) })
		}
	}
	g.Requests = route.New(all, g.Trace.Jobs, g.Trace.Causes, route.Options{
		Program: g.Program, OneURL: g.LoadIsOneURL(), Limit: g.Manifest.Incident.LatencyLimit(),
	})
}

// LoadIsAllTraffic reports whether the requests in the trace are, near enough, the load's.
func (ev *Evidence) LoadIsAllTraffic() bool {
	if ev.Load == nil || ev.Trace == nil || ev.Trace.Duration == 0 || ev.Load.Duration == 0 {
		return false
	}
	seen, sent := ev.Trace.Requests.Count()/ev.Trace.Duration.Seconds(), float64(ev.Load.Requests)/ev.Load.Duration.Seconds()
	return math.Abs(seen-sent) < 0.1*sent
}

// LoadIsOneURL reports whether, to its clients, every request in the trace was the same one.
func (ev *Evidence) LoadIsOneURL() bool { return ev.LoadIsAllTraffic() && len(ev.Load.Targets) <= 1 }
