package check

import (
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var failingRequests = &Check{
	Name: "failing-requests",
	Doc: Doc{
		Title:    "Requests that fail, by status or cause",
		LooksFor: `Errors or bad statuses in the load's replies. Where most fail, every other figure describes failing, and not serving.`,
		Measures: `The load generator's count of outcomes, by cause. It is a problem from 1%. Requests that timed out come after
			any finding that says what held them up.`,
		Fixes: []string{
			"Check the load's URL, method, headers and body.",
			"If the requests time out, read the other findings, and lower the load.",
		},
	},
	Needs: []*Need{needLoad},
	Run:   findFailures,
}

func findFailures(p *Pass) ([]Finding, string) {
	l := p.Load
	causes := l.Causes()
	if len(causes) == 0 {
		return nil, "none failed"
	}
	share := policy.Ratio(l.Errors, l.Requests)
	f := Finding{
		Grade:   policy.Failures(share, policy.Most(l.Failed(loadresult.Cause.GivenUp), l.Errors)),
		Summary: fmt.Sprintf("%s of the requests failed: %s", units.Percent(share), causes[0].Name),
		Fix:     loadresult.Cause(causes[0].Name).Advice(),
	}
	if len(causes) > 1 {
		f.Summary = fmt.Sprintf("%s of the requests failed, most often: %s", units.Percent(share), causes[0].Name)
	}
	var each []string
	for _, c := range causes {
		each = append(each, c.Name+" for "+units.Count(c.Count))
	}
	f.shows(fmt.Sprintf("%s of %s failed: %s.", units.Count(l.Errors), units.Plural(l.Requests, "request"), strings.Join(each, ", ")))
	if policy.Most(l.Errors, l.Requests) {
		f.shows("So the other figures describe failing, and not serving.")
	}
	return []Finding{f}, units.Percent(share) + " failed"
}
