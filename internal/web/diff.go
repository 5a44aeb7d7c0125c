package web

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/profileview"
	"github.com/lagwhy/lagwhy/internal/profileview/gather"
)

func (e *Explorer) sharedProfiles() []string {
	return slices.DeleteFunc(e.profileNames(), func(name string) bool { return e.Before.profiles[name] == nil })
}

type diffAnswer struct {
	Flame profileview.Flame `json:"flame"`
	Per   string            `json:"per,omitempty"` // what the before side was scaled to have as many of
	// FootprintBefore is what was left out of the before side, scaled as it is.
	FootprintBefore float64 `json:"footprintBefore,omitempty"`
}

func (e *Explorer) diff(q url.Values) (any, error) {
	if e.Before == nil {
		return nil, errors.New("there is nothing to compare with: give --base")
	}
	_, before, errBefore := e.Before.choose(q)
	_, after, errAfter := e.choose(q)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	scale, per := 1.0, ""
	was, is := e.Before.work(q.Get("profile")), e.work(q.Get("profile"))
	for _, unit := range []string{"iterations", "requests", "seconds"} {
		if was[unit] > 0 && is[unit] > 0 {
			scale, per = is[unit]/was[unit], unit
			break
		}
	}
	d, err := profileview.Compare(before, after, scale)
	return diffAnswer{d.Flame, per, float64(before.Footprint) * scale}, err
}

// work returns how much the named profile covers, in each unit that is known. A snapshot covers none.
func (r *Run) work(profile string) map[string]float64 {
	ev := r.Evidence
	if len(ev.EachBenchmark) == 1 {
		only := ev.EachBenchmark[0].Subject
		return map[string]float64{"iterations": map[string]float64{"cpu": only.CPUOps, gather.Allocs: only.HeapOps}[profile]}
	}
	var span time.Duration
	switch {
	case profile == "cpu" && ev.CPU != nil:
		span = ev.CPU.Span
	case profile == gather.Allocs && ev.Heap != nil:
		span = ev.Heap.Span
	case profile == "block" && ev.Block != nil:
		span = ev.Block.Span
	case profile == "mutex" && ev.Mutex != nil:
		span = ev.Mutex.Span
	case isDerived(profile):
		span = ev.Trace.Duration
	}
	return map[string]float64{"seconds": span.Seconds(), "requests": span.Seconds() * ev.Rate()}
}
