package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// This file words garbage and collection, for the checks that share them.

// amount says how much a function allocates, per request where that is known.
func (p *Pass) amount(g *blame.Allocator) string {
	share := units.Percent(g.Share)
	if s := p.Subject; s != nil && s.HeapOps > 0 {
		return fmt.Sprintf("It allocates %s an op, %s of all.", units.Bytes(g.Weight/s.HeapOps), share)
	}
	perSecond := p.Heap.Rate(g.Weight)
	if rate := p.Rate(); rate > 0 && perSecond > 0 {
		return fmt.Sprintf("It allocates %s in %s a request: %s a second, %s of all.",
			units.Bytes(perSecond/rate), objects(units.Number(p.Heap.Rate(g.Objects)/rate)), units.Bytes(perSecond), share)
	}
	if perSecond > 0 {
		return fmt.Sprintf("It allocates %s a second in %s, %s of all.", units.Bytes(perSecond), objects(units.Number(p.Heap.Rate(g.Objects))), share)
	}
	return fmt.Sprintf("It allocated %s in %s, %s of all.", units.Bytes(g.Weight), objects(count(g.Objects)), share)
}

func objects(number string) string {
	if number == "1" {
		return "1 object"
	}
	return number + " objects"
}

// garbageCPU says what an account's garbage costs in CPU, where that is a measurable share.
func (p *Pass) garbageCPU(a *blame.Account) string {
	if p.CPU == nil || p.CPU.Count < policy.FewestSamples || p.cpuShare(a) < policy.MeasuredShare {
		return ""
	}
	total := float64(p.CPU.Total)
	return fmt.Sprintf("Making it takes %s of the CPU time, and collecting it %s.", units.Percent(a.Spot.Weight/total), units.Percent(a.Collecting/total))
}

// gcSentence says how hard the collector works.
func (p *Pass) gcSentence() string {
	gc := p.GC
	if gc == nil || gc.Count <= 1 {
		return ""
	}
	text := fmt.Sprintf("The collector ran %s times, every %s", units.Count(gc.Count), units.Duration(gc.Interval()))
	if rate := p.Rate(); rate > 0 && gc.InWindow {
		text += fmt.Sprintf(" or %s requests", units.Number(rate*gc.Interval().Seconds()))
	}
	return fmt.Sprintf("%s, marking %s for %s each time.", text, units.Bytes(gc.Live()), units.Duration(gc.Mark()))
}

// gcIdle says why the collector cannot be the cause, if it hardly ran.
func (p *Pass) gcIdle() string {
	switch {
	case p.GC == nil || p.GC.Count > 0 || p.GC.Unfinished > 0:
		return ""
	case p.Trace != nil && len(p.Trace.GC.Observed) > 0:
		return "no cycle ran but those that recording caused"
	}
	return "no cycle ran"
}

func with(traits known.Traits) func(stack.Stack) bool {
	return func(s stack.Stack) bool { return known.Of(s).Any(traits) }
}

// keepsMost reports whether most of what a function allocates is still in use.
func (p *Pass) keepsMost(g *blame.Allocator) bool {
	return !p.Benchmark() && policy.Most(p.Heap.Kept(g.Frame.Function), g.Weight)
}
