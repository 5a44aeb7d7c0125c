// Package inspection is the capture part that lagwhy inspect writes: what a
// process's goroutines wait for, and what keeps its heap.
//
// It holds names from the binary, counts and sizes. It holds no addresses, and
// none of the program's data. Values refer to one another by index, and Read
// checks every index.
package inspection

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// An Inspection is a process at one instant.
type Inspection struct {
	Core   bool          `json:"core,omitempty"`     // read from a core file, not a running process
	Signal string        `json:"signal,omitempty"`   // that caused the core, such as SIGABRT
	Pause  time.Duration `json:"pause_ns,omitempty"` // for which the running process stood still
	Copied int64         `json:"copied,omitempty"`   // bytes, in that time

	// Stripped says that the binary has no DWARF. Stacks, waits, proofs and
	// sizes are as exact as with it, but the only variables are methods'
	// receivers, which are called "receiver", and are walked before the globals.
	Stripped bool `json:"stripped,omitempty"`
	// Unproved, if set, says why no wait was tested for being endless.
	Unproved string `json:"unproved,omitempty"`

	Frames     []Frame     `json:"frames"`
	Stacks     [][]int     `json:"stacks"`     // indexes into Frames, innermost first
	Goroutines []Goroutine `json:"goroutines"` // by ID
	Objects    []Object    `json:"objects,omitempty"`
	Heap       Heap        `json:"heap"`
}

// A Frame is one call. An inlined call is a frame like any other.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// Stack returns the frames of Stacks[i].
func (in *Inspection) Stack(i int) stack.Stack {
	frames := make(stack.Stack, len(in.Stacks[i]))
	for n, frame := range in.Stacks[i] {
		frames[n] = stack.Frame(in.Frames[frame])
	}
	return frames
}

// A Declaration says where a variable or a field is declared. Go's DWARF has
// lines only for the variables of functions. For the rest, parse the package in
// Sibling's folder, and look for Type or Variable, and then for Field.
type Declaration struct {
	Package  string `json:"package,omitempty"`  // the import path, or main
	Type     string `json:"type,omitempty"`     // a named type, without package or type arguments
	Function string `json:"function,omitempty"` // in full, if Variable is one of its own
	Variable string `json:"variable,omitempty"`
	Field    string `json:"field,omitempty"` // of Type or Variable; dotted through unnamed structs

	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`    // of Variable, or without one of Function
	Sibling string `json:"sibling,omitempty"` // without File, some file of Package, as stacks spell it
}
