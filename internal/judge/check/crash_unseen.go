package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/waits"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// This file is for a service that went while it was watched, and whose last words are not in the evidence.

func hasDied(ev *evidence.Evidence) bool { return len(ev.Crashes) > 0 || ev.Vanished() }

func (p *Pass) describeVanishing() Finding {
	f := Finding{Grade: policy.Vanished(), Summary: "The process died, or stopped answering, while it was measured"}
	f.Fix = "Give its log to lagwhy analyze, for the line. If the log just ends, it was killed: look for the kernel's OOM killer or a failed liveness probe."
	if p.Waits == nil {
		return f
	}
	var stalled *waits.Party
	for _, party := range p.Waits.Parties {
		if known.InRequest(party.Stack) && party.Foreign() && party.Waited >= p.Policy.Slow && (stalled == nil || party.Waited > stalled.Waited) {
			stalled = party
		}
	}
	if stalled != nil {
		f.blamesParty("stalled in", stalled)
		f.Summary = "Requests stalled in " + f.Culprit.Short() + ", and then the process died or stopped answering"
		f.shows(fmt.Sprintf("As the trace ends, %s had been there for up to %s. It %s.", units.Plural(stalled.Count, "request"), waitLength(stalled.Waited), p.doing(stalled)))
	}
	return f
}
