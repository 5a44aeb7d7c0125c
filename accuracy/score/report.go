package main

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"strings"
)

// An estimate is close when it is within this share of what the control measured.
const estimateTolerance = 0.15

// A report is as much of lagwhy's JSON as marking needs.
type report struct {
	Load *struct {
		latency
		Rate   float64
		Errors int
	}
	Requests *latency
	Findings []finding
}

type latency struct {
	P50 float64 `json:"p50_ms"`
	P99 float64 `json:"p99_ms"`
}

type finding struct {
	Check, Severity string
	Culprit         struct{ Function, Module, Version string }
	Calls           float64 `json:"calls_per_request"`
	Cost            struct{ Of string }
	Estimate        *latency
}

// measured prefers the trace's figures to the client's, as an estimate is of the traced requests.
func (r *report) measured() *latency {
	if r.Requests == nil && r.Load != nil {
		return &r.Load.latency
	}
	return r.Requests
}

func (f finding) String() string {
	text := f.Check
	if f.Culprit.Function != "" {
		text += " at " + path.Base(f.Culprit.Function)
	}
	if f.Calls > 0 {
		text += fmt.Sprintf(" (%.3g calls)", f.Calls)
	}
	return text
}

func describe(problems []finding) string {
	var parts []string
	for _, p := range problems {
		parts = append(parts, p.String())
	}
	return cmp.Or(strings.Join(parts, "; "), "no problem")
}

// A forecast is a finding's estimate, beside what the control measured.
type forecast struct {
	percentile          string
	estimated, measured float64
}

// forecast compares on the percentile that the finding is ranked by. It reports false if there is nothing to compare.
func (f finding) forecast(fixed *latency) (forecast, bool) {
	switch {
	case f.Estimate == nil || fixed == nil:
	case f.Cost.Of == "latency":
		return forecast{"p50", f.Estimate.P50, fixed.P50}, true
	case f.Cost.Of == "tail":
		return forecast{"p99", f.Estimate.P99, fixed.P99}, true
	}
	return forecast{}, false
}

func (f forecast) miss() float64 { return f.estimated/f.measured - 1 }

func (f forecast) isClose() bool { return math.Abs(f.miss()) <= estimateTolerance }

func (f forecast) String() string {
	return fmt.Sprintf("%s estimated %.1f ms, measured %.1f ms (%+.0f%%)", f.percentile, f.estimated, f.measured, 100*f.miss())
}
