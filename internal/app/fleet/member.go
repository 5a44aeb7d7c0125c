package fleet

import (
	"cmp"
	"math"
	"strconv"
	"unique"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A member is the little that is kept of one instance's diagnosis.
type member struct {
	report.FleetInstance
	requests         float64
	typical, slowest map[string]float64 // milliseconds by activity
	shares           map[resource]map[string]share
	settings         map[setting]unique.Handle[string]
	findings         []sighting
	pauseShare       float64 // of the window
	loadLagged       bool    // its generator shaped the clients' figures
	verdict          string  // of its own report
	stopped          bool    // answering, during the window
}

// A resource is something that profiles give by function.
type resource int

const (
	cpuTime resource = iota + 1
	allocated
	inUse
	goroutines
)

// A share is one function's part of a resource, from 0 to 1.
type share struct {
	frame report.Frame
	part  float64
}

// A sighting is a finding as one instance had it.
type sighting struct {
	id, summary string
	problem     bool // and not ignored
	cost        report.Cost
	culprit     *report.Frame
}

func (s sighting) ofLatency() bool { return s.cost.Of == "latency" || s.cost.Of == "tail" }

// A setting is something that all instances are expected to have the same.
type setting struct{ key, label string }

var (
	program   = setting{"program", "Program"}
	goRelease = setting{"go_version", "Go release"}
)

func newMember(name, path string, result *diagnosis.Result) *member {
	r, ev := result.Report, result.Evidence
	service := cmp.Or(r.Service, &report.Service{})
	m := &member{FleetInstance: report.FleetInstance{
		Name: name, Target: service.Target, Capture: path, GoVersion: service.GoVersion, Procs: service.Procs, Seconds: service.Seconds,
		Figures: map[string]float64{}, Findings: []string{},
	}, verdict: r.Verdict, stopped: capture.HasShortfall(ev.Manifest.AllShortfalls(), capture.TargetEnded)}
	m.readFigures(r, ev)
	m.readShares(r, ev)
	m.readSettings(service, ev)
	for _, f := range r.Findings {
		m.Findings = append(m.Findings, f.ID)
		m.findings = append(m.findings, sighting{f.ID, f.Summary, f.Severity == report.Problem && !f.Ignored, f.Cost, f.Culprit})
	}
	return m
}

func (m *member) readFigures(r *report.Report, ev *evidence.Evidence) {
	figures := m.Figures
	if r.Requests != nil || ev.Trace != nil {
		figures["rate"] = 0 // a trace without requests is of an instance that gets none
	}
	if q := r.Requests; q != nil {
		m.requests, m.typical, m.slowest = float64(q.Count), q.Typical, q.Slowest
		figures["rate"], figures["p50_ms"], figures["p99_ms"] = q.Rate, q.P50, q.P99
	}
	if r.Load.HasLatency() {
		figures["load_p50_ms"], figures["load_p99_ms"] = r.Load.P50, r.Load.P99
		m.loadLagged = r.Load.Generator != nil && r.Load.Generator.Limited
	}
	if r.Load.HasFigures() && r.Load.Requests > 0 {
		failed := r.Load.Errors
		for _, cause := range r.Load.Causes {
			if cause.Generator {
				failed -= cause.Count
			}
		}
		figures["error_share"] = round(float64(failed) / float64(r.Load.Requests))
	}
	if ev.CPU != nil && ev.CPU.Span > 0 {
		if figures["cpus"] = round(ev.CPU.Cores()); ev.Serves() {
			figures["cpu_per_request_ms"] = r.CPU.PerRequest
		}
	}
	if ev.Heap != nil {
		figures["in_use_bytes"] = float64(r.Memory.InUse)
		if !ev.Heap.Stale && ev.Heap.Span > 0 {
			if figures["allocated_bytes_per_second"] = r.Memory.AllocatedRate; ev.Serves() {
				figures["bytes_per_request"] = r.Memory.BytesPerRequest
			}
		}
	}
	if r.GC != nil {
		figures["gc_cpu_share"] = r.GC.CPUShare
		if r.GC.Seconds > 0 {
			m.pauseShare = r.GC.PauseTotal / 1000 / r.GC.Seconds
		}
	}
	if r.Goroutines != nil {
		figures["goroutines"] = float64(r.Goroutines.Count)
	}
}

func (m *member) readShares(r *report.Report, ev *evidence.Evidence) {
	m.shares = map[resource]map[string]share{}
	if ev.CPU != nil {
		m.shares[cpuTime] = byFunction(ev.CPU.Samples)
	}
	if ev.Heap != nil {
		m.shares[allocated], m.shares[inUse] = byFunction(ev.Heap.Bytes), byFunction(ev.Heap.InUse)
	}
	if r.Goroutines != nil {
		var groups stack.Samples
		for _, g := range r.Goroutines.Groups {
			groups = append(groups, stack.Sample{Stack: stack.Stack{{Function: g.Function, File: g.File, Line: g.Line}}, Weight: float64(g.Count)})
		}
		m.shares[goroutines] = byFunction(groups)
	}
}

// byFunction keeps the functions with a hundredth of the whole or more, each at its heaviest line.
func byFunction(samples stack.Samples) map[string]share {
	shares, total := map[string]share{}, samples.Total()
	for _, group := range samples.ByCulprit() {
		if total <= 0 || group.Weight < total/100 {
			break
		}
		f := stack.GroupBy(group.Samples, func(s stack.Stack) (stack.Frame, bool) { return s.Culprit(), true })[0].Key
		module := f.Module()
		shares[f.Function] = share{report.Frame{Function: f.Function, File: f.File, Line: f.Line, Module: module.Path, Version: module.Version}, group.Weight / total}
	}
	return shares
}

func (m *member) readSettings(service *report.Service, ev *evidence.Evidence) {
	m.settings = map[setting]unique.Handle[string]{}
	set := func(s setting, value string) {
		if value != "" {
			m.settings[s] = unique.Make(value)
		}
	}
	process := ev.Manifest.Process
	set(program, service.Name)
	set(goRelease, service.GoVersion)
	if service.Procs > 0 {
		set(setting{"gomaxprocs", "GOMAXPROCS"}, strconv.Itoa(service.Procs))
	}
	if process.GoVersion != "" { // the process was described, so a zero is a default
		gogc, limit := strconv.Itoa(cmp.Or(process.GOGC, 100)), "none"
		if process.GOGC < 0 {
			gogc = "off"
		}
		if process.MemoryLimit > 0 && process.MemoryLimit < math.MaxInt64 {
			limit = units.Bytes(float64(process.MemoryLimit))
		}
		set(setting{"gogc", "GOGC"}, gogc)
		set(setting{"gomemlimit", "GOMEMLIMIT"}, limit)
	}
	// pprof alone gives no build information, but the paths of a dependency's files hold its version.
	seen := map[string]bool{}
	for _, s := range stacksOf(ev) {
		for _, f := range s {
			if !seen[f.File] {
				seen[f.File] = true
				set(setting{"module", f.Module().Path}, f.Module().Version)
			}
		}
	}
	for _, module := range process.Deps {
		set(setting{"module", module.Path}, module.Version)
	}
	if process.Main.Version != "(devel)" {
		set(setting{"module", process.Main.Path}, process.Main.Version)
	}
}

func stacksOf(ev *evidence.Evidence) (stacks []stack.Stack) {
	add := func(samples stack.Samples) {
		for _, s := range samples {
			stacks = append(stacks, s.Stack)
		}
	}
	if ev.CPU != nil {
		add(ev.CPU.Samples)
	}
	if ev.Heap != nil {
		add(ev.Heap.Bytes)
		add(ev.Heap.InUse)
	}
	if ev.Goroutines != nil {
		for _, place := range ev.Goroutines.Places {
			stacks = append(stacks, place.Stack)
		}
	}
	return stacks
}

func round(x float64) float64 { return math.Round(x*1e4) / 1e4 }
