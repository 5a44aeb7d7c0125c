package traced

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// Live follows a trace that is still being written, a generation at a time.
// Its memory follows the live goroutines, however long it runs. The zero value is ready to use.
type Live struct {
	// Longest, if set, is the age at which a request is taken for a stream, and no longer counts.
	Longest time.Duration
	// Skip, if set, leaves out the requests of the handlers that it accepts.
	Skip func(handler string) bool

	analysis *analysis
	joined   *joined
	served   bool // a server's request was seen, so tasks outside requests are background work
}

// A Period is what one generation says.
type Period struct {
	Duration time.Duration

	Requests        int // that ended in it
	P50, P99, Worst time.Duration
	Oldest          time.Duration // of the requests in flight at its end
	Handler         string        // of the slowest request, ended or not
	Frozen          time.Duration // the longest freeze, in a process that has served requests

	Cycles          int
	Heap, Live      int64 // at its end, and after its last cycle; 0 if unknown
	Allocated       int64
	Pause           time.Duration // the longest, other than lagwhy's
	SchedulerP99    time.Duration
	ProcessorsInUse float64
}

const (
	// mostRemembered is the stacks, strings, causes and tasks at which the analysis starts afresh.
	mostRemembered = 50_000
	// liveQuota is small because only the requests' latencies are used.
	liveQuota = 4
)

// Add reads the next generation, which comes as a trace of its own.
func (l *Live) Add(generation Source) (Period, error) {
	fresh := l.analysis == nil || l.remembered() > mostRemembered
	events, err := generation.Next()
	if fresh && len(events) == 0 {
		return Period{}, err
	}
	if fresh {
		l.joined = newJoined()
		l.analysis = newAnalysis(l.joined, events[0].Time)
		l.analysis.sampler.quota = liveQuota
	}
	a, j := l.analysis, l.joined
	j.begin(generation, a.machine.Goroutines)
	var period Period
	from := a.now
	for ; len(events) > 0; events, err = generation.Next() {
		for i := range events {
			e := &events[i]
			// A range that is under way was seen to begin in an earlier generation.
			if (e.Clipped && !fresh) || !j.translate(e) {
				continue
			}
			if e.Kind == exectrace.HeapAlloc && a.collector.heap > 0 {
				period.Allocated += max(int64(e.Value)-a.collector.heap, 0)
			}
			e.Time = max(e.Time, a.summary.Origin+int64(a.now)) // generations overlap a little
			a.event(e)
		}
	}
	if !errors.Is(err, io.EOF) {
		return Period{}, err
	}
	period.Duration = a.now - from
	l.takeRequests(&period)
	l.takeRuntime(&period)
	l.takeFreezes(&period)
	return period, nil
}

func (l *Live) remembered() int {
	a := l.analysis
	return len(l.joined.stacks) + len(l.joined.strings) + len(a.causes) + len(a.tasks) + len(a.sampler.bands)
}

// counts reports whether a request of h's is one of the program's. Beside a named server, tasks and loops are background work.
func (l *Live) counts(h *handler, named bool, latency time.Duration) bool {
	served := named || (!l.served && (h.loop == nil || (h.loop.network && h.loop.waitsForWork())))
	return served && (l.Longest == 0 || latency < l.Longest) && (l.Skip == nil || !l.Skip(h.function))
}

// takeRequests empties the sampler into p, and looks at the requests in flight.
func (l *Live) takeRequests(p *Period) {
	a := l.analysis
	l.served = l.served || a.named > 0
	var ended critpath.Sample
	for _, b := range a.sampler.bands {
		for _, r := range b.weighted() {
			if r.Handler = b.handler.function; !r.Stream && l.counts(b.handler, r.Protocol != critpath.Task && r.Protocol != critpath.Loop, r.Latency) {
				ended = append(ended, r)
			}
		}
		b.count, b.kept = 0, b.kept[:0]
	}
	a.sampler.requests, a.sampler.segments, a.sampler.quota = 0, 0, liveQuota
	if ended = critpath.Sorted(ended); len(ended) > 0 {
		worst := ended[len(ended)-1]
		p.Requests, p.P50, p.P99 = int(ended.Count()+0.5), ended.Percentile(0.5), ended.Percentile(0.99)
		p.Worst, p.Handler = worst.Latency, worst.Handler
	}
	for _, g := range a.goroutines {
		if !a.inFlight(g) || g.request.stream || g.request.paused {
			continue
		}
		r := &g.request
		if age := a.now - r.start; age > p.Oldest && l.counts(r.handler, r.server != nil, age) {
			if p.Oldest = age; age > p.Worst {
				p.Handler = r.handler.function
			}
		}
	}
}

// takeRuntime moves the collector's and the scheduler's sums into p.
func (l *Live) takeRuntime(p *Period) {
	a := l.analysis
	gc := &a.summary.GC
	cycles := slices.Concat(gc.Observed, gc.Cycles)
	if p.Cycles = len(cycles); p.Cycles > 0 {
		p.Live = cycles[p.Cycles-1].Live
	}
	p.Heap, p.Pause = a.collector.heap, gc.PauseMax
	for _, pauses := range a.collector.byCause {
		p.Pause = max(p.Pause, time.Duration(pauses.worst))
	}
	p.SchedulerP99 = a.scheduler.latency.percentile(0.99)
	if p.Duration > 0 {
		p.ProcessorsInUse = float64(a.scheduler.running) / float64(p.Duration)
	}
	clear(a.collector.byCause)
	*gc, a.scheduler.latency, a.scheduler.running = GC{}, histogram{}, 0
}

func (l *Live) takeFreezes(p *Period) {
	for _, f := range l.analysis.summary.Freezes {
		if l.served {
			p.Frozen = max(p.Frozen, f.Duration)
		}
	}
	l.analysis.summary.Freezes = nil
}
