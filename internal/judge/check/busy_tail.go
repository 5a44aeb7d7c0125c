package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A busyTail is a handler whose slowest requests are slow because they compute.
type busyTail struct {
	typical, tail time.Duration // running
	share         float64       // of the slowest requests' latency
	count         float64
	samples       stack.Samples // taken in those requests
	period        time.Duration // for which each stands
}

// longestTimeSlice is 10 ms, and as much again until the runtime's monitor next looks.
const longestTimeSlice = 20 * time.Millisecond

func findBusyTail(ev *evidence.Evidence) (busyTail, bool) {
	const floor = 20 * time.Millisecond
	if !ev.Serves() {
		return busyTail{}, false
	}
	running := func(r *traced.Request) time.Duration { return r.Time[traced.Running] }
	for _, cohort := range handlers(ev) {
		b := busyTail{typical: cohort.Typical.Mean(running), tail: cohort.Slowest.Mean(running), count: cohort.Slowest.Count()}
		b.share = ratio(b.tail-b.typical, cohort.Slowest.MeanLatency())
		if b.tail-b.typical < floor || b.tail < 5*b.typical || b.share < 0.5 {
			continue
		}
		if b.period = evidence.SamplePeriod; len(ev.Trace.Samples) == 0 {
			b.period = longestTimeSlice
		}
		for _, r := range cohort.Slowest {
			for _, span := range r.Spans {
				if span.Duration == 0 && span.Cause.Activity == traced.Running {
					b.samples = append(b.samples, stack.Sample{Stack: span.Cause.At, Weight: r.Weight * float64(span.Count)})
				}
			}
		}
		return b, true
	}
	return busyTail{}, false
}

// explained returns the share of the extra running time that some of the samples account for. A request
// also seems to run while the host has taken its thread away, so the clock alone proves nothing.
func (b busyTail) explained(samples stack.Samples) float64 {
	if samples.Total() < 8 {
		return 0
	}
	return ratio(samples.Total()/b.count*float64(b.period), float64(b.tail-b.typical))
}

func (b busyTail) sentence() string {
	if b.count == 1 {
		return fmt.Sprintf("One request ran for %s, and the typical one runs for %s.", units.Duration(b.tail), units.Duration(b.typical))
	}
	return fmt.Sprintf("The slowest requests run for %s, and the typical one for %s.", units.Duration(b.tail), units.Duration(b.typical))
}

// judgeTail makes a note a problem if the waste that it names is much of what the slowest requests compute.
func judgeTail(ev *evidence.Evidence, f *Finding, isWaste func(stack.Stack) bool) {
	if f.Problem {
		return
	}
	if tail, ok := findBusyTail(ev); ok && tail.explained(tail.samples.Where(isWaste)) >= 0.3 {
		f.Problem, f.Cost = true, Cost{Tail, tail.share}
		f.marks |= inBursts
		f.shows(tail.sentence())
	}
}
