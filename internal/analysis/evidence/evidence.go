// Package evidence reads a capture's parts and joins what they say. A field is
// nil where there was no evidence for it: absent is not zero.
package evidence

import (
	"regexp"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/escape"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
)

// Evidence is all that is known of one process in one window.
type Evidence struct {
	Manifest capture.Manifest
	Used     []capture.Part // the parts that could be read
	Warnings []string

	Window time.Duration // 0 if unknown
	Procs  int           // GOMAXPROCS; 0 if unknown

	Load       *loadresult.Result
	Trace      *traced.Summary
	Requests   *Requests
	CPU        *CPU
	Heap       *Heap
	GC         *GC
	Scheduler  *Scheduler
	Goroutines *Goroutines
	Block      *Contention
	Mutex      *Contention
	Threads    *Threads
	Host       *Host
	Kernel     stack.Samples // CPU nanoseconds, with stacks that go on into the kernel
	Metrics    *metrics.File
	Benchmarks *benchmark.Set
	Escapes    *escape.Report

	// EachBenchmark splits the profiles of lagwhy bench. Subject is set on those parts only.
	EachBenchmark []*Evidence
	Subject       *Subject

	// Source returns the text of a frame's line, or "".
	Source func(stack.Frame) string

	skipped *regexp.Regexp
}

// Rate returns the requests served in a second, or 0 if that is unknown.
func (ev *Evidence) Rate() float64 {
	switch {
	case ev.Requests != nil && ev.Trace.Duration > 0:
		return ev.Requests.Count / ev.Trace.Duration.Seconds()
	case ev.Load != nil:
		return ev.Load.Rate()
	}
	return 0
}

// ClosedLoop reports whether the load's clients each waited for a reply. The
// service then sets the pace, and whatever it spends on a request lowers the rate.
func (ev *Evidence) ClosedLoop() bool {
	return ev.Load != nil && ev.Load.Mode == loadresult.ModeConcurrency
}

// Benchmark reports whether the evidence is of go test's benchmarks.
func (ev *Evidence) Benchmark() bool {
	return ev.Manifest.Command == "bench" || (ev.Benchmarks != nil && ev.Load == nil) || (ev.CPU != nil && ev.CPU.benchmark)
}

// Serves reports whether the process served enough requests to be judged by them.
func (ev *Evidence) Serves() bool {
	return ev.Requests != nil && (ev.Requests.Count >= fewestRequests || ev.Requests.Limit > 0)
}
