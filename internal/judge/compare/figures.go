package compare

import "math"

// A Figure is one measurement of a service's run. Times are in milliseconds, unless its name says otherwise.
type Figure uint8

// The figures: of the load's clients and the trace's requests, of what they cost, and of the collector.
const (
	LoadRequests Figure = iota
	LoadErrors
	LoadRate
	LoadP50
	LoadP95
	LoadP99
	LoadMax
	TracedRequests
	TracedRate
	TracedP50
	TracedP99
	TracedMax

	WindowSeconds
	CPUSeconds
	CPUPerRequest
	BytesPerRequest
	ObjectsPerRequest
	AllocatedBytes
	AllocationRate // bytes a second
	HeapInUse
	Goroutines

	GCSeconds // the time that the collector's figures cover
	GCCycles
	GCShare // of the CPU
	GCInterval
	RequestsPerCycle
	GCMark
	LongestPause
	LiveHeap
)

// A reading takes a value from a run.
type reading func(Run) float64

// absent is the reading of what a run did not measure, and of all that is computed from that.
var absent = math.NaN()

func (f Figure) of(r Run) float64 {
	if value, measured := r.Figures[f]; measured {
		return value
	}
	return absent
}

// ifAny is for a figure that reads as zero where the evidence does not give it.
func (f Figure) ifAny(r Run) float64 {
	if r.Figures[f] == 0 {
		return absent
	}
	return r.Figures[f]
}
