// Package capture holds raw evidence: the capture file, and telling what any file is.
package capture

import (
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Format is the number of the capture format that this release writes.
const Format = 1

// A Kind says which reader a part is for.
type Kind string

// The kinds of part. Those of profiles are spelt as profile.Kind spells them.
const (
	Trace         Kind = "trace"
	CPU           Kind = "cpu"
	Heap          Kind = "heap"
	Block         Kind = "block"
	Mutex         Kind = "mutex"
	Goroutine     Kind = "goroutine"
	GoroutineLeak Kind = "goroutineleak"
	ThreadCreate  Kind = "threadcreate"
	OtherProfile  Kind = "profile"
	RuntimeLog    Kind = "runtime-log"
	Dump          Kind = "dump"
	Load          Kind = "load"
	Benchmark     Kind = "benchmark"
	Escape        Kind = "escape"
	Metrics       Kind = "metrics"
	Host          Kind = "host"
	Kernel        Kind = "kernel"
	Source        Kind = "source"
	Inspection    Kind = "inspection"
)

// A Phase places a snapshot in a collection. Loose files have none.
type Phase string

// The phases, in order.
const (
	Before Phase = "before" // before any load
	Start  Phase = "start"  // as the window opens
	During Phase = "during"
	End    Phase = "end"   // as the window closes
	After  Phase = "after" // once the load has stopped and the service has had a moment to drain
)

// Closing returns which of a series of snapshots, oldest first, stands for the
// window: the last one inside it, or failing that the last of all.
func Closing(phases []Phase) int {
	for i, phase := range slices.Backward(phases) {
		if phase == End || phase == During {
			return i
		}
	}
	return len(phases) - 1
}

// A Manifest describes a capture. Only Format and Parts are always set.
type Manifest struct {
	Format   int       `json:"format"`
	Tool     string    `json:"tool,omitempty"`    // the version of lagwhy that collected it
	Command  string    `json:"command,omitempty"` // diagnose, run, bench, load, watch, demo
	Name     string    `json:"name,omitempty"`    // the program's
	Target   string    `json:"target,omitempty"`  // without credentials
	Start    time.Time `json:"start,omitzero"`    // of the measured window
	End      time.Time `json:"end,omitzero"`
	Process  Process   `json:"process,omitzero"`
	Incident Incident  `json:"incident,omitzero"`
	Warnings []string  `json:"warnings,omitempty"`
	Missing  []Missing `json:"missing,omitempty"`
	Parts    []Part    `json:"parts"`

	Shortfalls []Shortfall `json:"shortfalls,omitempty"` // read them with AllShortfalls
	Footprint  Footprint   `json:"footprint,omitzero"`
	Pod        Pod         `json:"pod,omitzero"`
}

// A Footprint is what recording cost the target. Unknown fields are zero.
type Footprint struct {
	Goroutines       int `json:"goroutines,omitempty"`        // the most seen: the tracer allocates for each, every second
	SnapshotsSkipped int `json:"snapshots_skipped,omitempty"` // of goroutines, inside the window, because of their number
	ForcedGCs        int `json:"forced_gcs,omitempty"`        // all outside the window

	// Bytes, from the heap profiles of the phases Start and End. Those are sampled, and
	// as of the last collection, so both figures are zero if none ran between them.
	Allocated       int64 `json:"allocated,omitempty"`        // by the tracer and the profiles
	TargetAllocated int64 `json:"target_allocated,omitempty"` // by all else, in the same time
}

// Process is what is known of the program itself. Unknown fields are zero.
type Process struct {
	GoVersion   string         `json:"go_version,omitempty"`
	Main        stack.Module   `json:"main,omitzero"`
	Deps        []stack.Module `json:"deps,omitempty"`
	GOMAXPROCS  int            `json:"gomaxprocs,omitempty"`
	CPUs        int            `json:"cpus,omitempty"`
	GOGC        int            `json:"gogc,omitempty"`       // -1 for off
	MemoryLimit int64          `json:"gomemlimit,omitempty"` // bytes
	Started     time.Time      `json:"started,omitzero"`     // places a runtime log's offsets in the window
}

// Missing is evidence that could not be collected, and how to get it.
type Missing struct {
	What string `json:"what"`
	How  string `json:"how"`
}

// A Part is one file of evidence. Until it is saved it is as its producer wrote it, and may hold anything else too.
type Part struct {
	Name     string    `json:"name"`
	Kind     Kind      `json:"kind"`
	Phase    Phase     `json:"phase,omitempty"`
	Taken    time.Time `json:"taken,omitzero"`
	ForcedGC bool      `json:"forced_gc,omitempty"` // a collection ran just before, so a heap profile is current

	content content
}
