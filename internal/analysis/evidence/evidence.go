// Package evidence reads a capture's parts and joins what they say. A field is
// nil where there was no evidence for it: absent is not zero.
package evidence

import (
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/analysis/waits"
	"github.com/lagwhy/lagwhy/internal/code/source"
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

	Program stack.Program
	Window  time.Duration // 0 if unknown
	Procs   int           // GOMAXPROCS; 0 if unknown

	Load       *loadresult.Result
	Trace      *traced.Summary
	Requests   *route.Set
	CPU        *CPU
	Heap       *Heap
	GC         *GC
	Scheduler  *Scheduler
	Goroutines *Goroutines
	Waits      *waits.Graph
	Crashes    []waits.Crash // the latest first
	Block      *Contention
	Mutex      *Contention
	Threads    *Threads
	Host       *Host
	Kernel     stack.Samples // CPU nanoseconds, with stacks that go on into the kernel
	Metrics    *metrics.File
	Benchmarks *benchmark.Set
	Escapes    *escape.Report

	Inspections []Inspection // oldest first
	Differences []Difference
	Holders     *Holders

	// EachBenchmark splits the profiles of lagwhy bench. Subject is set on those parts only.
	EachBenchmark []*Evidence
	Subject       *Subject

	Source *source.Finder // nil where source is switched off
}

// Rate returns the requests served in a second, or 0 if that is unknown.
func (ev *Evidence) Rate() float64 {
	switch {
	case ev.Serves() && ev.Trace.Duration > 0:
		return ev.Requests.Finished.Count / ev.Trace.Duration.Seconds()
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

// Serves reports whether the trace holds requests whose latency can be judged.
// A batch job or a test that answers a few in passing is no server.
func (ev *Evidence) Serves() bool {
	const few, inPassing = 20, 0.01
	if ev.Requests == nil || ev.Requests.Served.Count == 0 {
		return false
	}
	served, running := &ev.Requests.Served, ev.Trace.Scheduler.Busy*float64(ev.Procs)*float64(ev.Trace.Duration)
	return served.Count >= few || served.Count*float64(served.All.MeanLatency()) >= inPassing*running
}

// Line returns the text of a frame's line, without its indentation, or "".
func (ev *Evidence) Line(f stack.Frame) string {
	line, _ := ev.Source.Line(f)
	return strings.TrimSpace(line)
}
