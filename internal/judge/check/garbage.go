package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// collectorWork is CPU time that all garbage shares, whoever happened to be made to do it.
const collectorWork = known.GCWorker | known.GCAssist | known.GCPhase | known.GCSweep | known.WriteBarrier

// A garbage is what one function allocates, and what that costs.
type garbage struct {
	stack.Spot // weighed in bytes
	owns       func(stack.Stack) bool
	objects    float64
	share      float64 // of all bytes
	// CPU nanoseconds: in allocating, and its share of the collector's.
	allocating, collecting float64
}

// weighGarbage measures the garbage of a spot, whose stacks are those that owns accepts.
func weighGarbage(ev *evidence.Evidence, spot stack.Spot, owns func(stack.Stack) bool) garbage {
	g := garbage{Spot: spot, owns: owns, objects: ev.Heap.Objects.Where(owns).Total(), share: ratio(spot.Weight, ev.Heap.Bytes.Total())}
	if ev.CPU != nil {
		g.allocating = ev.CPU.Samples.Where(g.allocates).Where(without(collectorWork)).Total()
		g.collecting = g.share * ev.CPU.Samples.Where(with(collectorWork)).Total()
	}
	return g
}

// garbageOf measures what one function allocates itself, or through the standard library.
func garbageOf(ev *evidence.Evidence, function string) garbage {
	owns := func(s stack.Stack) bool { return s.Culprit().Function == function }
	return weighGarbage(ev, ev.Heap.Bytes.Where(owns).SpotAt(function), owns)
}

// allocates reports whether a CPU sample is in making this garbage.
func (g garbage) allocates(s stack.Stack) bool {
	return g.owns(s) && known.Of(s).Any(known.Malloc|known.MapGrowth)
}

// topGarbage returns the function that allocates most. Where the bytes are
// scattered, it is the deepest function that holds most of them.
func topGarbage(ev *evidence.Evidence, bytes stack.Samples) (garbage, bool) {
	groups := bytes.ByCulprit()
	if len(groups) == 0 {
		return garbage{}, false
	}
	if groups[0].Weight < 0.4*bytes.Total() {
		if spot, _ := bytes.Hotspot(); spot.Weight >= 1.5*groups[0].Weight {
			return weighGarbage(ev, spot, func(s stack.Stack) bool { return s.Has(spot.Frame.Function) }), true
		}
	}
	g := garbageOf(ev, groups[0].Key)
	return g, g.Weight > 0
}

// amount says how much the function allocates, per request where that is known.
func (g garbage) amount(ev *evidence.Evidence) string {
	share := units.Percent(g.share)
	if s := ev.Subject; s != nil && s.HeapOps > 0 {
		return fmt.Sprintf("It allocates %s an op, %s of all.", units.Bytes(g.Weight/s.HeapOps), share)
	}
	perSecond := ev.Heap.Rate(g.Weight)
	if rate := ev.Rate(); rate > 0 && perSecond > 0 {
		return fmt.Sprintf("It allocates %s in %s a request: %s a second, %s of all.",
			units.Bytes(perSecond/rate), objects(units.Number(ev.Heap.Rate(g.objects)/rate)), units.Bytes(perSecond), share)
	}
	if perSecond > 0 {
		return fmt.Sprintf("It allocates %s a second in %s, %s of all.", units.Bytes(perSecond), objects(units.Number(ev.Heap.Rate(g.objects))), share)
	}
	return fmt.Sprintf("It allocated %s in %s, %s of all.", units.Bytes(g.Weight), objects(count(g.objects)), share)
}

func objects(number string) string {
	if number == "1" {
		return "1 object"
	}
	return number + " objects"
}

// cpuSentence says what the garbage costs in CPU.
func (g garbage) cpuSentence(ev *evidence.Evidence) string {
	if ev.CPU == nil || ev.CPU.Count < fewestSamples || g.allocating+g.collecting < float64(ev.CPU.Total)/100 {
		return ""
	}
	total := float64(ev.CPU.Total)
	return fmt.Sprintf("Allocating it takes %s of the CPU time, and collecting it %s.",
		units.Percent(g.allocating/total), units.Percent(g.collecting/total))
}

// gcSentence says how hard the collector works.
func gcSentence(ev *evidence.Evidence) string {
	gc := ev.GC
	if gc == nil || gc.Count < 2 {
		return ""
	}
	text := fmt.Sprintf("The collector ran %s times, every %s", units.Count(gc.Count), units.Duration(gc.Interval()))
	if rate := ev.Rate(); rate > 0 && gc.InWindow {
		text += fmt.Sprintf(" or %s requests", units.Number(rate*gc.Interval().Seconds()))
	}
	return fmt.Sprintf("%s, marking %s for %s each time.", text, units.Bytes(gc.Live()), units.Duration(gc.Mark()))
}

// gcIdle says why the collector cannot be the cause, if it hardly ran.
func gcIdle(ev *evidence.Evidence) string {
	if ev.GC != nil && ev.GC.Count == 0 && ev.GC.Unfinished == 0 {
		return "no cycle ran"
	}
	return ""
}
