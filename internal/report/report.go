// Package report is the result of a diagnosis, as plain data, with the methods
// that word its figures once for every renderer. The JSON names are a contract:
// add to them, and never rename or remove one.
package report

import (
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Schema is the number of the JSON layout.
const Schema = 1

// NoFault starts the verdict of a report that could judge, and found no problem.
const NoFault = "No fault found."

// A Report is everything that a diagnosis says. A section without evidence is nil.
type Report struct {
	Schema      int             `json:"schema"`
	Service     *Service        `json:"service,omitempty"`
	Inputs      []Input         `json:"inputs"`
	Warnings    []string        `json:"warnings"`
	RuledOut    []RuledOut      `json:"ruled_out"`
	NotMeasured []NotMeasured   `json:"not_measured"`
	Load        *Load           `json:"load,omitempty"`
	Requests    *Requests       `json:"requests,omitempty"`
	CPU         *CPU            `json:"cpu,omitempty"`
	GC          *GC             `json:"gc,omitempty"`
	Memory      *Memory         `json:"memory,omitempty"`
	Scheduler   *Scheduler      `json:"scheduler,omitempty"`
	Goroutines  *Goroutines     `json:"goroutines,omitempty"`
	Host        *Host           `json:"host,omitempty"`
	Kernel      *Kernel         `json:"kernel,omitempty"`
	Workers     []GoroutineTime `json:"goroutine_time,omitempty"` // for a program that serves no requests
	Benchmarks  *Benchmarks     `json:"benchmarks,omitempty"`
	Changes     []ProfileChange `json:"profile_changes,omitempty"`
	Fleet       *Fleet          `json:"fleet,omitempty"`
	Recording   *Recording      `json:"recording,omitempty"`
	// Verdict says, for a report without a problem, what was found instead and how much that means.
	Verdict  string    `json:"verdict,omitempty"`
	Findings []Finding `json:"findings"`
	Capture  string    `json:"capture,omitempty"` // where the evidence was saved
}

// Problems returns the findings that hurt now and have not been accepted.
func (r *Report) Problems() []Finding {
	var problems []Finding
	for _, f := range r.Findings {
		if f.Severity == Problem && !f.Ignored {
			problems = append(problems, f)
		}
	}
	return problems
}

// Service says what was measured.
type Service struct {
	Name      string  `json:"name,omitempty"`
	Target    string  `json:"target,omitempty"`
	GoVersion string  `json:"go_version,omitempty"`
	Procs     int     `json:"gomaxprocs,omitempty"`
	Seconds   float64 `json:"seconds,omitempty"` // the measured window
	Trigger   string  `json:"trigger,omitempty"` // those for which watch saved the capture
}

// An Input is one file of evidence that was used.
type Input struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// RuledOut is a check that had its evidence and found nothing.
type RuledOut struct {
	Check string `json:"check"`
	Why   string `json:"why"`
}

// NotMeasured is evidence that was missing, and the way to get it.
type NotMeasured struct {
	What string `json:"what"`
	How  string `json:"how"`
}

// A Severity says whether a finding hurts now.
type Severity string

// The severities.
const (
	Problem Severity = "problem"
	Note    Severity = "note"
)

// A Finding is one cause, with its evidence and its fix.
type Finding struct {
	ID       string     `json:"id"` // the same across runs, and when lines move
	Check    string     `json:"check"`
	Severity Severity   `json:"severity"`
	Summary  string     `json:"summary"`
	Cost     Cost       `json:"cost"`
	Culprit  *Frame     `json:"culprit,omitempty"`
	Caller   *Frame     `json:"caller,omitempty"`
	Related  []Related  `json:"related,omitempty"`
	Call     *Call      `json:"call,omitempty"`
	Waits    *WaitGraph `json:"waits,omitempty"` // of a deadlock
	// CallsPerRequest is for repeated-calls.
	CallsPerRequest float64   `json:"calls_per_request,omitempty"`
	Stack           []Frame   `json:"stack"`
	Evidence        []string  `json:"evidence"`
	Estimate        *Estimate `json:"estimate,omitempty"`
	Fix             string    `json:"fix"`
	Role            string    `json:"role,omitempty"`    // what the culprit does, such as "held by"
	Detail          bool      `json:"detail,omitempty"`  // a note that only the long report shows
	Answer          bool      `json:"answer,omitempty"`  // a note that says where the time goes, as the verdict does
	Symptom         bool      `json:"symptom,omitempty"` // a problem that an earlier one makes, if there is one
	Ignored         bool      `json:"ignored,omitempty"` // accepted with --ignore

	Instances []string `json:"instances,omitempty"` // of a fleet, those that have it
}

// Cost is what a finding is ranked by: its share of one of the things that users pay.
type Cost struct {
	Of    string  `json:"of"` // errors, latency, tail, cpu, time, memory, growth, limit
	Share float64 `json:"share"`
}

// A Frame is a place in the source.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Module   string `json:"module,omitempty"`
	Version  string `json:"version,omitempty"`
	Source   string `json:"source,omitempty"` // the text of the line
}

// Short returns the function's name without the directories of its import path.
func (f *Frame) Short() string { return stack.Frame{Function: f.Function}.Short() }

// Shorter returns the function's name without its package, and then without its receiver too.
func (f *Frame) Shorter() []string {
	_, name, qualified := strings.Cut(f.Short(), ".")
	if !qualified {
		return []string{f.Short()}
	}
	if _, method, ok := strings.Cut(name, ")."); ok {
		return []string{name, method}
	}
	return []string{name}
}

// Position returns the file's base name and the line.
func (f *Frame) Position() string { return stack.Frame{File: f.File, Line: f.Line}.Position() }

// A Call is what a finding's culprit asks of a backend, without any of its values.
type Call struct {
	Kind string `json:"kind"` // query, command, method or request
	Text string `json:"text"`
}

// Recording is what lagwhy's own recording cost the target.
type Recording struct {
	Cycles           int     `json:"gc_cycles,omitempty"`    // that it caused, and that no other figure counts
	PauseMax         float64 `json:"pause_max_ms,omitempty"` // the longest stop of the world that it caused
	Allocated        int64   `json:"allocated_bytes,omitempty"`
	TargetAllocated  int64   `json:"target_allocated_bytes,omitempty"` // by the program itself, in the same time
	SnapshotsSkipped int     `json:"snapshots_skipped,omitempty"`      // of goroutines, because of their number
	Felt             bool    `json:"felt,omitempty"`                   // the cost was enough to show in the service's latency
}

// Related is another place that takes part in a finding, such as where the waiters wait.
type Related struct {
	Role string `json:"role"`
	Frame
}

// Estimate is the latency that the traced requests would have had after a finding's fix.
type Estimate struct {
	With string  `json:"with"` // what is taken to have changed, as the start of a sentence
	P50  float64 `json:"p50_ms"`
	P99  float64 `json:"p99_ms"`
}
