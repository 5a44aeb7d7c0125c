// Package inspect reads a Go process's memory, or its core, with no help from
// it. It makes a capture of what the goroutines wait for and what keeps the heap.
//
//	image       stops and copies a process; opens a core
//	program     the binary: its table of functions and its DWARF
//	gotype      its types, from DWARF or from the runtime's descriptors
//	snapshot    the runtime's state: spans, pointers, frames, queues
//	goroutines  stacks, waits, and the proof that one is endless
//	holders     the walk of the heap, and its tree of paths
//	naming      paths and declarations
package inspect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/goroutines"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/holders"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/naming"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/program"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// DefaultMaxPause is long enough for a heap of some tens of gigabytes.
const DefaultMaxPause = 5 * time.Second

// DefaultScratch is a folder that is on a disk on most systems, as /tmp often is not.
const DefaultScratch = "/var/tmp"

// Options adjust an inspection. The zero value has the defaults.
type Options struct {
	// Binary is the program's file: for a core if that has moved, and for a stripped process one that has DWARF.
	Binary   string
	MaxPause time.Duration
	Scratch  string // the folder whose disk takes the copy if memory cannot
	Progress *terminal.Progress

	freeMemory uint64 // for tests; 0 asks the system
}

// A Result is what was read from a process or a core.
type Result struct {
	*inspection.Inspection
	Name    string // the program's
	Taken   time.Time
	Process capture.Process
	// Dump is the goroutines as the runtime would print them, with endless waits marked as leaked.
	Dump []byte
	// HeapProfile is the runtime's own, in pprof's format. It is nil if the program does not sample allocations.
	HeapProfile []byte

	warnings []string
}

// Capture returns a new capture that holds r.
func (r *Result) Capture() *capture.Capture {
	c := capture.New(capture.Manifest{Command: "inspect", Name: r.Name, Process: r.Process})
	r.AddTo(c, "")
	c.Add(capture.Part{Name: "goroutines.txt", Kind: capture.Dump, Taken: r.Taken}, r.Dump)
	if r.HeapProfile != nil {
		c.Add(capture.Part{Name: "heap.pprof", Kind: capture.Heap, Taken: r.Taken}, r.HeapProfile)
	} else {
		c.Missing = append(c.Missing, capture.Missing{What: "where memory was allocated", How: "import runtime/pprof, without which Go samples no allocations"})
	}
	return c
}

// AddTo adds the inspection, and no other part, to a capture that is being collected.
func (r *Result) AddTo(c *capture.Capture, phase capture.Phase) {
	name := "inspection.json"
	if phase != "" {
		name = "inspection-" + string(phase) + ".json"
	}
	var text bytes.Buffer
	_ = r.Write(&text) // it has nothing that JSON cannot hold
	c.Add(capture.Part{Name: name, Kind: capture.Inspection, Phase: phase, Taken: r.Taken}, text.Bytes())
	for _, warning := range r.warnings {
		c.Warn("%s", warning)
	}
}

// analyse works out all that a snapshot shows.
func analyse(ctx context.Context, s *snapshot.Snapshot, taken time.Time) (*Result, error) {
	s.Finish()
	in := &inspection.Inspection{Stripped: s.Program.Debug == nil}
	stacks := goroutines.NewStacks(s, in)
	addresses, err := goroutines.Describe(ctx, s, stacks, in)
	if err == nil {
		err = holders.Find(ctx, s, in, addresses, stacks.OfBucket)
	}
	if err != nil {
		return nil, errInterrupted
	}
	siblings := naming.NewSiblings(s.Functions)
	for i := range in.Objects {
		siblings.Complete(&in.Objects[i].Declared)
	}
	for i := range in.Heap.Holders {
		siblings.Complete(&in.Heap.Holders[i].Declared)
	}
	for i := range in.Heap.Tree {
		siblings.Complete(&in.Heap.Tree[i].Declared)
	}

	r := &Result{Inspection: in, Taken: taken, Dump: dumpOf(in)}
	if r.HeapProfile, err = heapProfileOf(s, taken); err != nil {
		return nil, err
	}
	r.Process = collect.DescribeBuild(s.Program.Build, nil)
	r.Process.GOMAXPROCS, r.Process.GOGC, r.Process.MemoryLimit = len(s.Processors), s.GOGC, s.MemoryLimit
	if in.Stripped {
		r.warnings = append(r.warnings, "the binary is stripped, so variables have no names: build the same source without -ldflags='-s -w', and give that with --binary")
	}
	if s.Program.Minor > program.Newest {
		r.warnings = append(r.warnings, s.Program.Version+" is newer than this lagwhy, which may have misread it: upgrade lagwhy")
	}
	return r, nil
}

// frugally keeps lagwhy's garbage small until restore, which also gives back what
// the walk has used. Memory is often what the inspected process is short of.
func frugally() (restore func()) {
	percent := debug.SetGCPercent(20)
	return func() {
		debug.SetGCPercent(percent)
		debug.FreeOSMemory()
	}
}

var errInterrupted = errors.New("interrupted before the memory was read")

// guard runs read, and turns the panics that damaged memory or files can cause into an error.
func guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // a mapped file has shrunk
	defer func() {
		if cause := recover(); cause != nil {
			failure, ok := cause.(runtime.Error)
			if !ok {
				panic(cause)
			}
			err = fmt.Errorf("its memory or its binary is damaged, or changed while it was read (%w): try again", failure)
		}
	}()
	return read()
}
