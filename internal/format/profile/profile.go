// Package profile reads sampled stacks: pprof profiles, their text forms, and folded stacks.
package profile

import (
	"slices"
	"strconv"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Kind says what a profile measures.
type Kind string

// The kinds of profile. Heap covers allocs too: both hold the same sample types.
const (
	CPU           Kind = "cpu"
	Heap          Kind = "heap"
	Block         Kind = "block"
	Mutex         Kind = "mutex"
	Goroutine     Kind = "goroutine"
	GoroutineLeak Kind = "goroutineleak"
	ThreadCreate  Kind = "threadcreate"
	Other         Kind = "profile"
)

// A Form says what a profile's samples are. Only Stacks tells what a process did.
type Form string

// The forms.
const (
	Stacks Form = ""
	// Difference is one profile less another, saved as a file. Each value is a stack's change, and may be negative.
	Difference Form = "difference"
	// Flat is a table that pprof printed. It has one sample type, and a sample of one
	// frame for each row, with its own cost. A sample without a stack has the rest of the total.
	Flat Form = "flat"
)

// A Profile is a set of stacks with values.
type Profile struct {
	Kind     Kind
	Form     Form
	Types    []SampleType
	Default  int           // the index in Types that tools show first
	Time     time.Time     // when it was taken; zero if unknown
	Duration time.Duration // non-zero for CPU and delta profiles
	Period   int64
	Frames   []Frame
	Samples  []Sample
	Mappings []Mapping
	MemStats map[string]float64 // the runtime.MemStats footer of a debug=1 heap profile
	Warnings []string

	// Ambiguous says that Kind is Block but might be Mutex. The two share
	// their sample types, so one without named stacks cannot be told apart.
	Ambiguous  bool
	PeriodType SampleType // what Period counts
	// Cumulative has the cost of each row of a Flat profile with all that it calls, by its frame's Key.
	Cumulative map[string]int64
}

// A SampleType names one column of values, such as alloc_space in bytes.
type SampleType struct {
	Name string
	Unit string
}

// A Frame is a call at one address. Its function keeps the profile's own spelling.
type Frame struct {
	stack.Frame
	Address   uint64
	StartLine int  // of the function; 0 if unknown
	Inlined   bool // into the next frame of the stack
	Mapping   int  // one more than its index in Profile.Mappings; 0 if unknown
}

// Key names the function and the line of a frame.
func (f Frame) Key() string { return f.Function + " " + f.File + ":" + strconv.Itoa(f.Line) }

// A Sample is one stack and its values, one for each of the profile's Types.
type Sample struct {
	Stack  []int32 // indexes into Profile.Frames, innermost first
	Values []int64
	Labels []Label
}

// A Label is a pprof label: Text or Number is set. Heap samples carry their
// object size as the number "bytes".
type Label struct {
	Key    string
	Text   string
	Number int64
	Unit   string // of Number, if the profile gives one
}

// A Mapping is a binary or library in the profiled process.
type Mapping struct {
	File, BuildID        string
	Start, Limit, Offset uint64
}

// Column returns the index of the sample type called name, or -1.
func (p *Profile) Column(name string) int {
	return slices.IndexFunc(p.Types, func(t SampleType) bool { return t.Name == name })
}

// Stack returns the sample's frames, with generic functions under their one identity.
func (p *Profile) Stack(s Sample) stack.Stack {
	frames := make(stack.Stack, len(s.Stack))
	for i, index := range s.Stack {
		frames[i] = p.Frames[index].Frame
		frames[i].Function = stack.Identity(frames[i].Function)
	}
	return frames
}
