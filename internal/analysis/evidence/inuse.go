package evidence

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// Closing returns which of the Moments is the heap as the window closed.
func (h *Heap) Closing() int {
	// The snapshots that showed nothing new have no moment, so one from the window's start can stand for its end.
	if after := slices.IndexFunc(h.Moments, func(m Moment) bool { return m.Phase == capture.After }); after > 0 {
		return after - 1
	}
	return len(h.Moments) - 1
}

// Sampled returns the bytes in use that the profile accounts for as the window closed.
func (h *Heap) Sampled() float64 { return max(h.Moments[h.Closing()].InUse, 0) }

// HeapInUse returns the live heap as the window closed, given a Heap. The profile's is the
// later figure. But it samples, so of a small heap the runtime's own count is the better one.
func (ev *Evidence) HeapInUse() float64 {
	const enoughSamples = 64 // to be within about an eighth
	sampled := ev.Heap.Sampled()
	// Loose files may be of different times, and a benchmark's collections of another benchmark.
	if sampled >= enoughSamples*ev.Heap.Period || ev.Manifest.Start.IsZero() || ev.Benchmark() {
		return sampled
	}
	return cmp.Or(ev.countedHeap(), sampled)
}

// countedHeap returns what the last collection left alive, or 0 if that is unknown.
func (ev *Evidence) countedHeap() float64 {
	if gc := ev.GC; gc != nil && len(gc.Cycles) > 0 {
		return float64(gc.Cycles[len(gc.Cycles)-1].Live)
	} else if gc != nil && len(gc.Observed) > 0 {
		return float64(gc.Observed[len(gc.Observed)-1].Live)
	}
	live, _ := ev.LastMetric("/gc/heap/live:bytes")
	return live
}
