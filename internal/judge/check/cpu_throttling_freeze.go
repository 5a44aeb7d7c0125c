package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// freezes reports the times when the whole process did not run.
func (p *Pass) freezes() Finding {
	if p.Trace == nil || len(p.Trace.Freezes) == 0 {
		return Finding{}
	}
	all := p.Trace.Freezes
	longest := slices.MaxFunc(all, func(a, b traced.Freeze) int { return cmp.Compare(a.Duration, b.Duration) })
	var total time.Duration
	for _, freeze := range all {
		total += freeze.Duration
	}
	// The slowest requests may be another cause's. They are this one's if they met a freeze or the backlog after it.
	met := 0.0
	if p.Serves() {
		slowest := p.Requests.Served.Slowest
		met = policy.Ratio(slowest.Mean(func(r *critpath.Request) time.Duration {
			var lost time.Duration
			for _, freeze := range all {
				if r.Start <= freeze.Start+policy.Aftermath*freeze.Duration && r.End() >= freeze.Start {
					lost += freeze.Duration
				}
			}
			return min(lost, r.Latency)
		}), slowest.MeanLatency())
	}
	f, _ := p.weigh(p.Ledger.The(blame.Freeze), policy.Needed, "frozen with the whole process")
	f.Grade = policy.Frozen(longest.Duration, total, p.Window, p.Manifest.Incident.LatencyLimit(), p.Serves(), met)
	f.Summary = "The whole process was frozen for " + units.Duration(longest.Duration)
	f.Fix = "Look outside the program: at its CPU quota, at swapping, at a paused or migrated virtual machine, and at whatever stops processes, such as a debugger or a core dump."
	f.shows(fmt.Sprintf("From %s into the trace nothing ran, not even the runtime, and Go had not stopped the world.", units.Duration(longest.Start)))
	if len(all) > 1 {
		f.shows(fmt.Sprintf("That happened %d times, for %s in all.", len(all), units.Duration(total)))
	}
	if came := p.Rate() * longest.Duration.Seconds(); p.Serves() && came >= policy.FewestToPlace {
		f.shows(fmt.Sprintf("About %s requests came meanwhile, and waited where only their clients see it.", count(came)))
	}
	return f
}
