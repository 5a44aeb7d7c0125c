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
	Dumps    []Dump
	Warnings []string // each reads on from the file's name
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
}
