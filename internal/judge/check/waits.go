package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A wait is the causes that share a culprit, and what they cost.
type wait struct {
	impact
	hurts bool
	// The causes' time in the requests that they hurt most.
	times map[*traced.Cause]float64
}

// mostWaits is how many culprits of one kind are measured in full.
const mostWaits = 4

// findWaits groups the selected causes by culprit, and measures the groups that
// take most of the typical or the slowest requests' time. The worst is first.
func findWaits(cohorts []*evidence.Cohort, selects selector, culprit func(*traced.Cause) string, hurts func(impact) bool) []wait {
	keys, shares := map[*traced.Cause]string{}, map[string]float64{}
	for _, cohort := range cohorts {
		for _, requests := range []traced.Requests{cohort.Typical, cohort.Slowest} {
			whole := float64(requests.MeanLatency()) * requests.Count()
			for cause, t := range timeByCause(requests, selects) {
				keys[cause] = culprit(cause)
				shares[keys[cause]] += ratio(t, whole)
			}
		}
	}
	var waits []wait
	for _, key := range heaviestFirst(shares)[:min(len(shares), mostWaits)] {
		member := memoise(func(c *traced.Cause) bool { return selects(c) && culprit(c) == key })
		w := wait{}
		w.impact, w.hurts = worstHit(cohorts, member, hurts)
		w.times = timeByCause(w.cohort.Slowest, member)
		if w.cost().Of == Latency || len(w.times) == 0 {
			w.times = timeByCause(w.cohort.All, member)
		}
		if len(w.times) > 0 {
			waits = append(waits, w)
		}
	}
	slices.SortStableFunc(waits, func(a, b wait) int { return cmp.Compare(b.cost().score(), a.cost().score()) })
	return waits
}

func memoise(selects selector) selector {
	answers := map[*traced.Cause]bool{}
	return func(c *traced.Cause) bool {
		answer, known := answers[c]
		if !known {
			answer = selects(c)
			answers[c] = answer
		}
		return answer
	}
}

func timeByCause(requests traced.Requests, selects selector) map[*traced.Cause]float64 {
	times := map[*traced.Cause]float64{}
	for i := range requests {
		for _, span := range requests[i].Spans {
			if span.Duration > 0 && selects(span.Cause) {
				times[span.Cause] += requests[i].Weight * float64(span.Duration)
			}
		}
	}
	return times
}

func heaviestFirst(weights map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
}

// causes returns the wait's causes, dearest first, in an order that does not change from run to run.
func (w wait) causes() []*traced.Cause {
	return slices.SortedFunc(maps.Keys(w.times), func(a, b *traced.Cause) int {
		return cmp.Or(cmp.Compare(w.times[b], w.times[a]), cmp.Compare(a.Serial, b.Serial))
	})
}

// heaviest returns the stack, of those that pick gives, on which most of the wait's time lies.
func (w wait) heaviest(pick func(*traced.Cause) stack.Stack) stack.Stack {
	var samples stack.Samples
	for _, c := range w.causes() {
		if s := pick(c); len(s) > 0 {
			samples = append(samples, stack.Sample{Stack: s, Weight: w.times[c]})
		}
	}
	return samples.Heaviest()
}

// share returns the part of the wait's time that is in the selected causes.
func (w wait) share(selects selector) float64 {
	part, whole := 0.0, 0.0
	for c, t := range w.times {
		whole += t
		if selects(c) {
			part += t
		}
	}
	return ratio(part, whole)
}

// doing returns what the blocker mostly did while others waited, or nil if that is unknown.
func (w wait) doing() *traced.Cause {
	var byActivity [traced.Activities]float64
	for c, t := range w.times {
		if c.Doing != nil {
			byActivity[c.Doing.Activity] += t
		}
	}
	most := traced.Activity(slices.Index(byActivity[:], slices.Max(byActivity[:])))
	var found *traced.Cause
	for _, c := range w.causes() {
		if c.Doing != nil && c.Doing.Activity == most && (found == nil || len(found.Place()) == 0) {
			found = c.Doing
		}
	}
	return found
}

