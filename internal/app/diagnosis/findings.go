package diagnosis

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/check"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/report"
)

// findingID names a finding by its check and its culprit's function, so that it
// stays the same when lines move, and when closures are numbered anew.
func findingID(checkName, function string) string {
	if function == "" {
		return checkName
	}
	function, _, _ = strings.Cut(function, ".func")
	return fmt.Sprintf("%s-%.3x", checkName, sha256.Sum256([]byte(function)))
}

func (r *Result) findings(all []check.Finding, ignore []string) []report.Finding {
	findings := []report.Finding{}
	taken := map[string]int{}
	for _, f := range all {
		finding := r.finding(f)
		if taken[finding.ID]++; taken[finding.ID] > 1 {
			finding.ID = fmt.Sprintf("%s-%d", finding.ID, taken[finding.ID])
		}
		finding.Ignored = slices.Contains(ignore, finding.ID) || slices.Contains(ignore, finding.Check)
		findings = append(findings, finding)
	}
	return findings
}

func (r *Result) finding(f check.Finding) report.Finding {
	out := report.Finding{
		ID: findingID(f.Check, f.Culprit.Function), Check: f.Check, Severity: report.Note, Summary: f.Summary,
		Cost: report.Cost{Of: string(f.Cost.Of), Share: round(f.Cost.Share)},
		Role: f.Role, Stack: []report.Frame{}, Evidence: append([]string{}, f.Evidence...), Fix: f.Fix,
		CallsPerRequest: f.CallsPerRequest, Detail: f.Level == policy.Detail, Answer: f.Level == policy.Answer, Symptom: f.Level == policy.Symptom,
	}
	if f.IsProblem() {
		out.Severity = report.Problem
	}
	if f.Culprit.Function != "" {
		out.Culprit = new(r.frameWithSource(f.Culprit))
	}
	if caller, ok := f.Caller(r.Evidence.Program); ok {
		out.Caller = new(r.frameWithSource(caller))
	}
	for _, related := range f.Related {
		out.Related = append(out.Related, report.Related{Role: related.Role, Frame: r.frameWithSource(related.Stack[0])})
	}
	for _, frame := range f.Stack {
		out.Stack = append(out.Stack, r.frame(frame))
	}
	if why := r.whyOnHeap(f); why != "" {
		out.Evidence = slices.Insert(out.Evidence, min(len(out.Evidence), 2), why)
	}
	if e := f.Estimate; e != nil {
		out.Estimate = &report.Estimate{With: e.With, P50: ms(e.P50), P99: ms(e.P99)}
	}
	if f.Knot != nil {
		out.Waits = r.waitGraph(f.Knot)
	}
	if f.Call.Text != "" {
		out.Call = &report.Call{Kind: f.Call.Kind, Text: f.Call.Text}
	}
	return out
}

func (r *Result) frame(f stack.Frame) report.Frame {
	module := r.module(f)
	return report.Frame{Function: f.Function, File: f.File, Line: f.Line, Module: module.Path, Version: module.Version}
}

func (r *Result) frameWithSource(f stack.Frame) report.Frame {
	frame := r.frame(f)
	frame.Source = r.Evidence.Line(f)
	if r.Evidence.Program.Owns(f) {
		r.Source.Function(f) // so that the capture keeps the whole of it
	} else {
		r.Source.Around(f, sourceContext)
	}
	if frame.Module == "" && f.Own() {
		frame.Module, _ = r.Source.Module(f)
	}
	return frame
}

const sourceContext = 5

// module says whose code a frame is: by its file's path, or else by the build information.
func (r *Result) module(f stack.Frame) stack.Module {
	if module := f.Module(); module.Path != "" || f.Standard() {
		return module
	}
	process := r.Evidence.Manifest.Process
	pkg := f.Package()
	if _, vendored, ok := strings.Cut(f.File, "vendor/"); ok {
		pkg = vendored
	}
	var best stack.Module
	for _, m := range append(slices.Clone(process.Deps), process.Main) {
		if (strings.HasPrefix(pkg+"/", m.Path+"/") || (pkg == "main" && m == process.Main)) && len(m.Path) > len(best.Path) {
			best = stack.Module{Path: m.Path, Version: m.Version}
		}
	}
	if best.Version == "(devel)" {
		best.Version = ""
	}
	return best
}

// round keeps the JSON free of digits that mean nothing.
func round(x float64) float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return 0
	}
	return math.Round(x*1e4) / 1e4
}
