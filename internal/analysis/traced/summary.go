// Package traced reads an execution trace once, and says what happened in it:
// which requests there were and the critical path of each, and what the
// collector, the scheduler and each group of goroutines did.
//
// Its memory follows live goroutines and distinct stacks, not events.
package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/mmu"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Summary is what one trace says. Its times run from the trace's first event.
type Summary struct {
	Format   string
	Origin   int64     // the first event's time on the trace's clock
	Start    time.Time // the same on the wall clock; zero before Go 1.25
	Duration time.Duration
	Warnings []string

	// Requests are those that began in the trace, ended or not, without those to pprof.
	// They are a named server's if there are enough, else the user's tasks, else
	// the units of work of the loops that take work in.
	Requests critpath.Sample
	// Jobs are the units of work of the loops that those loops pass work on to.
	Jobs   critpath.Sample
	Causes []*critpath.Cause // by ID

	Procs     int
	Scheduler Scheduler
	GC        GC
	Pauses    []PauseGroup // other than the collector's and lagwhy's
	Freezes   []Freeze
	Groups    []*Group
	Parked    []Parked
	Blocked   []Blocked
	Dials     []DialGroup

	// Samples are the CPU profiler's, if it ran, each with a weight of 1.
	// BackgroundSamples are those among them that were outside any request.
	Samples, BackgroundSamples stack.Samples
}

// Scheduler describes the use of the processors.
type Scheduler struct {
	// Busy is the share of GOMAXPROCS on which goroutines ran. A processor that is
	// marking for want of other work, or waiting for a system call, is not busy.
	Busy          float64
	P50, P99, Max time.Duration
	MeanQueue     float64
	Starved       float64 // the share of the time with an idle processor and a goroutine waiting for one
}

// GC is the collector's work, without the cycles that recording caused.
type GC struct {
	Unfinished               time.Duration // how long a cycle had been marking when the trace ended
	Cycles                   []Cycle
	Observed                 []Cycle // those left out
	PauseTotal, PauseMax     time.Duration
	ObservedPause            time.Duration // the longest that recording caused, for any reason
	Assist, Background, Idle time.Duration
	Assists                  stack.Samples // nanoseconds, by the allocation that paid them
	Utilisation              []mmu.Point   // for windows of 1 ms to 1 s that fit in the trace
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
	FromRequests   int                // those created on behalf of a request
	Time           critpath.Breakdown // their own: a wait for another goroutine is Channel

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
