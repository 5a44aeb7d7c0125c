package evidence

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// CPU is where the processor time went.
type CPU struct {
	// Samples are in nanoseconds. They leave out lagwhy's footprint, and
	// marking on idle processors, which takes nothing from the program.
	Samples stack.Samples
	Total   time.Duration
	Idle    time.Duration // the marking that is left out
	Span    time.Duration // 0 if unknown
	Count   int           // of samples, which says how far shares can be trusted
	// Busy is the share of GOMAXPROCS in use; 0 if unknown.
	Busy float64

	// Used is all the CPU time that the program took. It is Total, unless the samples are a trace's and cover only a part of it.
	Used time.Duration

	benchmark bool
}

// SamplePeriod is that of Go's CPU profiler.
const SamplePeriod = 10 * time.Millisecond

// Cores returns the processors' worth of time in use, or 0 if the span is unknown.
func (c *CPU) Cores() float64 {
	if c.Span == 0 {
		return 0
	}
	return c.Used.Seconds() / c.Span.Seconds()
}

// Share returns the share of all samples that are the given ones.
func (c *CPU) Share(samples stack.Samples) float64 {
	if c.Total == 0 {
		return 0
	}
	return samples.Total() / float64(c.Total)
}

func (g *gathering) joinCPU() {
	cpu := &CPU{}
	profiles := g.profiles[capture.CPU]
	for _, p := range profiles {
		samples := column(p.Profile, "cpu")
		if p.Column("cpu") < 0 && len(p.Types) > 0 {
			samples = scaled(column(p.Profile, p.Types[0].Name), float64(SamplePeriod))
		}
		cpu.Samples = append(cpu.Samples, samples...)
		cpu.Span += p.Duration
	}
	if len(profiles) == 0 {
		// An interrupted collection has no profile, but its samples are in the trace.
		if g.Trace == nil || len(g.Trace.Samples) == 0 {
			return
		}
		cpu.Samples, cpu.Span = scaled(g.Trace.Samples, float64(SamplePeriod)), g.Trace.Duration
	}
	kept := cpu.Samples[:0]
	for _, s := range cpu.Samples {
		traits := known.Of(s.Stack)
		cpu.benchmark = cpu.benchmark || traits.Any(known.Benchmark)
		switch {
		case s.Weight <= 0 || traits.Any(known.Footprint|known.TraceEvent):
		case traits.Any(known.GCIdle):
			cpu.Idle += time.Duration(s.Weight)
		default:
			kept = append(kept, s)
		}
	}
	cpu.Samples, cpu.Total = kept, time.Duration(kept.Total())
	if cpu.Used = cpu.Total; len(profiles) == 0 && g.Manifest.Command == "" {
		cpu.Used = time.Duration(g.Trace.Scheduler.Busy * float64(g.Procs) * float64(g.Trace.Duration))
	}
	cpu.Count = int(cpu.Total / SamplePeriod)
	if g.Trace != nil {
		cpu.Busy = g.Trace.Scheduler.Busy
	} else if g.Procs > 0 {
		cpu.Busy = min(cpu.Cores()/float64(g.Procs), 1)
	}
	if g.Window == 0 {
		g.Window = cpu.Span
	}
	g.CPU = cpu
	g.warnOfStarvation()
}

// warnOfStarvation sets the time that goroutines ran, by the clock, beside the CPU time that they got.
func (g *gathering) warnOfStarvation() {
	if g.Trace == nil || g.CPU.Span < time.Second {
		return
	}
	held := g.ProcessorsHeld()
	if q := g.PodQuota(); q != nil && q.Cores() < held {
		return // that is a finding
	}
	if held >= 0.5 && g.CPU.Cores() < held/2 {
		g.warn("goroutines ran on %s processors but got only %s of CPU: other processes or a quota took the rest, and that lengthens every wait",
			units.Number(held), units.Number(g.CPU.Cores()))
	}
}

func scaled(samples stack.Samples, by float64) stack.Samples {
	out := make(stack.Samples, len(samples))
	for i, s := range samples {
		out[i] = stack.Sample{Stack: s.Stack, Weight: s.Weight * by}
	}
	return out
}
