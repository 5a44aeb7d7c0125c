// Package critpath is a request's critical path: the ordered segments, through
// any number of goroutines, that decided when the request ended. It holds the
// types and their arithmetic. Package traced finds the paths in a trace.
package critpath

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// An Activity is one of the things that a path's time goes to.
type Activity uint8

// The activities.
const (
	Running   Activity = iota
	Processor          // ready, and waiting for a processor
	Lock
	Channel // waiting for a pool's slot, behind a consumer, or for an event
	Network
	Timer
	Syscall
	Assist
	Sweep
	Pause
	Unexplained // waiting for a goroutine of which the trace does not say what it did
	Activities  // how many there are
)

var activityNames = [Activities]string{
	"running", "processor", "lock", "channel", "network", "timer", "syscall", "gc_assist", "sweep", "stop_the_world", "unexplained",
}

// String returns the activity's name in the JSON report.
func (a Activity) String() string { return activityNames[a] }

var activityLabels = [Activities]string{
	"running", "waiting for a processor", "waiting on a lock", "waiting on a pool or channel", "waiting on a call",
	"waiting on a timer", "in system calls", "marking for the GC", "sweeping for the GC", "stopped with the world", "unexplained",
}

// Label returns what a reader calls the activity.
func (a Activity) Label() string { return activityLabels[a] }

// A Breakdown splits a time by activity.
type Breakdown [Activities]time.Duration

// Total returns the time that was split.
func (b *Breakdown) Total() time.Duration {
	var total time.Duration
	for _, d := range b {
		total += d
	}
	return total
}

// A Blocker is what stood in a waiting goroutine's way.
type Blocker uint8

// The blockers. Where a Cause has a By stack, it is the blocker's.
const (
	Nobody     Blocker = iota
	Holder             // of a lock; By is where it let go
	Pool               // every slot was taken; By is where one was given back
	Consumer           // it was busy with others' work; By is where it took or answered this one
	Event              // nothing had happened yet for it to answer: the wait of a long poll
	Requests           // other requests had the processor
	Background         // a goroutine that serves no request had the processor, or stopped the world
	Collector          // the garbage collector did
	Observer           // lagwhy's own recording did, or a collection that it caused
	Blockers           // how many there are
)

// A Cause is one reason for time to pass. Within a trace equal causes are one
// value, so compare pointers. Nothing changes a cause once its trace has been read.
type Cause struct {
	Activity Activity
	Blocker  Blocker

	// At is where the time passed, on whichever goroutine. It is empty for running that no sample caught.
	At stack.Stack
	// Via is where the request itself waited meanwhile, if At is another goroutine's.
	Via stack.Stack
	// Site is the innermost stack from At to Via that has application code on it. Failing that it is Via, or At.
	Site   stack.Stack
	Traits known.Traits // of At, Site and Via

	By     stack.Stack
	Doing  *Cause // what the blocker mostly did meanwhile; nil if unknown. Its own Doing is nil
	Reason string // the runtime's, for a pause

	// Reply marks the first wait for the answer to a call, so its segments count the calls.
	Reply bool
	// Shared marks the work of a goroutine that the request did not start.
	Shared bool
	// Label is what lagwhy run recorded of the call: its kind, a space, and its query, host or command.
	Label string

	// Held is for how long By kept a pool's slots in all, over the times that it passed one to a waiter.
	Held time.Duration
	// Outside is the time lost to this cause by goroutines that served no request, in OutsideCount segments.
	Outside      time.Duration
	OutsideCount int64

	ID int // dense, and the same whenever the trace is read
}

// Outer returns the stack of the request's own goroutine.
func (c *Cause) Outer() stack.Stack {
	if c.Via != nil {
		return c.Via
	}
	return c.At
}

// Collecting reports whether the time went to the garbage collector.
func (c *Cause) Collecting() bool {
	return c.Blocker == Collector || (c.Blocker == Nobody && (c.Activity == Assist || c.Activity == Sweep))
}
