// Package traced tells the stories in an execution trace: which requests there
// were, where each one's time went, and who made it wait. It reads the trace
// once, in memory that follows live goroutines and distinct stacks.
package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Summary is what one trace says. Its times run from the trace's first event.
type Summary struct {
	Format   string
	Origin   int64     // the first event's time on the trace's clock
	Start    time.Time // the same on the wall clock; zero before Go 1.25
	Duration time.Duration
	Warnings []string

	Requests   Requests
	Unfinished Requests // in flight when the trace ended, so each lasted at least its Latency
	Causes     []*Cause

	Procs     int
	Scheduler Scheduler
	GC        GC
	Pauses    []PauseGroup // other than the collector's and lagwhy's
	Freezes   []Freeze
	Groups    []*Group
	Parked    []Parked
	Dials     []DialGroup

	// Samples are the CPU profiler's, if it ran, each with a weight of 1.
	// BackgroundSamples are those among them that were outside any request.
	Samples, BackgroundSamples stack.Samples
}

// A Request is the story of one request.
type Request struct {
	Handler   string // empty when no stack named it
	Protocol  Protocol
	Goroutine uint64
	Start     time.Duration
	Latency   time.Duration
	Time      Breakdown
	Spans     []Span // in order; the gaps between them are running
	// Weight is how many requests this one stands for. It is 1 until there
	// are too many to keep, and stays 1 for those with a rare latency.
	Weight float64
}

// A Span is a part of a request that had one cause. A span of no duration is a
// CPU sample, or in a trace that has none, the end of a time slice.
type Span struct {
	Start    time.Duration // from the start of the trace
	Duration time.Duration
	Cause    *Cause
	Count    int // above 1 where a long story was shortened by merging spans
}

// A Protocol is how a request was recognised.
type Protocol uint8

// The protocols. Task covers the user's own trace tasks and regions.
const (
	HTTP1 Protocol = iota
	HTTP2
	GRPC
	DNS
	Task
)

func (p Protocol) String() string { return [...]string{"http/1", "http/2", "grpc", "dns", "task"}[p] }

// Scheduler describes the use of the processors.
type Scheduler struct {
	Busy          float64 // the share of GOMAXPROCS in use, without idle marking
	P50, P99, Max time.Duration
	MeanQueue     float64
	Starved       float64 // the share of the time with an idle processor and a goroutine waiting for one
}

// GC is the collector's work.
type GC struct {
	Unfinished               time.Duration // how long a cycle had been marking when the trace ended
	Cycles                   []Cycle
	PauseTotal, PauseMax     time.Duration
	Assist, Background, Idle time.Duration
	Assists                  stack.Samples // nanoseconds, by the allocation that paid them
}

// A Cycle is one collection that ended in the trace.
type Cycle struct {
	Start, Mark time.Duration
	Goal, Live  int64
	ForcedBy    stack.Stack // set if the program asked for it
}

// A PauseGroup is the stops of the world with one reason and caller.
type PauseGroup struct {
	Reason             string
	Stack              stack.Stack
	Count              int
	Total, Median, Max time.Duration
}

// A Group is the goroutines that started in one function.
type Group struct {
	Function       string
	Creator        stack.Stack // the nearest ancestor's stack with code outside the standard library
	Seen           int         // goroutines, whenever they started
	Created, Ended int
	FromRequests   int // those created on behalf of a request
	Time           Breakdown

	beats          bool       // it is the tracer's heartbeat
	inheritedEnded endedWaits // of goroutines that were waiting when the trace began
}

// Parked is goroutines that were created in the trace and were in one place at its end.
type Parked struct {
	Group   *Group
	Stack   stack.Stack // empty for those that never ran
	Creator stack.Stack
	Count   int
	Late    int // those created in the second half of the trace
	Ready   bool
	// Oldest is the age of the first. LongestEnded is the
	// longest wait there that did end, which tells a queue from a leak.
	Oldest, LongestEnded time.Duration
	Timed                bool // every wait there is for the same timer
}

// A DialGroup is the connections that one place opened.
type DialGroup struct {
	Stack stack.Stack // of the code that needed the connection
	Count int
	Late  int // those in the second half of the trace
}
