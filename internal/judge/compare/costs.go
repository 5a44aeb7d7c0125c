package compare

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A measure is one kind of cost that profiles give by stack.
type measure struct {
	name  string // in JSON
	title string
	unit  string
	scale float64 // from the profile's unit
	grain float64 // what one sample stands for, in that unit, at Go's default rates; 0 if exact
}

// Held is the cost whose "functions" are holders.
const Held = "held"

var (
	cpuTime    = measure{"cpu", "CPU", milliseconds, 1e-6, 10e6}
	allocated  = measure{"allocated", "Bytes allocated", byteCount, 1, 512 << 10}
	inUse      = measure{"in_use", "Heap in use", byteCount, 1, 512 << 10}
	held       = measure{Held, "Heap kept", byteCount, 1, 0}
	contended  = measure{"contended", "Waiting for locks", milliseconds, 1e-6, 0}
	blocked    = measure{"blocked", "Time blocked", milliseconds, 1e-6, 0}
	goroutines = measure{"goroutines", "Goroutines", count, 1, 0}
	samples    = measure{"samples", "Samples", count, 1, 0}

	measures = []measure{cpuTime, allocated, held, inUse, contended, blocked, goroutines, samples}
)

// A subject is a measure of the whole program, or of one benchmark.
type subject struct {
	measure
	pkg, benchmark string
}

// Costs are what one run spent, and where.
type Costs map[subject]*cost

// A site is a function's calls to one callee.
type site struct{ function, calls string }

// A cost is what one run spent, by site.
type cost struct {
	sites map[site]*spending
	// divisors turns the amounts into amounts per "op", "request" or "second", where that is known.
	divisors map[string]float64
	grain    float64 // the amount that one sample stands for
}

type spending struct {
	amount float64
	file   string
	lines  map[int]float64
}

func newCost(m measure, samples stack.Samples) *cost {
	c := &cost{sites: map[site]*spending{}, divisors: map[string]float64{"": 1}, grain: m.grain * m.scale}
	for _, s := range samples {
		c.add(s.Stack, s.Weight*m.scale)
	}
	return c
}

// ProgramCosts sums the profiles of the whole program. groups are its goroutines, and figures are its run's.
func ProgramCosts(c *capture.Capture, ev *evidence.Evidence, groups stack.Samples, figures map[Figure]float64) Costs {
	costs := Costs{}
	// Where the run has a figure per request, the functions are made to add up to it.
	sum := func(m measure, samples stack.Samples, span time.Duration, perRequest float64) {
		whole := newCost(m, samples)
		whole.divisors["second"], whole.divisors["request"] = span.Seconds(), span.Seconds()*ev.Rate()
		if total := samples.Total() * m.scale; perRequest > 0 && total > 0 {
			whole.divisors["request"] = total / perRequest
		}
		costs[subject{measure: m}] = whole
	}
	if ev.CPU != nil {
		sum(cpuTime, ev.CPU.Samples, ev.CPU.Span, figures[CPUPerRequest])
	}
	if heap := ev.Heap; heap != nil {
		if !heap.Stale {
			sum(allocated, heap.Bytes, heap.Span, figures[BytesPerRequest])
		}
		sum(inUse, heap.InUse, 0, 0)
	}
	if ev.Holders != nil {
		kept := newCost(held, nil)
		for _, h := range ev.Holders.Holders {
			key := site{function: h.ShortPath()}
			kept.sites[key] = cmp.Or(kept.sites[key], &spending{})
			kept.sites[key].amount += float64(h.Bytes)
		}
		costs[subject{measure: held}] = kept
	}
	for m, waits := range map[measure]*evidence.Contention{contended: ev.Mutex, blocked: ev.Block} {
		if waits != nil {
			sum(m, waits.Samples, waits.Span, 0)
		}
	}
	if groups != nil {
		sum(goroutines, groups, 0, 0)
	}
	if p := firstProfile(c, capture.OtherProfile); p != nil {
		var all stack.Samples
		for _, s := range p.Samples {
			all = append(all, stack.Sample{Stack: p.Stack(s), Weight: float64(s.Values[p.Default])})
		}
		sum(samples, all, p.Duration, 0)
	}
	return costs
}

// BenchmarkCosts sums the profiles of lagwhy bench for each benchmark.
func BenchmarkCosts(each []*evidence.Evidence) Costs {
	costs := Costs{}
	for _, ev := range each {
		sum := func(m measure, samples stack.Samples, ops float64) *cost {
			c := newCost(m, samples)
			c.divisors["op"] = max(ops, 1) // with no samples, any number will do
			costs[subject{m, ev.Subject.Package, ev.Subject.Name}] = c
			return c
		}
		if ev.CPU != nil {
			sum(cpuTime, ev.CPU.Samples, ev.Subject.CPUOps)
		}
		if ev.Heap != nil {
			sum(allocated, ev.Heap.Bytes, ev.Subject.HeapOps).grain = 0
		}
	}
	return costs
}

// firstProfile returns nil if there is none that can be read, of which the diagnosis has warned.
func firstProfile(c *capture.Capture, kind capture.Kind) *profile.Profile {
	for _, part := range c.Of(kind) {
		if p, err := profile.Read(part.Open()); err == nil {
			return p
		}
	}
	return nil
}

// add charges amount to the stack's culprit, and notes what that was calling.
func (c *cost) add(frames stack.Stack, amount float64) {
	if len(frames) == 0 {
		return
	}
	at := frames.CulpritIndex()
	if at < 0 {
		// The runtime and the standard library are best known by what their goroutine is for.
		at = len(frames) - 1
		for at > 0 && (frames[at].Package() == "testing" || slices.Contains(scaffolding, frames[at].Function)) {
			at--
		}
	}
	key := site{function: cmp.Or(frames[at].Function, "(unnamed)")}
	if at > 0 && !frames[at].Runtime() {
		key.calls = frames[at-1].Function
	}
	if c.sites[key] == nil {
		c.sites[key] = &spending{file: frames[at].File, lines: map[int]float64{}}
	}
	c.sites[key].amount += amount
	c.sites[key].lines[frames[at].Line] += amount
}

var scaffolding = []string{"runtime.goexit", "runtime.main", "runtime.systemstack", "runtime.mcall"}
