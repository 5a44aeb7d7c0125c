package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/host"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
)

const smallestResidentLeak = 16 << 20

// withResidentMemory adds to a check of the heap what the kernel knows of the process's memory.
func withResidentMemory(ofHeap func(*evidence.Evidence) ([]Finding, string)) func(*evidence.Evidence) ([]Finding, string) {
	return func(ev *evidence.Evidence) (findings []Finding, ruledOut string) {
		if needHeapSeries.Met(ev) || needGCTrend.Met(ev) {
			findings, ruledOut = ofHeap(ev)
		}
		if ev.Host == nil || ev.Benchmark() {
			return findings, ruledOut
		}
		if f, ok := growthOutsideHeap(ev); ok {
			findings = append(findings, f)
		}
		limit := ev.Host.Limit
		if limit == nil {
			return findings, ruledOut
		}
		for i := range findings {
			if findings[i].Problem && steadyGrowth(limit.Used) > 0 {
				findings[i].shows(fmt.Sprintf("At this rate the cgroup would reach its limit of %s in about %s.", units.Bytes(limit.Bytes), units.Duration(timeToReach(limit.Bytes, limit.Used))))
			}
		}
		if f, ok := atMemoryLimit(ev); ok {
			if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Problem }); i >= 0 {
				findings[i].shows(f.Evidence...)
			} else {
				findings = append(findings, f)
			}
		}
		return findings, ruledOut
	}
}

// growthOutsideHeap finds resident memory that grows beyond all that the runtime holds.
func growthOutsideHeap(ev *evidence.Evidence) (Finding, bool) {
	held, exact := runtimeMemory(ev)
	if held == nil {
		return Finding{}, false
	}
	var outside host.Series
	for _, p := range ev.Host.Anonymous {
		outside = append(outside, host.Point{Time: p.Time, Value: p.Value - held(p.Time)})
	}
	// The runtime counts pages that it has yet to touch, so touching them looks like growth, but only up to zero.
	growth := min(steadyGrowth(outside), outside.Last(), ev.Host.Anonymous.Gain())
	if growth < smallestResidentLeak {
		return Finding{}, false
	}
	resident := ev.Host.Resident
	f := Finding{
		Summary: "Resident memory keeps growing outside the Go heap", Cost: Cost{Growth, 0.5 + ratio(growth, resident.Last())/2},
		Problem: exact && (ev.Serves() || ev.Manifest.Command != "run"),
		Fix:     "No heap profile shows this memory. Look for C.malloc or C.CString without C.free, a C library's handles that are not closed, and mmap without munmap.",
	}
	f.shows(fmt.Sprintf("Resident memory went %s in %s, and the runtime does not account for %s of that gain.",
		series(resident, func(p host.Point) string { return units.Bytes(p.Value) }), units.Duration(resident.Span()), units.Bytes(growth)))
	if r := ev.Resident(); r != nil {
		f.shows(fmt.Sprintf("The runtime holds %s: %s live, %s of garbage, %s free and %s of stacks.",
			units.Bytes(r.Runtime), units.Bytes(r.Live), units.Bytes(r.Garbage), units.Bytes(r.Free), units.Bytes(r.Stacks)))
	} else {
		f.shows("What the runtime holds is an estimate from the heap profile and GOGC. lagwhy run and the agent measure it.")
	}
	return f, true
}

// runtimeMemory returns what the runtime held at a time, or nil if that is unknown. Without its metrics, it is a generous estimate.
func runtimeMemory(ev *evidence.Evidence) (held func(time.Time) float64, exact bool) {
	if ev.Metrics != nil {
		total, released := ev.Metrics.Series["/memory/classes/total:bytes"], ev.Metrics.Series["/memory/classes/heap/released:bytes"]
		if len(total) > 1 && len(total) == len(released) {
			return func(t time.Time) float64 {
				i, _ := slices.BinarySearchFunc(total, t, func(p metrics.Point, t time.Time) int { return p.Time.Compare(t) })
				i = min(i, len(total)-1)
				return total[i].Value - released[i].Value
			}, true
		}
	}
	gogc := ev.Manifest.Process.GOGC
	if !needHeapSeries.Met(ev) || gogc < 0 {
		return nil, false
	}
	const baseline, perGoroutine, slack = 16 << 20, 16 << 10, 1.25
	var most float64
	for _, m := range ev.Heap.Moments {
		most = max(most, m.InUse)
	}
	most = baseline + slack*most*(1+float64(max(gogc, 100))/100)
	if ev.Goroutines != nil {
		most += perGoroutine * float64(slices.Max(ev.Goroutines.Totals))
	}
	return func(time.Time) float64 { return most }, false
}

func atMemoryLimit(ev *evidence.Evidence) (Finding, bool) {
	h, limit := ev.Host, ev.Host.Limit
	used, kills := limit.Used.Peak()/limit.Bytes, limit.Kills.Gain()
	if used < 0.9 && kills == 0 {
		return Finding{}, false
	}
	// The cgroup may be a whole session's, filled by other processes.
	own := h.Resident.Peak() >= limit.Bytes/2
	f := Finding{
		Summary: "The cgroup is at its memory limit", Cost: Cost{Limit, used / 4},
		Problem: own && (kills > 0 || (limit.Hits.Gain() > 0 && h.MemoryPressure.Rate() >= 0.1)),
		Fix:     "Raise the limit, or set GOMEMLIMIT about a tenth below it so that Go collects before the kernel reclaims or kills.",
	}
	if f.Problem {
		f.Cost.Share = used
	}
	f.shows(fmt.Sprintf("The cgroup used up to %s of its %s, and this process %s. It hit the limit %s, with %s.",
		units.Bytes(limit.Used.Peak()), units.Bytes(limit.Bytes), units.Bytes(h.Resident.Peak()),
		units.Plural(int64(limit.Hits.Gain()), "time"), units.Plural(int64(kills), "kill")))
	return f, true
}
