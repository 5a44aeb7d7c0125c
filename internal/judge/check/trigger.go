package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// An explainer names the code behind a figure that passed a trigger's limit.
type explainer func(p *Pass, t capture.Trigger, ranked []Finding) (Finding, bool)

// explainers are by figure, and are tried in order. Requests need none: their limit sets the tail that every check judges.
var explainers = map[string][]explainer{
	capture.OnPause:      {longestPause},
	capture.OnGoroutines: {crowdedPlace},
	capture.OnThreads:    {threadHolders},
	capture.OnHeap:       {lastResort(largestSite), lastResort(firstNoteOf(allocation, repeatedSetup))},
	capture.OnAllocation: {lastResort(firstNoteOf(allocation, repeatedSetup))},
	capture.OnCPU:        {lastResort(firstNoteOf(cpuHotspot))},
	capture.OnScheduler:  {lastResort(firstNoteOf(cpuHotspot))},
}

// answerTrigger puts first the code behind a watch's trigger, which may be within the checks' own
// limits. The user has said that the figure is too high, so what is left to find is who raised it.
func answerTrigger(p *Pass, ranked []Finding) []Finding {
	for _, t := range p.Manifest.Incident.Triggers {
		for _, explain := range explainers[t.Figure] {
			f, ok := explain(p, t, ranked)
			if !ok || t.Limit <= 0 || slices.ContainsFunc(ranked, func(other Finding) bool { return other.IsProblem() && other.Culprit.Function == f.Culprit.Function }) {
				continue
			}
			f.Level = policy.Decisive
			f.shows("That is the likeliest reason why " + t.Text + " fired.")
			return append([]Finding{f}, slices.DeleteFunc(ranked, func(other Finding) bool {
				return other.Check == f.Check && other.Culprit.Function == f.Culprit.Function
			})...)
		}
	}
	return ranked
}

// lastResort is for a figure that almost any problem would raise.
func lastResort(explain explainer) explainer {
	return func(p *Pass, t capture.Trigger, ranked []Finding) (Finding, bool) {
		if anyProblem(ranked) {
			return Finding{}, false
		}
		return explain(p, t, ranked)
	}
}

func anyProblem(ranked []Finding) bool { return len(ranked) > 0 && ranked[0].IsProblem() }

func firstNoteOf(checks ...*Check) explainer {
	return func(_ *Pass, _ capture.Trigger, notes []Finding) (Finding, bool) {
		for _, f := range notes {
			if f.Culprit.Function != "" && slices.ContainsFunc(checks, func(c *Check) bool { return c.Name == f.Check }) {
				if f.Check == cpuHotspot.Name {
					f.Fix = hotspotFix // in place of "nothing for now"
				}
				return f, true
			}
		}
		return Finding{}, false
	}
}

func longestPause(p *Pass, t capture.Trigger, ranked []Finding) (Finding, bool) {
	if p.Trace == nil {
		return Finding{}, false
	}
	var f Finding
	// The agent's figure is the low edge of a bucket, so the trace's is never less.
	if pauses := mergePauses(p.Trace.Pauses); slices.ContainsFunc(pauses, func(group traced.PauseGroup) bool { return group.Max >= t.Duration() }) {
		f = p.pauses(slices.MaxFunc(pauses, func(a, b traced.PauseGroup) int { return cmp.Compare(a.Max, b.Max) }))
	} else if p.Trace.GC.PauseMax >= t.Duration() && !anyProblem(ranked) {
		f = p.collectorPauses()
		f.Summary = "The collector stopped the world for " + units.Duration(p.Trace.GC.PauseMax)
	}
	f.Check = stopTheWorld.Name
	return f, f.Summary != ""
}

// largestPart returns the item that gained most, if that is a good part of limit, or failing that the one that is largest.
func largestPart[T any](items []T, limit float64, amounts func(T) []float64) (found T, ok bool) {
	peak := func(item T) float64 { return slices.Max(amounts(item)) }
	for _, by := range []func(T) float64{func(item T) float64 { return peak(item) - amounts(item)[0] }, peak} {
		if len(items) > 0 {
			if found = slices.MaxFunc(items, func(a, b T) int { return cmp.Compare(by(a), by(b)) }); by(found) >= policy.TriggerShare*limit {
				return found, true
			}
		}
	}
	return found, false
}

// crowd returns the place, of those with any of the traits or of all, that has most to do with a limit on a count.
func crowd(p *Pass, limit float64, with known.Traits, ranked []Finding) (Finding, bool) {
	if p.Goroutines == nil {
		return Finding{}, false
	}
	places := slices.DeleteFunc(slices.Clone(p.Goroutines.Places), func(place *evidence.Place) bool {
		return place.Traits.Any(known.Footprint) || (with != 0 && !place.Traits.Any(with))
	})
	place, ok := largestPart(places, limit, func(place *evidence.Place) (counts []float64) {
		for _, n := range place.Counts {
			counts = append(counts, float64(n))
		}
		return counts
	})
	// Requests and their connections pile up behind any problem, and so do goroutines that wait for a lock.
	if !ok || ((place.InRequest || place.Plumbing || place.Traits.Any(known.Mutex)) && anyProblem(ranked)) {
		return Finding{}, false
	}
	most := slices.Max(place.Counts)
	f := Finding{Check: overload.Name, Grade: policy.OverLimit(float64(most), limit)}
	f.blames("backed up in", place.Stack, place.Creator)
	f.relates("started by", place.Creator)
	f.Summary = fmt.Sprintf("%s were in %s at once", units.Plural(most, "goroutine"), f.Culprit.Short())
	f.shows(fmt.Sprintf("Their number went %s.", series(place.Counts, units.Count)))
	return f, true
}

func crowdedPlace(p *Pass, t capture.Trigger, ranked []Finding) (Finding, bool) {
	f, ok := crowd(p, t.Limit, 0, ranked)
	f.Fix = "Bound how many are started, with a fixed set of workers or a semaphore."
	return f, ok
}

func threadHolders(p *Pass, t capture.Trigger, ranked []Finding) (Finding, bool) {
	f, ok := crowd(p, t.Limit, known.Syscall|known.Cgo, ranked)
	f.shows("Each goroutine in a system call or in C holds a thread, and Go keeps the threads that it makes.")
	f.Fix = "Bound the goroutines that make this call, with a semaphore. Go ends the process at 10,000 threads."
	return f, ok
}

func largestSite(p *Pass, t capture.Trigger, _ []Finding) (Finding, bool) {
	if p.Heap == nil {
		return Finding{}, false
	}
	site, ok := largestPart(p.Heap.Sites, t.Limit, func(s evidence.HeapSite) []float64 { return s.InUse })
	if !ok {
		return Finding{}, false
	}
	most := slices.Max(site.InUse)
	f := Finding{Check: heapLeak.Name, Grade: policy.OverLimit(most, t.Limit)}
	f.blamesSpot("allocated by", stack.Spot{Frame: site.Frame, Stack: site.Stack})
	f.Summary = fmt.Sprintf("%s of the live heap is from %s", units.Bytes(most), site.Frame.Short())
	f.shows(fmt.Sprintf("It went %s. With GOGC=100 the heap reaches twice what is live before a collection.", series(site.InUse, units.Bytes)))
	f.Fix = "Keep less of it at once, or bound it. If it is all needed, GOMEMLIMIT bounds the garbage on top of it."
	return f, true
}
