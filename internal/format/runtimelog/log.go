// Package runtimelog reads what GODEBUG=gctrace=1 and schedtrace print.
package runtimelog

import "time"

// A Log is the runtime's lines in one file.
type Log struct {
	Runs     []Run    // one for each start of the process, in order
	Warnings []string // each reads on from the file's name
}

// A Run is the output of one process.
type Run struct {
	Source string // its name in the log's prefixes, if any
	Cycles []Cycle
	Sched  []SchedSample
}

// A Cycle is one gctrace line. Sizes are in bytes, to the log's precision of 1 MB.
type Cycle struct {
	Number int
	At     time.Duration // since the process started
	Forced bool
	Procs  int

	// Wall time of the two pauses and of the concurrent phase between them.
	SweepTermination, Mark, MarkTermination time.Duration
	// CPU time.
	PauseCPU, AssistCPU, BackgroundCPU, IdleCPU time.Duration

	HeapAtStart, HeapAtEnd, Live int64
	Goal                         int64 // 0 when there is none, as with GOGC=off
	Stacks, Globals              int64
}

// A SchedSample is one schedtrace line.
type SchedSample struct {
	At                   time.Duration
	Procs, IdleProcs     int
	Threads, IdleThreads int
	GlobalQueue          int
	LocalQueues          []int
}
