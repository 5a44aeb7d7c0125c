package check

import (
	"fmt"
	"slices"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// This file words goroutines that pile up, for goroutine-leak and overload.

// pileup starts the finding of a pile-up.
func (p *Pass) pileup(pile blame.Pileup, role string) Finding {
	share := 0.5 // of all goroutines, which only a snapshot counts
	if p.Goroutines != nil {
		share = policy.Ratio(pile.Gained, slices.Max(p.Goroutines.Totals))
	}
	f := Finding{Grade: policy.Pileup(share)}
	f.blamesGoroutines(role, pile.Stack, pile.Creator)
	text := units.Plural(pile.Gained, "more goroutine")
	if pile.Span > 0 {
		text += " in " + units.Duration(pile.Span)
	}
	if p.Serves() {
		text += ", " + units.Number(float64(pile.Gained)/p.Requests.Served.Count) + " a request"
	}
	if pile.Counts != nil {
		text += ": " + series(pile.Counts, units.Count[int])
	}
	f.shows(text + ".")
	if p.Ledger.Collector.Root == blame.PiledUp && pile.Gained >= policy.Multitude {
		f.shows(p.gcSentence())
	}
	return f
}

func (f *Finding) blamesGoroutines(role string, at, creator stack.Stack) {
	if len(at) == 0 {
		f.blames("started by", creator) // they have yet to run
		return
	}
	if f.blames(role, at, creator); at.CulpritIndex() < 0 && creator.CulpritIndex() >= 0 {
		f.Role = "started by"
		f.relates(role, at)
	} else if creator.CulpritIndex() >= 0 {
		f.relates("started by", creator)
	}
}

// goroutineTrend says how the number of goroutines moved, for a check that is ruled out by it.
func (p *Pass) goroutineTrend() string {
	if p.Goroutines != nil && len(p.Goroutines.Totals) > 1 {
		totals := p.Goroutines.Totals
		from := max(slices.Index(p.Goroutines.Phases, capture.Start), 0)
		return fmt.Sprintf("%s goroutines, then %s", units.Count(totals[from]), units.Count(totals[len(totals)-1]))
	}
	if p.Trace != nil {
		return "no goroutines piled up in the trace"
	}
	return ""
}
