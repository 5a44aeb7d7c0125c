package evidence

import (
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/format/runtimelog"
)

// Scheduler is the use of the processors: from the trace where there is one, else from schedtrace.
type Scheduler struct {
	traced.Scheduler
	// The rest come from schedtrace alone.
	Samples   int
	PeakQueue int
	Uneven    float64 // the share of samples in which one processor had a long queue and another none
	Threads   Threads
}

// longQueue is a run queue that work stealing should have evened out.
const longQueue = 8

func (g *gathering) joinScheduler() {
	if samples := g.schedSamples(); len(samples) > 0 {
		g.Scheduler = summariseSched(samples)
		if g.Procs == 0 {
			g.Procs = samples[len(samples)-1].Procs
		}
	}
	if g.Trace != nil {
		if g.Scheduler == nil {
			g.Scheduler = &Scheduler{}
		}
		g.Scheduler.Scheduler = g.Trace.Scheduler
	}
}

// schedSamples returns those of the last run, in the window if that is known.
func (g *gathering) schedSamples() []runtimelog.SchedSample {
	from, to, windowed := g.logWindow()
	var samples []runtimelog.SchedSample
	for _, log := range g.logs {
		for _, run := range log.Runs {
			if len(run.Sched) > 0 {
				samples = nil
			}
			for _, s := range run.Sched {
				if s.Procs > 0 && (!windowed || (s.At >= from && s.At <= to)) {
					samples = append(samples, s)
				}
			}
		}
	}
	return samples
}

func summariseSched(samples []runtimelog.SchedSample) *Scheduler {
	s := &Scheduler{Samples: len(samples), Threads: Threads{samples[0].Threads, samples[len(samples)-1].Threads}}
	each := 1 / float64(len(samples))
	for _, sample := range samples {
		queue, longest, someEmpty := sample.GlobalQueue, 0, false
		for _, n := range sample.LocalQueues {
			queue, longest, someEmpty = queue+n, max(longest, n), someEmpty || n == 0
		}
		s.PeakQueue = max(s.PeakQueue, queue)
		s.MeanQueue += each * float64(queue)
		s.Busy += each * float64(sample.Procs-sample.IdleProcs) / float64(sample.Procs)
		if queue > 0 && sample.IdleProcs > 0 {
			s.Starved += each
		}
		if longest >= longQueue && someEmpty {
			s.Uneven += each
		}
	}
	return s
}
