package check

import (
	"cmp"
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var gcTuning = &Check{
	Name: "gc-tuning",
	Doc: Doc{
		Title: "What another GOGC or GOMEMLIMIT would buy and cost; thrashing at the limit",
		LooksFor: `A collector that has too little room above the live heap, so that it runs nearly all the time. That is a
			GOMEMLIMIT close to the live heap, or a low GOGC.`,
		Measures: `Each cycle's goal against the live heap of the cycle before. With room under 35%, all that collection costs is charged to
			the limit, and is a problem as waste or from 10% of the processors. Otherwise, from 5%, a note estimates what more room would do: a
			cycle costs the same, and cycles come less often in proportion to the room. A goal within a tenth of a pod's memory limit is a note,
			and a problem if the container was killed for memory in the last hour.`,
		Fixes: []string{
			"Raise GOMEMLIMIT to well above the live heap, or shrink the live heap.",
			"In a container, set GOMEMLIMIT about a tenth under its memory limit.",
			"Raise GOGC. With a small live heap, a few more megabytes remove most cycles.",
		},
	},
	Needs: []*Need{needGC},
	Run:   findGCTuning,
}

const defaultGOGC = 100

func findGCTuning(p *Pass) ([]Finding, string) {
	gc := p.GC
	ruledOut := cmp.Or(p.gcIdle(), "GC takes "+units.Percent(gc.Share())+" of the processors")
	room, known := blame.Room(gc)
	if !known {
		return oneOf([]Finding{p.heapGoal()}), ruledOut
	}
	f := p.moreRoom(room)
	if a := p.Ledger.Collector; a.Root == blame.Starved {
		f = p.starvedCollector(a, room)
	}
	f.shows(fmt.Sprintf("Collection takes %s of the processors.", units.Percent(gc.Share())), p.gcSentence())
	return oneOf([]Finding{p.heapGoal(), f}), ruledOut
}

// moreRoom notes what a higher GOGC would buy.
func (p *Pass) moreRoom(room float64) Finding {
	gogc, limit := 4*max(p.Manifest.Process.GOGC, defaultGOGC), "GOMEMLIMIT a little under the memory that the process may use"
	if p.MemoryLimit() > 0 {
		limit = p.memoryLimitSetting()
	}
	return Finding{
		Grade:   policy.Collection(p.GC.Share(), false),
		Summary: fmt.Sprintf("GC takes %s of the processors; more memory would lower that", units.Percent(p.GC.Share())),
		Fix:     fmt.Sprintf("Try GOGC=%d, with %s.%s", gogc, limit, whatIf(p.GC, room, gogc, p.usableMemory())),
	}
}

func (p *Pass) starvedCollector(a *blame.Account, room float64) Finding {
	f, c := p.weigh(a, policy.Repeated, "the collector's work")
	if f.Grade = policy.Worst(f.Grade, policy.Collection(p.GC.Share(), true)); c.harm != policy.Harmless {
		f.shows(p.met(c, "lost time to the collector"))
		f.estimates("Without this wait", p.Ledger.Without(a))
	}
	// The limit multiplies the cost of all garbage, so it comes before any one source of it.
	if f.IsProblem() {
		f.Level = policy.Decisive
	}
	live, setting := p.GC.Live(), "GOMEMLIMIT, or a low GOGC,"
	f.Fix = fmt.Sprintf("Give the heap at least %s, or shrink what is live.", units.Bytes(2*live))
	switch process := p.Manifest.Process; {
	case process.MemoryLimit > 0 && policy.Most(live, float64(process.MemoryLimit)):
		setting = "GOMEMLIMIT of " + units.Bytes(float64(process.MemoryLimit))
		f.Fix = fmt.Sprintf("Raise GOMEMLIMIT to well over %s, or shrink the live heap.", units.Bytes(2*live))
	case process.GOGC > 0 && process.GOGC < defaultGOGC:
		setting, f.Fix = fmt.Sprintf("GOGC=%d", process.GOGC), "Raise GOGC."
	}
	f.Summary = fmt.Sprintf("%s leaves the collector %s of room above a live heap of %s", setting, units.Bytes(room), units.Bytes(live))
	if p.MemoryLimit() > 0 && policy.Most(live, p.usableMemory()) {
		f.Fix += fmt.Sprintf(" The container's limit of %s must rise with the heap.", units.Bytes(p.MemoryLimit()))
	}
	if f.Fix += whatIf(p.GC, room, defaultGOGC, 0); p.Heap != nil && len(p.Heap.Sites) > 0 {
		f.blames("heap held by", p.Heap.Sites[0].Stack)
	}
	return f
}

// whatIf estimates the effect of a GOGC under a limit, if that is not 0, to follow a sentence. At a limit a cycle starts with
// no room, and what is allocated while it marks is all that the program gets: without that figure there is no estimate.
func whatIf(gc *evidence.GC, room float64, gogc int, limit float64) string {
	if room = max(room, policy.Ratio(gc.Allocated, float64(len(gc.Cycles)-1))); room == 0 {
		return ""
	}
	// The runtime's smallest goal is 4 MB at GOGC=100, and scales with it.
	goal := max(gc.Live()*(1+float64(gogc)/defaultGOGC), float64(gogc)/defaultGOGC*(4<<20))
	if limit > 0 {
		goal = min(goal, limit)
	}
	if goal <= gc.Live() {
		return ""
	}
	fewer := min(policy.Ratio(room, goal-gc.Live()), 1)
	return fmt.Sprintf(" Estimate for GOGC=%d: a heap of up to %s, and GC at %s of the processors in place of %s.",
		gogc, units.Bytes(goal), units.Percent(gc.Share()*fewer), units.Percent(gc.Share()))
}
