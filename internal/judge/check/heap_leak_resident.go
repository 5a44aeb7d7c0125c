package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/trend"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/host"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// growthOutsideHeap finds resident memory that grows beyond all that the runtime holds.
func (p *Pass) growthOutsideHeap() Finding {
	held, exact := p.runtimeMemory()
	if held == nil {
		return Finding{}
	}
	var outside host.Series
	for _, point := range p.Host.Anonymous {
		outside = append(outside, host.Point{Time: point.Time, Value: point.Value - held(point.Time)})
	}
	// The runtime counts pages that it has yet to touch, so touching them looks like growth, but only up to zero.
	t := evidence.Trend(outside)
	growth := min(t.Gain, outside.Last(), p.Host.Anonymous.Gain())
	if t.Shape != trend.Steady || growth < policy.SmallestResidentLeak {
		return Finding{}
	}
	resident := p.Host.Resident
	f := Finding{
		Summary: "Resident memory keeps growing outside the Go heap",
		Fix:     "No heap profile shows this memory. Look for C.malloc or C.CString without C.free, a C library's handles that are not closed, and mmap without munmap.",
	}
	f.shows(fmt.Sprintf("Resident memory went %s in %s, and the runtime does not account for %s of that gain.",
		series(resident, func(point host.Point) string { return units.Bytes(point.Value) }), units.Duration(resident.Span()), units.Bytes(growth)))
	if r := p.Resident(); r != nil {
		f.shows(fmt.Sprintf("The runtime holds %s: %s live, %s of garbage, %s free and %s of stacks.",
			units.Bytes(r.Runtime), units.Bytes(r.Live), units.Bytes(r.Garbage), units.Bytes(r.Free), units.Bytes(r.Stacks)))
	} else {
		f.shows("What the runtime holds is an estimate from the heap profile and GOGC. lagwhy run and the agent measure it.")
	}
	if p.growing(&f, policy.Growing{Trend: t, Share: policy.Ratio(growth, resident.Last()), Span: resident.Span()}); !exact {
		f.Grade = f.AtMost(policy.Watch)
	}
	return f
}

// runtimeMemory returns what the runtime held at a time, or nil if that is unknown. Without its metrics, it is a generous estimate.
func (p *Pass) runtimeMemory() (held func(time.Time) float64, exact bool) {
	if p.Metrics != nil {
		total, released := p.Metrics.Series["/memory/classes/total:bytes"], p.Metrics.Series["/memory/classes/heap/released:bytes"]
		if len(total) > 1 && len(total) == len(released) {
			return func(t time.Time) float64 {
				i, _ := slices.BinarySearchFunc(total, t, func(point metrics.Point, t time.Time) int { return point.Time.Compare(t) })
				i = min(i, len(total)-1)
				return total[i].Value - released[i].Value
			}, true
		}
	}
	gogc := p.Manifest.Process.GOGC
	if !needHeapSeries.Met(p.Evidence) || gogc < 0 {
		return nil, false
	}
	live, goroutines := 0.0, 0
	for _, m := range p.Heap.Moments {
		live = max(live, m.InUse)
	}
	if p.Goroutines != nil {
		goroutines = slices.Max(p.Goroutines.Totals)
	}
	return func(time.Time) float64 { return policy.RuntimeEstimate(live, gogc, goroutines) }, false
}

func (p *Pass) atMemoryLimit() Finding {
	h, limit := p.Host, p.Host.Limit
	if limit == nil {
		return Finding{}
	}
	f := Finding{
		Summary: "The cgroup is at its memory limit", Grade: policy.MemoryLimit(h),
		Fix: "Raise the limit, or set GOMEMLIMIT about a tenth below it so that Go collects before the kernel reclaims or kills.",
	}
	f.shows(fmt.Sprintf("The cgroup used up to %s of its %s, and this process %s. It hit the limit %s, with %s.",
		units.Bytes(limit.Used.Peak()), units.Bytes(limit.Bytes), units.Bytes(h.Resident.Peak()),
		units.Plural(int64(limit.Hits.Gain()), "time"), units.Plural(int64(limit.Kills.Gain()), "kill")))
	return f
}
