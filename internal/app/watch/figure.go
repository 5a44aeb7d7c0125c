package watch

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A Figure is one quantity that is followed over time. Its name is the one in triggers and in JSON.
type Figure string

// The figures. Times are in seconds, and sizes in bytes.
const (
	Latency    Figure = capture.OnLatency // of the slowest request, ended or in flight
	P50        Figure = "p50"
	P99        Figure = capture.OnP99
	Requests   Figure = "requests"
	CPU        Figure = capture.OnCPU
	Heap       Figure = capture.OnHeap
	LiveHeap   Figure = "live"
	Resident   Figure = "resident"
	Allocation Figure = capture.OnAllocation
	Cycles     Figure = "gc"
	Pause      Figure = capture.OnPause
	Scheduler  Figure = capture.OnScheduler
	Goroutines Figure = capture.OnGoroutines
	Threads    Figure = capture.OnThreads
)

type unit string

const (
	seconds        unit = "seconds"
	bytesInUse     unit = "bytes"
	bytesPerSecond unit = "bytes/s"
	perSecond      unit = "/s"
	cores          unit = "cores"
	count          unit = "count"
)

// figures describes each figure, and names its gauge at /metrics.
var figures = map[Figure]struct {
	unit         unit
	metric, help string
}{
	Latency:    {seconds, "request_latency_max_seconds", "The slowest request of the last minute, ended or still in flight."},
	P50:        {seconds, "request_latency_p50_seconds", "The median latency of the requests that ended."},
	P99:        {seconds, "request_latency_p99_seconds", "The 99th percentile of the latency of the requests that ended."},
	Requests:   {perSecond, "requests_per_second", "The rate at which requests end."},
	CPU:        {cores, "cpu_cores", "The CPU in use."},
	Heap:       {bytesInUse, "heap_bytes", "The heap's objects, with garbage that is not yet collected."},
	LiveHeap:   {bytesInUse, "heap_live_bytes", "The heap that the last collection kept."},
	Resident:   {bytesInUse, "resident_bytes", "The process's resident memory."},
	Allocation: {bytesPerSecond, "allocated_bytes_per_second", "The rate of allocation on the heap."},
	Cycles:     {perSecond, "gc_cycles_per_second", "The rate of garbage collections."},
	Pause:      {seconds, "pause_max_seconds", "The longest stop of the world in the last minute."},
	Scheduler:  {seconds, "scheduler_latency_p99_seconds", "The 99th percentile of ready goroutines' waits for a processor."},
	Goroutines: {count, "goroutines", "The goroutines."},
	Threads:    {count, "threads", "The operating system's threads."},
}

// Format writes a value of the figure for people.
func (f Figure) Format(value float64) string {
	switch figures[f].unit {
	case seconds:
		return units.Duration(time.Duration(value * float64(time.Second)))
	case bytesInUse:
		return units.Bytes(value)
	case bytesPerSecond:
		return units.Bytes(value) + "/s"
	case perSecond:
		return units.Number(value) + "/s"
	case cores:
		return units.Percent(value)
	}
	return units.Number(value)
}

// A grade decides between two sources of one figure.
type grade int

const (
	rough     grade = iota // sampled, bucketed, or as of the last collection
	fromTrace              // worked out from the trace's events
	exact
)

// A value is one measurement of a figure.
type value struct {
	figure Figure
	amount float64
	grade  grade
	at     time.Time
	lasts  time.Duration // for how long it stands if no other comes
	detail string        // the handler, for a latency
}
