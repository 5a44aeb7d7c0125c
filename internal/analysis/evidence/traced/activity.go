package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// An Activity is one of the things that a goroutine's time goes to.
type Activity uint8

// The activities.
const (
	Running   Activity = iota
	Processor          // ready, and waiting for a processor
	Lock
	Channel
	Network
	Timer
	Syscall
	Assist
	Sweep
	Pause
	Activities // how many there are
)

var activityNames = [Activities]string{
	"running", "processor", "lock", "channel", "network", "timer", "syscall", "gc_assist", "sweep", "stop_the_world",
}

// String returns the activity's name in the JSON report.
func (a Activity) String() string { return activityNames[a] }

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
	Requesters         // other requests had the processor
	Background         // a goroutine that serves no request had the processor, or stopped the world
	Collector          // the garbage collector did
	Observer           // lagwhy's own collection did
)

// A Cause is one reason for time to pass. Equal causes are one value: compare pointers.
type Cause struct {
	Activity Activity
	Blocker  Blocker
	// At is where the time passed. For a wait that was followed to another
	// goroutine it is that goroutine's stack, and Via is the waiter's.
	At, Via stack.Stack
	By      stack.Stack
	Traits  known.Traits // of At and Via
	Reason  string       // the runtime's, for a pause
	Doing   *Cause       // what the blocker mostly did meanwhile; nil if unknown

	// Outside is the time lost to this cause by goroutines that serve no request.
	Outside      time.Duration
	OutsideCount int64

	Serial int // its position in Summary.Causes
	key    causeKey
}

// Place returns the stack that says most about where the time passed: one
// with the user's code on it, or failing that one outside the standard library.
func (c *Cause) Place() stack.Stack {
	if _, own := c.At.Caller(); own || c.Via == nil {
		return c.At
	}
	if _, own := c.Via.Caller(); own || c.At.CulpritIndex() < 0 {
		return c.Via
	}
	return c.At
}
