package diagnosis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/check"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/report"
)

func breakdown(b critpath.Breakdown) map[string]float64 {
	times := map[string]float64{}
	for activity, d := range b {
		times[critpath.Activity(activity).String()] = ms(d)
	}
	return times
}

// requestSection puts first the routes that the findings speak of.
func (r *Result) requestSection(load *report.Load, findings []check.Finding) *report.Requests {
	ev, set := r.Evidence, r.Evidence.Requests
	if set == nil {
		return nil
	}
	all := set.Finished
	section := &report.Requests{
		Count: int64(all.Count), Unfinished: int64(math.Round(set.Unfinished)), Rate: round(ev.Rate()), TailShare: all.TailShare, TailAbove: ms(all.Limit),
		P50: ms(all.All.Percentile(0.5)), P99: ms(all.All.Percentile(0.99)), Max: ms(all.All.Percentile(1)),
		Typical: breakdown(all.Typical.Breakdown()), Slowest: breakdown(all.Slowest.Breakdown()),
	}
	// The load waits for the requests that the trace leaves unfinished, so with many of those the two cannot be set side by side.
	if load.HasLatency() && ev.LoadIsAllTraffic() && !set.Served.AtLeast() {
		section.Unseen = &report.Unseen{P50: round(max(load.P50-section.P50, 0)), P99: round(max(load.P99-section.P99, 0))}
	}
	mentioned := func(of *route.Route) int {
		return cmp.Or(1+slices.IndexFunc(findings, func(f check.Finding) bool { return f.Route == of && f.Level >= policy.Answer }), len(findings)+1)
	}
	for _, of := range slices.SortedStableFunc(slices.Values(set.Routes), func(a, b *route.Route) int { return mentioned(a) - mentioned(b) }) {
		section.Handlers = append(section.Handlers, report.Handler{
			Function: of.Function, Route: of.Name, Protocol: of.Protocol, Stream: of.Stream, Job: of.Job,
			Count: int64(math.Round(of.Finished.Count())), Unfinished: int64(math.Round(of.Unfinished)),
			P50: ms(of.Finished.Percentile(0.5)), P99: ms(of.Finished.Percentile(0.99)),
			Typical: breakdown(of.Typical.Breakdown()), Slowest: breakdown(of.Slowest.Breakdown()),
			TailShare: round(of.TailShare), AtLeast: of.AtLeast(), Tree: r.node(of.Tree),
		})
	}
	return section
}

func (r *Result) node(n *route.Node) report.Node {
	out := report.Node{
		Typical: ms(n.Typical.Time), Slowest: ms(n.Slowest.Time), TypicalCount: round(n.Typical.Count), SlowestCount: round(n.Slowest.Count),
		P10: ms(n.Spread.Low), P90: ms(n.Spread.High),
	}
	if spread := n.TypicalSpread; policy.Most(n.Typical.Count, 1) && float64(spread.High) >= policy.ModeGap*float64(spread.Low) && spread.Low < n.Typical.Time/2 {
		out.TypicalRange = []float64{ms(spread.Low), ms(spread.High)}
	}
	if n.Frame.Function != "" {
		out.Frame = new(r.frame(n.Frame))
	}
	if n.Step != nil {
		out.Kind, out.Label = n.Step.Kind.String(), n.Step.Label
	}
	for _, child := range n.Children {
		out.Children = append(out.Children, r.node(child))
	}
	return out
}

// tooFew says when there were too few requests for the figures to be what they seem.
func tooFew(ev *evidence.Evidence) []string {
	if ev.Requests == nil || len(ev.Manifest.Incident.Triggers) > 0 { // an incident's window is its own, and no flag makes it longer
		return nil
	}
	more := "use a longer --duration"
	if ev.Load == nil {
		more = "put load on with --load, or " + more
	}
	switch all := ev.Requests.Finished; {
	case all.Count+ev.Requests.Unfinished < policy.FewestRequests:
		return []string{fmt.Sprintf("the trace holds only %s, too few to tell slow from typical: %s", units.Plural(int64(all.Count+ev.Requests.Unfinished), "request"), more)}
	case ev.Requests.Served.AtLeast() && ev.Load != nil && ev.Load.Requests > 0:
		return []string{fmt.Sprintf("%s had not ended when the window did: the load waited for them, so its figures are above the trace's", units.Plural(int64(ev.Requests.Unfinished), "request"))}
	case all.TailShare > route.UsualTail:
		return []string{fmt.Sprintf("%s are too few to judge the slowest 1%%: use a longer --duration", units.Plural(int64(all.Count), "request"))}
	}
	return nil
}
