// Package dump reads goroutine dumps: debug=2, SIGQUIT and panics.
package dump

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/stack"
)

// A File is the dumps found in one text, in order.
type File struct {
	Dumps    []Dump
	Warnings []string
}

// A Dump is the goroutines of a process at one moment. Those with the same
// state, stack and creator are counted together as they are read, so memory
// follows distinct stacks.
type Dump struct {
	Reason string // the panic, fatal error or signal line above it, if any
	Groups []Group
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
