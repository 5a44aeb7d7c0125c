package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/retention"
	"github.com/lagwhy/lagwhy/internal/analysis/trend"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// Heap is what the heap profiles say.
type Heap struct {
	// Bytes and Objects were allocated in Span, or since the process started if that is 0.
	Bytes, Objects stack.Samples
	Span           time.Duration
	Period         float64 // the bytes allocated for each sample
	// Stale says that no collection ran between the snapshots. A heap profile
	// is as of the last one, so Bytes and Objects are then empty.
	Stale bool
	// Change says that the profile is one heap less another, so that what is "in use" is what was gained.
	Change bool
	// OfAllocations says that it came from the allocs endpoint, and so was taken for what was allocated.
	OfAllocations bool

	InUse, InUseObjects stack.Samples // at the last snapshot
	Moments             []Moment      // the distinct snapshots, oldest first
	Sites               []HeapSite    // those with most in use first
}

// runtimePeriod is the default of runtime.MemProfileRate.
const runtimePeriod = 512 << 10

// A Moment is the heap as one collection left it.
type Moment struct {
	InUse float64
	Phase capture.Phase // of the first snapshot that showed it
	// Progress runs from 0 to 1 with the bytes allocated. It places a snapshot
	// better than the time of asking, which may be long after the collection,
	// but is never later than that.
	Progress float64
}

// A HeapSite is one line that allocates.
type HeapSite struct {
	Frame stack.Frame
	Stack stack.Stack // the one with most in use
	InUse []float64   // at each of the heap's Moments
}

// Growth returns the bytes in use that the site gained.
func (s *HeapSite) Growth() float64 { return s.InUse[len(s.InUse)-1] - s.InUse[0] }

// Trend returns how the bytes in use at a site of this heap moved.
func (h *Heap) Trend(site *HeapSite) trend.Trend {
	points := make([]trend.Point, len(h.Moments))
	for i, m := range h.Moments {
		points[i] = trend.Point{At: m.Progress, Value: site.InUse[i]}
	}
	return trend.Of(points)
}

// Kept returns how much of what a function added to Bytes is still in use.
func (h *Heap) Kept(function string) (bytes float64) {
	for _, site := range h.Sites {
		switch {
		case site.Frame.Function != function:
		case len(h.Moments) == 1:
			bytes += site.InUse[0]
		default:
			bytes += site.Growth()
		}
	}
	return bytes
}

// Holders are those of the last inspection, beside the first.
type Holders struct {
	*retention.Heap
	Span time.Duration // between the two; 0 for one
}

func (g *gathering) joinHolders() {
	switch all := g.Inspections; len(all) {
	case 0:
	case 1:
		g.Holders = &Holders{Heap: retention.Of(all[0].Inspection, nil)}
	default:
		first, last := all[0], all[len(all)-1]
		g.Holders = &Holders{retention.Of(last.Inspection, first.Inspection), last.Taken.Sub(first.Taken)}
	}
}

// Age returns how long the process had run by the end of the evidence, or 0 if that is unknown.
func (ev *Evidence) Age() time.Duration {
	started, end := ev.Manifest.Process.Started, ev.Manifest.End
	if n := len(ev.Inspections); n > 0 {
		end = ev.Inspections[n-1].Taken
	}
	if started.IsZero() || end.Before(started) {
		return 0
	}
	return end.Sub(started)
}

// Rate returns how much of samples, which are of this heap, was allocated in a second; 0 if unknown.
func (h *Heap) Rate(amount float64) float64 {
	if h.Span == 0 {
		return 0
	}
	return amount / h.Span.Seconds()
}

