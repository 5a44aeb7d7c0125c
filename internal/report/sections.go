package report

import (
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Requests are the requests as the trace saw them, without those to pprof.
type Requests struct {
	// Count is the requests that began and ended in the window, and Unfinished those that only began in it.
	Count      int64              `json:"count"`
	Unfinished int64              `json:"unfinished"`
	Rate       float64            `json:"rate"`
	P50        float64            `json:"p50_ms"`
	P99        float64            `json:"p99_ms"`
	Max        float64            `json:"max_ms"`
	Typical    map[string]float64 `json:"typical_ms"`
	Slowest    map[string]float64 `json:"slowest_ms"`
	// TailShare is the share of requests in Slowest: 0.01, or more when there are few.
	TailShare float64 `json:"tail_share"`
	// TailAbove is set where Slowest is the requests above the limit of a watch's trigger.
	TailAbove float64   `json:"tail_above_ms,omitempty"`
	Unseen    *Unseen   `json:"unseen,omitempty"`
	Handlers  []Handler `json:"handlers,omitempty"` // the one that the findings speak of first, then by their time in all
}

// Unseen is how much longer the load's clients waited than the trace saw: in the
// network, in the kernel's queues, and until the service's poller woke.
type Unseen struct {
	P50 float64 `json:"p50_ms"`
	P99 float64 `json:"p99_ms"`
}

// A Handler is one route: the requests that do one job.
type Handler struct {
	Function   string `json:"function"`        // empty for requests whose handler left no stack
	Route      string `json:"route,omitempty"` // its pattern or its task's name
	Protocol   string `json:"protocol"`
	Count      int64  `json:"count"`
	Unfinished int64  `json:"unfinished,omitempty"`
	Stream     bool   `json:"stream,omitempty"` // its requests last for as long as their clients listen
	Job        bool   `json:"job,omitempty"`    // they are work that other requests pass on, and are not in the count of all

	P50     float64            `json:"p50_ms"`
	P99     float64            `json:"p99_ms"`
	Typical map[string]float64 `json:"typical_ms"`
	Slowest map[string]float64 `json:"slowest_ms"`
	// TailShare is the share of its requests in Slowest. AtLeast says that most of those had not ended.
	TailShare float64 `json:"tail_share"`
	AtLeast   bool    `json:"at_least,omitempty"`
	Tree      Node    `json:"tree"`
}

// A Node of a route's call tree is a line of the application and all that requests do under it.
// A leaf has a Kind, and any other node's times are the sums of its children's.
type Node struct {
	Frame *Frame `json:"frame,omitempty"`
	Kind  string `json:"kind,omitempty"`
	Label string `json:"label,omitempty"` // what lagwhy run recorded of a call

	Typical float64 `json:"typical_ms"`
	Slowest float64 `json:"slowest_ms"`
	// TypicalRange is set where the typical requests differ so much that Typical is a mean which none pays.
	TypicalRange []float64 `json:"typical_range_ms,omitempty"`
	TypicalCount float64   `json:"typical_count,omitempty"` // how often a request makes the step
	SlowestCount float64   `json:"slowest_count,omitempty"`
	P10          float64   `json:"p10_ms"` // among the requests that come to it
	P90          float64   `json:"p90_ms"`
	Children     []Node    `json:"children,omitempty"`
}

// CPU is the processor time that the service used.
type CPU struct {
	Seconds    float64 `json:"seconds"`
	IdleGC     float64 `json:"idle_gc_seconds,omitempty"` // marking on processors that had nothing else to do; not in Seconds
	Busy       float64 `json:"busy,omitempty"`            // the share of GOMAXPROCS
	PerRequest float64 `json:"per_request_ms,omitempty"`
}

// GC is the collector's work, from the log where there is one, else from the trace.
type GC struct {
	Cycles           int           `json:"cycles"`
	Runs             int           `json:"runs,omitempty"`      // starts of the process in a log, if more than one
	Seconds          float64       `json:"seconds,omitempty"`   // the time that the figures cover
	CPUShare         float64       `json:"cpu_share,omitempty"` // of GOMAXPROCS, without idle marking, as gctrace counts it
	Interval         float64       `json:"interval_ms,omitempty"`
	RequestsPerCycle float64       `json:"requests_per_cycle,omitempty"`
	Mark             float64       `json:"mark_ms,omitempty"` // the median of the cycles
	PauseTotal       float64       `json:"pause_total_ms,omitempty"`
	PauseMax         float64       `json:"pause_max_ms,omitempty"`
	OtherPauseMax    float64       `json:"other_pause_max_ms,omitempty"` // of the program's stops of the world that were not the collector's
	Assist           float64       `json:"assist_total_ms,omitempty"`
	LiveFirst        int64         `json:"live_first_bytes,omitempty"`
	LiveLast         int64         `json:"live_last_bytes,omitempty"`
	MMU              []Utilisation `json:"mmu,omitempty"`
}

// Utilisation is the least share of the processors that the collector left to
// the program in any window of one length.
type Utilisation struct {
	Window float64 `json:"window_ms"`
	Share  float64 `json:"share"`
}

// Memory sets memory in use beside memory allocated.
type Memory struct {
	InUse             int64        `json:"in_use_bytes"`    // as the window closed; 0 for a heap too small to sample
	Sampled           int64        `json:"sampled_bytes"`   // what the heap profile accounts for then, without recording's own
	Allocated         int64        `json:"allocated_bytes"` // in the window, or since the start given one profile
	AllocatedRate     float64      `json:"allocated_bytes_per_second,omitempty"`
	BytesPerRequest   float64      `json:"bytes_per_request,omitempty"`
	ObjectsPerRequest float64      `json:"objects_per_request,omitempty"`
	Resident          int64        `json:"resident_bytes,omitempty"`
	Runtime           int64        `json:"runtime_bytes,omitempty"` // all that the Go runtime holds of the resident memory
	Sites             []MemorySite `json:"sites,omitempty"`

	// Holders are the places that keep the heap, largest first. No byte counts twice.
	Holders []Holder `json:"holders,omitempty"`
	Held    *Held    `json:"held,omitempty"`
}

// A MemorySite is one line that allocates.
type MemorySite struct {
	Frame
	Allocated int64   `json:"allocated_bytes"`
	Objects   int64   `json:"allocated_objects"`
	InUse     []int64 `json:"in_use_bytes"` // at each snapshot, oldest first
}

// Scheduler is how long ready goroutines waited for a processor.
type Scheduler struct {
	P50     float64 `json:"latency_p50_ms,omitempty"`
	P99     float64 `json:"latency_p99_ms,omitempty"`
	Max     float64 `json:"latency_max_ms,omitempty"`
	Queue   float64 `json:"mean_queue"`
	Starved float64 `json:"idle_beside_queue"` // the share of the time with an idle processor and a goroutine waiting for one
	Threads int     `json:"threads,omitempty"`
}

// Goroutines are those of the last snapshot in the window, and how their number moved.
type Goroutines struct {
	Count     int                 `json:"count"`
	Snapshots []GoroutineSnapshot `json:"snapshots,omitempty"` // oldest first, if there are several
	Groups    []GoroutineGroup    `json:"groups"`
	Crash     string              `json:"crash,omitempty"` // the panic or signal that caused a dump
}

// A GoroutineSnapshot is one count of all goroutines.
type GoroutineSnapshot struct {
	Count   int     `json:"count"`
	Phase   string  `json:"phase,omitempty"`   // its place in a collection
	Seconds float64 `json:"seconds,omitempty"` // since the first, where that is known
}

// A GoroutineGroup is the goroutines that share a culprit function.
type GoroutineGroup struct {
	Function  string `json:"function"`
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Count     int    `json:"count"`
	State     string `json:"state,omitempty"`
	Growth    int    `json:"growth,omitempty"`     // since the window opened, or the first snapshot
	Counts    []int  `json:"counts,omitempty"`     // at each of the Snapshots
	StartsIn  string `json:"starts_in,omitempty"`  // the function that their go statement calls
	StartedBy *Frame `json:"started_by,omitempty"` // the go statement, or the program's line that led to one in a library
}

// A GoroutineTime is where the time of the goroutines that started in one function went.
type GoroutineTime struct {
	Function   string             `json:"function"`
	Goroutines int                `json:"goroutines"`
	Time       map[string]float64 `json:"time_ms"`
}

// Samples returns the groups as a profile of one frame each. g may be nil.
func (g *Goroutines) Samples() stack.Samples {
	if g == nil {
		return nil
	}
	samples := stack.Samples{}
	for _, group := range g.Groups {
		samples = append(samples, stack.Sample{Stack: stack.Stack{{Function: group.Function, File: group.File, Line: group.Line}}, Weight: float64(group.Count)})
	}
	return samples
}

// A ProfileChange is a profile that was saved as the difference of two.
type ProfileChange struct {
	Input     string           `json:"input"`
	Sample    string           `json:"sample"`
	Unit      string           `json:"unit"`
	Functions []FunctionChange `json:"functions"` // the largest first, up or down
}

// A FunctionChange is in its profile's unit, and includes the standard library under the function.
type FunctionChange struct {
	Function string  `json:"function"`
	Change   float64 `json:"change"`
}
