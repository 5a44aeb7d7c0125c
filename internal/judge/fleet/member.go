// Package fleet sets the instances of one service side by side, and names those that differ from their peers.
package fleet

import (
	"cmp"
	"math"
	"strconv"
	"unique"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A Service says what one instance is. Only Instance is always known.
type Service struct {
	Instance, Program, GoVersion string
	Procs                        int
	Seconds                      float64 // the measured window
}

// A Member is what is compared of one instance. It is small, and holds none of the evidence.
type Member struct {
	Service
	Figures          map[string]float64 // by their names in the JSON, without those that were not measured
	Requests         float64
	Typical, Slowest map[string]float64 // milliseconds by activity
	Findings         []Sighting         // in rank order
	PauseShare       float64            // of the window
	LoadLagged       bool               // its generator shaped the clients' figures

	shares                     map[resource]map[string]share
	typicalSteps, slowestSteps steps
	settings                   map[Setting]unique.Handle[string]
	stopped                    bool // answering, during the window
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
	frame stack.Frame
	part  float64
}

// A Sighting is a finding as one instance had it.
type Sighting struct {
	ID, Summary string
	Problem     bool // and not ignored
	Cost        policy.Cost
}

func (s Sighting) ofLatency() bool { return s.Cost.Of == policy.Latency || s.Cost.Of == policy.Tail }

// A Setting is something that all instances are expected to have the same.
type Setting struct{ Key, Label string }

var program = Setting{"program", "Program"}

// NewMember reads an instance's evidence, whose goroutines are in groups. The caller adds its figures and findings.
func NewMember(service Service, ev *evidence.Evidence, groups stack.Samples) *Member {
	m := &Member{
		Service: service, Figures: map[string]float64{}, shares: map[resource]map[string]share{goroutines: byFunction(groups)},
		stopped: capture.HasShortfall(ev.Manifest.AllShortfalls(), capture.TargetEnded),
	}
	if ev.CPU != nil {
		m.shares[cpuTime] = byFunction(ev.CPU.Samples)
	}
	if ev.Heap != nil {
		m.shares[allocated], m.shares[inUse] = byFunction(ev.Heap.Bytes), byFunction(ev.Heap.InUse)
	}
	if set := ev.Requests; set != nil {
		m.typicalSteps, m.slowestSteps = stepsOf(set, set.Finished.Typical), stepsOf(set, set.Finished.Slowest)
	}
	m.readSettings(ev)
	return m
}

// byFunction keeps the functions that matter, each at its heaviest line.
func byFunction(samples stack.Samples) map[string]share {
	shares, total := map[string]share{}, samples.Total()
	for _, group := range samples.ByCulprit() {
		if total <= 0 || group.Weight < policy.KeptShare*total {
			break
		}
		f := stack.GroupBy(group.Samples, func(s stack.Stack) (stack.Frame, bool) { return s.Culprit(), true })[0].Key
		shares[f.Function] = share{f, group.Weight / total}
	}
	return shares
}

func (m *Member) readSettings(ev *evidence.Evidence) {
	m.settings = map[Setting]unique.Handle[string]{}
	set := func(s Setting, value string) {
		if value != "" {
			m.settings[s] = unique.Make(value)
		}
	}
	process := ev.Manifest.Process
	set(program, m.Program)
	set(Setting{"go_version", "Go release"}, m.GoVersion)
	if m.Procs > 0 {
		set(Setting{"gomaxprocs", "GOMAXPROCS"}, strconv.Itoa(m.Procs))
	}
	if process.GoVersion != "" { // the process was described, so a zero is a default
		gogc, limit := strconv.Itoa(cmp.Or(process.GOGC, 100)), "none"
		if process.GOGC < 0 {
			gogc = "off"
		}
		if process.MemoryLimit > 0 && process.MemoryLimit < math.MaxInt64 {
			limit = units.Bytes(float64(process.MemoryLimit))
		}
		set(Setting{"gogc", "GOGC"}, gogc)
		set(Setting{"gomemlimit", "GOMEMLIMIT"}, limit)
	}
	// pprof alone gives no build information, but the paths of a dependency's files hold its version.
	seen := map[string]bool{}
	for _, s := range stacksOf(ev) {
		for _, f := range s {
			if !seen[f.File] {
				seen[f.File] = true
				set(Setting{"module", f.Module().Path}, f.Module().Version)
			}
		}
	}
	for _, module := range process.Deps {
		set(Setting{"module", module.Path}, module.Version)
	}
	if process.Main.Version != "(devel)" {
		set(Setting{"module", process.Main.Path}, process.Main.Version)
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
