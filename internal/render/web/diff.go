package web

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/analysis/profileview/gather"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
)

func (e *Explorer) sharedProfiles() []string {
	return slices.DeleteFunc(e.profileNames(), func(name string) bool { return e.Before.profiles[profileKey{name: name}] == nil })
}

// profilesOf gives the profiles that show each activity, the best first. None shows a sleep.
var profilesOf = [critpath.Activities][]string{
	critpath.Running: {"cpu"}, critpath.Processor: {"cpu", "sched"}, critpath.Lock: {"sync", "mutex", "block"}, critpath.Channel: {"sync", "block"},
	critpath.Network: {"net"}, critpath.Syscall: {"syscall"}, critpath.Assist: {gather.Allocs}, critpath.Sweep: {gather.Allocs},
}

// mostChanged returns the one of the profiles that shows the largest change in a request's time, or else the first.
func (e *Explorer) mostChanged(profiles []string) (name string) {
	if len(profiles) > 0 {
		name = profiles[0]
	}
	if e.Evidence.Requests == nil || e.Before.Evidence.Requests == nil {
		return name
	}
	before, after := e.Before.Evidence.Requests.Served.All.Breakdown(), e.Evidence.Requests.Served.All.Breakdown()
	var largest time.Duration
	for activity, showing := range profilesOf {
		i := slices.IndexFunc(showing, func(name string) bool { return slices.Contains(profiles, name) })
		if change := (after[activity] - before[activity]).Abs(); i >= 0 && change > largest {
			name, largest = showing[i], change
		}
	}
	return name
}

// A difference is one differential flame graph.
type difference struct {
	Flame profileview.Flame `json:"flame"`
	Per   string            `json:"per,omitempty"` // what the before side was scaled to have as many of
	// FootprintBefore is what was left out of the before side, scaled as it is.
	FootprintBefore float64 `json:"footprintBefore,omitempty"`

	Benchmark string  `json:"benchmark,omitempty"`
	Ops       float64 `json:"ops,omitempty"` // the benchmark's iterations that both sides stand for

	change float64 // from 0 for none to 1 for all new or all gone
}

// diff answers with one difference, or with one for each benchmark.
func (e *Explorer) diff(q url.Values) ([]difference, error) {
	if e.Before == nil {
		return nil, errors.New("there is nothing to compare with: give --base")
	}
	if each, err := e.diffBenchmarks(q); len(each) > 0 || err != nil {
		return each, err
	}
	scale, per := 1.0, ""
	was, is := e.Before.work(q.Get("profile")), e.work(q.Get("profile"))
	for _, unit := range []string{"requests", "seconds"} {
		if was[unit] > 0 && is[unit] > 0 {
			scale, per = is[unit]/was[unit], unit
			break
		}
	}
	d, err := e.scaledDiff(q, scale)
	d.Per = per
	return []difference{d}, err
}

func (e *Explorer) scaledDiff(q url.Values, scale float64) (difference, error) {
	_, before, errBefore := e.Before.choose(q)
	_, after, errAfter := e.choose(q)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return difference{}, err
	}
	d, err := profileview.Compare(before, after, scale)
	return difference{
		Flame: d.Flame, FootprintBefore: float64(before.Footprint) * scale,
		change: math.Abs(float64(d.After-d.Before)) / float64(max(d.After, d.Before, 1)),
	}, err
}

// diffBenchmarks compares each benchmark by itself, the most changed first. All
// are profiled for as long whatever their speed, so only a cost per iteration shows a change.
func (e *Explorer) diffBenchmarks(q url.Values) (each []difference, _ error) {
	ops := func(s *evidence.Subject) float64 {
		return map[string]float64{"cpu": s.CPUOps, gather.Allocs: s.HeapOps}[q.Get("profile")]
	}
	all := e.Evidence.EachBenchmark
	severalPackages := slices.ContainsFunc(all, func(b *evidence.Evidence) bool { return b.Subject.Package != all[0].Subject.Package })
	for _, after := range all {
		subject := after.Subject
		i := slices.IndexFunc(e.Before.Evidence.EachBenchmark, func(b *evidence.Evidence) bool {
			return b.Subject.Package == subject.Package && b.Subject.Name == subject.Name
		})
		if i < 0 {
			continue
		}
		was, is := ops(e.Before.Evidence.EachBenchmark[i].Subject), ops(subject)
		if was == 0 && is == 0 {
			continue
		}
		// A side without samples does not say how many iterations it had.
		was, is = cmp.Or(was, is), cmp.Or(is, was)
		one := maps.Clone(q)
		one["label"] = []string{labelFilter(benchmark.PackageLabel, subject.Package), labelFilter(benchmark.NameLabel, subject.Name)}
		d, err := e.scaledDiff(one, is/was)
		if err != nil {
			return nil, err
		}
		if d.Benchmark, d.Ops = strings.TrimPrefix(subject.Name, "Benchmark"), is; severalPackages {
			d.Benchmark = subject.Package + " " + d.Benchmark
		}
		each = append(each, d)
	}
	slices.SortStableFunc(each, func(a, b difference) int { return cmp.Compare(b.change, a.change) })
	return each, nil
}

// work returns how much the named profile covers, in each unit that is known. A snapshot covers none.
func (r *Run) work(profile string) map[string]float64 {
	ev := r.Evidence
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
