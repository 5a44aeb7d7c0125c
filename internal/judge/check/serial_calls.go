package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var serialCalls = &Check{
	Name: "serial-calls",
	Doc: Doc{
		Title:    "Calls made one after another that do not need each other's answers",
		LooksFor: `A function that waits for one backend, then for another, when it could wait for both at once.`,
		Measures: `The typical request's calls under each line of one function, and that function's source. No value from one call may reach
			the next or decide whether it is made, and a call that returns only an error counts as a guard. Overlapping them must save a
			third of the request, and 10 ms. Without source it finds nothing.`,
		Fixes: []string{"Start the calls together with an errgroup, and wait for all."},
	},
	Needs: []*Need{needRequests},
	Run:   findSerialCalls,
}

func findSerialCalls(p *Pass) (findings []Finding, ruledOut string) {
	for _, a := range p.Ledger.Of(blame.Serial) {
		f, c := p.weigh(a, policy.Repeated, fmt.Sprintf("%d calls in turn", len(a.Branches)))
		f.blamesFrame("made in", a.Step.Stack, slices.Index(a.Step.Stack, a.Branches[0].Line))
		f.Summary = fmt.Sprintf("%s makes %d calls one after another, and none needs another's answer", f.Culprit.Short(), len(a.Branches))
		f.shows(p.took(c, "They take"))
		for _, b := range a.Branches[1:] {
			f.relatesFrame("then", b.Steps[0].Stack, slices.Index(b.Steps[0].Stack, b.Line))
		}
		f.estimates("With the calls made at once", p.Ledger.Saving(func(r *critpath.Request) time.Duration { return p.savedByOverlapping(r, a) }))
		f.Fix = "Start them together with an errgroup, and wait for all."
		findings = append(findings, f)
	}
	return findings, "no source shows calls that could overlap, to save a third of a request"
}

func (p *Pass) savedByOverlapping(r *critpath.Request, a *blame.Account) time.Duration {
	parts := p.Requests.Steps.Parts(r)
	var all, longest float64
	for _, b := range a.Branches {
		took := 0.0
		for _, part := range parts {
			if slices.Contains(b.Steps, part.Step) {
				took += part.Time
			}
		}
		all, longest = all+took, max(longest, took)
	}
	return time.Duration(all - longest)
}
