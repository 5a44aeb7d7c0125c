// Package gate decides --fail-on problem, which has three answers: there is a
// problem, there is none, or the evidence cannot say.
package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A Tally is what one diagnosis or many give a gate to go by. The zero value passes.
type Tally struct {
	Problems   []string // IDs of those that are not accepted
	Shortfalls []capture.Shortfall
}

// judged are the kinds of part that checks draw conclusions from.
var judged = []capture.Kind{
	capture.Trace, capture.CPU, capture.Heap, capture.Block, capture.Mutex, capture.Goroutine, capture.GoroutineLeak,
	capture.RuntimeLog, capture.Dump, capture.Load, capture.Benchmark,
}

// Of returns the tally of one capture's diagnosis.
func Of(c *capture.Capture, result *diagnosis.Result) Tally {
	r := result.Report
	t := Tally{Problems: ProblemsOf(r), Shortfalls: slices.Clone(c.AllShortfalls())}
	for _, part := range c.Of(judged...) {
		if !slices.ContainsFunc(r.Inputs, func(used report.Input) bool { return used.Name == part.Name }) {
			t.FallShort(capture.EvidenceMissing, "%s could not be read: see the report's warnings", part.Name)
		}
	}
	if set := result.Evidence.Benchmarks; set != nil && len(set.Failed) > 0 {
		t.FallShort(capture.TargetEnded, "%s failed: mend it, and run the benchmarks again", set.Failed[0])
	}
	if load := result.Evidence.Load; load != nil && load.Shares.Missing() != "" {
		t.FallShort(capture.EvidenceMissing, "%s", load.Shares.Missing())
	}
	switch {
	case len(t.Shortfalls) > 0:
	case r.Load != nil && r.Load.Interrupted && len(c.Of(capture.Trace)) == 0:
		t.FallShort(capture.Interrupted, "the load was interrupted: run it again")
	case len(r.Findings)+len(r.RuledOut) == 0 && !r.Load.HasFigures():
		t.FallShort(capture.EvidenceMissing, "no check had the evidence that it needs: see what the report lists as not measured")
	}
	return t
}

// ProblemsOf returns the IDs of a report's problems that are not accepted.
func ProblemsOf(r *report.Report) (ids []string) {
	for _, problem := range r.Problems() {
		ids = append(ids, problem.ID)
	}
	return ids
}

// FallShort adds a reason why finding no problem proves nothing.
func (t *Tally) FallShort(kind capture.ShortfallKind, format string, args ...any) {
	t.Shortfalls = append(t.Shortfalls, capture.Shortfall{Kind: kind, Why: fmt.Sprintf(format, args...)})
}

// Add adds the tally of a part of the whole, such as an instance or an incident.
func (t *Tally) Add(name string, part Tally) {
	for _, id := range part.Problems {
		if !slices.Contains(t.Problems, id) {
			t.Problems = append(t.Problems, id)
		}
	}
	for _, s := range part.Shortfalls {
		t.FallShort(s.Kind, "%s: %s", name, s.Why)
	}
}

// A ProblemError says that the gate judged, and found a problem.
type ProblemError struct{ IDs []string }

func (e ProblemError) Error() string {
	return "found a problem; to accept it, add --ignore " + strings.Join(e.IDs, ",")
}

// An UnjudgedError says that the gate could not do its job.
type UnjudgedError struct{ Reasons []string }

func (e UnjudgedError) Error() string {
	const most = 5
	if len(e.Reasons) == 1 {
		return "the gate could not judge: " + e.Reasons[0]
	}
	lines := slices.Clone(e.Reasons[:min(len(e.Reasons), most)])
	if len(e.Reasons) > most {
		lines = append(lines, "and "+units.Count(len(e.Reasons)-most)+" more")
	}
	return "the gate could not judge:\n  " + strings.Join(lines, "\n  ")
}

// Decide returns nil, a ProblemError or an UnjudgedError. Part of the evidence
// can prove a problem, unless the target ended: what was found may then be only its going.
func (t Tally) Decide() error {
	if len(t.Problems) > 0 && !capture.HasShortfall(t.Shortfalls, capture.TargetEnded) {
		return ProblemError{t.Problems}
	}
	if len(t.Shortfalls) == 0 {
		return nil
	}
	var reasons []string
	for _, s := range t.Shortfalls {
		reasons = append(reasons, s.Why)
	}
	return UnjudgedError{reasons}
}