func (g *gathering) joinHeap() {
	snapshots := g.profiles[capture.Heap]
	if len(snapshots) == 0 {
		return
	}
	heap := &Heap{}
	heap.Bytes, heap.Span = g.accumulated(snapshots, "alloc_space")
	heap.Objects, _ = g.accumulated(snapshots, "alloc_objects")
	last := snapshots[len(snapshots)-1]
	heap.Period = float64(cmp.Or(last.Period, runtimePeriod))
	heap.InUse = gained(nil, column(last.Profile, "inuse_space"))
	heap.InUseObjects = gained(nil, column(last.Profile, "inuse_objects"))
	if g.Benchmark() || last.Duration > 0 {
		snapshots = snapshots[len(snapshots)-1:]
	}
	heap.Change, heap.OfAllocations = last.Duration > 0 || last.Form == profile.Difference, last.Default == last.Column("alloc_space")
	heap.trackSites(snapshots)
	heap.Stale = len(snapshots) > 1 && len(heap.Bytes) == 0 && !last.part.ForcedGC
	g.Heap = heap
}

func (h *Heap) trackSites(snapshots []snapshot) {
	var allocated []float64
	var taken []time.Time
	var phases []capture.Phase
	var inUse []stack.Samples
	for _, s := range snapshots {
		total := column(s.Profile, "alloc_space").Total()
		if n := len(allocated); n > 0 && total < allocated[n-1] {
			allocated, inUse, taken, phases = nil, nil, nil, nil // the process started again
		} else if n > 0 && total == allocated[n-1] && !s.part.ForcedGC {
			continue
		}
		allocated, inUse = append(allocated, total), append(inUse, column(s.Profile, "inuse_space"))
		taken, phases = append(taken, s.part.Taken), append(phases, s.part.Phase)
	}
	index := map[stack.Frame]int{}
	for i, samples := range inUse {
		moment := Moment{InUse: samples.Total(), Phase: phases[i], Progress: 1}
		if whole := allocated[len(allocated)-1] - allocated[0]; whole > 0 {
			moment.Progress = (allocated[i] - allocated[0]) / whole
		}
		if whole := taken[len(taken)-1].Sub(taken[0]); whole > 0 && !taken[0].IsZero() {
			moment.Progress = min(moment.Progress, taken[i].Sub(taken[0]).Seconds()/whole.Seconds())
		}
		h.Moments = append(h.Moments, moment)
		for _, group := range stack.GroupBy(samples, func(s stack.Stack) (stack.Frame, bool) { return s.Culprit(), len(s) > 0 }) {
			n, seen := index[group.Key]
			if !seen {
				n = len(h.Sites)
				index[group.Key] = n
				h.Sites = append(h.Sites, HeapSite{Frame: group.Key, InUse: make([]float64, len(inUse))})
			}
			h.Sites[n].Stack, h.Sites[n].InUse[i] = group.Samples.Heaviest(), group.Weight
		}
	}
	slices.SortStableFunc(h.Sites, func(a, b HeapSite) int {
		return cmp.Compare(b.InUse[len(b.InUse)-1], a.InUse[len(a.InUse)-1])
	})
}

// Resident is how the runtime's metrics account for the memory that it holds.
type Resident struct {
	Runtime, Live, Garbage, Free, Stacks float64
}

// Resident returns the runtime's memory at the last reading, or nil without metrics.
func (ev *Evidence) Resident() *Resident {
	total, ok := ev.LastMetric("/memory/classes/total:bytes")
	if !ok {
		return nil
	}
	last := func(name string) float64 {
		value, _ := ev.LastMetric(name)
		return value
	}
	live := last("/gc/heap/live:bytes")
	return &Resident{
		Runtime: total - last("/memory/classes/heap/released:bytes"),
		Live:    live,
		Garbage: max(last("/memory/classes/heap/objects:bytes")-live, 0),
		Free:    last("/memory/classes/heap/free:bytes") + last("/memory/classes/heap/unused:bytes"),
		Stacks:  last("/memory/classes/heap/stacks:bytes"),
	}
}

// LastMetric returns the last reading of one of runtime/metrics.
func (ev *Evidence) LastMetric(name string) (float64, bool) {
	if ev.Metrics == nil || len(ev.Metrics.Series[name]) == 0 {
		return 0, false
	}
	series := ev.Metrics.Series[name]
	return series[len(series)-1].Value, true
}