func blocker(c *traced.Cause) stack.Stack { return c.By }

func byBlocker(c *traced.Cause) string {
	if len(c.By) == 0 {
		return byPlace(c)
	}
	return c.By.Culprit().Function
}

func byPlace(c *traced.Cause) string { return c.Place().Culprit().Function }

// mark notes on f whether the slow requests that the wait held up were, as a rule, also
// stopped with the world for as long. The burst after a pause makes queues everywhere.
func (w wait) mark(f *Finding) {
	paused := w.cohort.Slowest.Mean(func(r *traced.Request) time.Duration { return min(r.Time[traced.Pause], r.Lost(w.selects)) })
	if w.cost().Of == Tail && paused >= w.excess()/3 {
		f.marks |= afterPauses
	}
}

// isCollection reports whether time went to the garbage collector.
func isCollection(c *traced.Cause) bool {
	return c.Activity == traced.Assist || c.Activity == traced.Sweep || c.Blocker == traced.Collector
}

// activityOf counts a wait for a pipe as a system call, though the network poller ends it.
func activityOf(c *traced.Cause) traced.Activity {
	if c.Activity == traced.Network && c.Traits.Any(known.File) {
		return traced.Syscall
	}
	return c.Activity
}

// describe says what a blocker was doing, to follow "it".
func describe(doing *traced.Cause) string {
	var does string
	switch activityOf(doing) {
	case traced.Running:
		does = "computes"
	case traced.Processor:
		return "waits for a processor"
	case traced.Network:
		does = "waits for a reply over the network"
	case traced.Timer:
		does = "sleeps"
	case traced.Syscall:
		does = "is in a system call"
		if doing.Traits.Any(known.Sync) {
			does = "waits for the disk to sync"
		} else if doing.Traits.Any(known.File) {
			does = "reads or writes a file or a pipe"
		}
	case traced.Assist, traced.Sweep:
		does = "does the garbage collector's work"
	case traced.Pause:
		return "is stopped, with the whole process"
	default:
		does = "waits for another goroutine"
	}
	if call, ok := libraryCall(doing.Place()); ok && doing.Activity != traced.Timer {
		return does + ", in " + call.Short()
	}
	return does
}

// stillWaiting returns where requests had waited for at least least when the trace ended, and the longest such wait.
func stillWaiting(ev *evidence.Evidence, least time.Duration, selects selector) (places stack.Samples, longest time.Duration) {
	for _, r := range ev.Trace.Unfinished {
		// In a watch's capture, what began before the trace is a stream that never counted.
		if len(r.Spans) == 0 || ev.Skips(&r) || (r.Start == 0 && ev.Manifest.Incident.LatencyLimit() > 0) {
			continue
		}
		last := r.Spans[len(r.Spans)-1]
		if last.Start+last.Duration == ev.Trace.Duration && last.Duration >= least && selects(last.Cause) {
			places, longest = append(places, stack.Sample{Stack: last.Cause.At, Weight: r.Weight}), max(longest, last.Duration)
		}
	}
	return places, longest
}

func stillWaitingSentence(places stack.Samples, longest time.Duration) string {
	if places.Total() < 2 {
		return fmt.Sprintf("A request was still waiting for it when the trace ended, after at least %s.", units.Duration(longest))
	}
	return fmt.Sprintf("%s requests were still waiting for it when the trace ended, one for at least %s.", count(places.Total()), units.Duration(longest))
}

// ruleOutWaits says why none of the waits is a problem.
func ruleOutWaits(waits []wait, what string) string {
	if len(waits) == 0 || waits[0].tail < 50*time.Microsecond {
		return "slow requests did not wait for " + what
	}
	return waits[0].tooLittle()
}
