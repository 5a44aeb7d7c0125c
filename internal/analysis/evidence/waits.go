package evidence

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/analysis/waits"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// joinWaits makes the wait graph of the last moment, from the evidence that says most of it.
func (g *gathering) joinWaits() {
	g.Crashes = waits.Crashes(g.announced)
	var parties []*waits.Party
	switch last := len(g.dumps) - 1; {
	case len(g.Inspections) > 0 && (last < 0 || !g.dumps[last].Fatal):
		in := g.Inspections[len(g.Inspections)-1].Inspection
		g.Waits, g.Crashes = waits.FromInspection(in, g.Source), append(g.Crashes, waits.CrashIn(in)...)
	// A panic prints one goroutine, which says nothing of the others.
	case last >= 0 && (g.dumps[last].Count() > 1 || len(g.profiles) == 0 && g.Trace == nil || waits.IsAsleep(g.dumps[last].Reason)):
		g.Waits = waits.FromDump(g.dumps[last], g.Source)
	case g.Goroutines != nil && g.Goroutines.Crash == "" && (g.Trace == nil || !g.Vanished()):
		for _, place := range g.Goroutines.Places {
			if place.Count() > 0 {
				parties = append(parties, waits.NewParty(place.Stack, place.Creator, place.Count(), ""))
				parties[len(parties)-1].Endless = place.Leaked >= place.Count()
			}
		}
		g.Waits = waits.New(parties, g.Source)
	case g.Trace != nil:
		for _, blocked := range g.Trace.Blocked {
			parties = append(parties, waits.NewParty(blocked.Stack, nil, blocked.Count, ""))
		}
		g.Waits = waits.New(parties, g.Source)
		g.Waits.Partial = true
	}
	if g.Waits != nil && g.Trace != nil {
		g.timeWaits()
	}
}

// Vanished reports whether a service that lagwhy did not start went while it was measured, or one that it did was killed.
func (ev *Evidence) Vanished() bool {
	return slices.ContainsFunc(ev.Manifest.Shortfalls, func(s capture.Shortfall) bool {
		return s.Kind == capture.TargetEnded && (ev.Manifest.Command == "diagnose" || ev.Manifest.Command == "watch" || strings.Contains(s.Why, "SIGKILL"))
	})
}

// timeWaits takes the length of waits from the trace. A profile has none, and a dump only whole minutes.
func (g *gathering) timeWaits() {
	blocked := map[string]traced.Blocked{}
	for _, b := range g.Trace.Blocked {
		if key := waitKey(b.Stack); b.Longest > blocked[key].Longest {
			blocked[key] = b
		}
	}
	for _, p := range g.Waits.Parties {
		if b := blocked[waitKey(p.Stack)]; p.Op != waits.Run {
			p.Waited, p.LongestEnded = max(p.Waited, b.Longest), b.LongestEnded
		}
	}
}

// waitKey is equal for one stack in every source. They differ in what they show of the runtime, of sync, and of deep stacks.
func waitKey(s stack.Stack) string {
	const depth = 16
	s = slices.DeleteFunc(slices.Clone(s), func(f stack.Frame) bool { return f.Runtime() || f.Package() == "sync" || f.Wrapper() })
	return s[:min(len(s), depth)].Key()
}
