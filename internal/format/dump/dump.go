// Package dump reads goroutine dumps: debug=2, SIGQUIT and panics.
package dump

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A File is the dumps found in one text, in order.
type File struct {
	// The stack of a single goroutine, as a panic or debug.Stack prints, says
	// nothing of the others. It is listed only if the text has no fuller dump.
	Dumps []Dump
	// Announced are those that have a Reason, whether or not Dumps lists them.
	Announced []Dump
	Warnings  []string // each reads on from the file's name
}

// A Dump is the goroutines of a process at one moment. Those with the same
// state, stack and creator are counted together as they are read, so memory
// follows distinct stacks.
type Dump struct {
	Reason string  // the panic, fatal error or signal line above it, if any
	Groups []Group // the largest first
	Fatal  bool    // the process ended with it, so a later dump is of another process
	Source string  // the process's name in the log's prefixes, if any
	CutOff bool    // its end is missing, so its counts are lower bounds
}

// Count returns the number of goroutines.
func (d *Dump) Count() int {
	count := 0
	for _, g := range d.Groups {
		count += g.Count
	}
	return count
}

// A Group is goroutines that look the same.
type Group struct {
	Count     int
	State     string // "chan receive", "sync.Mutex.Lock", "running"
	Stack     stack.Stack
	CreatedBy stack.Frame
	Leaked    bool          // the runtime proved that nothing can wake them
	Longest   time.Duration // the longest wait; the runtime prints whole minutes
	Shortest  time.Duration
	First     bool        // it has the dump's first goroutine: the one that crashed, or printed it
	Examples  []Goroutine // the first MaxExamples
}

// A Goroutine is what tells one of a group from the others.
type Goroutine struct {
	ID, Parent uint64 // Go 1.21 was the first to print the parent
	// Operands has an entry for each frame, or is nil: the receiver of a method, or the size
	// that mallocgc was asked for. It is 0 for other frames, and where the runtime was not sure.
	Operands []uint64
}
