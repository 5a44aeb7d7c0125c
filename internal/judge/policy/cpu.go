package policy

import (
	"cmp"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
)

const (
	// shortOfCPU is the share of GOMAXPROCS in use from which queues for a processor grow quickly.
	shortOfCPU = 0.75
	// FewestSamples is the least CPU samples from which a share means anything.
	FewestSamples = 20
	// FewestToPlace samples say where some running was.
	FewestToPlace = 5
	// Samples come every 10 ms of CPU time, give or take. Running by the clock is believed up to SampleSlack times what they show.
	SampleSlack = 1.5
	// LongestSlice is 10 ms, and as much again until the runtime's monitor next looks.
	LongestSlice = 20 * time.Millisecond

	// MostSpots is the number of hot functions that are told apart.
	MostSpots = 4
	// AllocatorShare of a function's cost in allocating and collecting makes garbage its fault, and the rest a part of that.
	AllocatorShare = 1.0 / 3
	// SetupShare of the CPU time or of the bytes is set-up that is repeated, and no pool refilling after a collection.
	SetupShare = 0.1
	// BackgroundShare of the samples outside requests is enough to have taken processors from them.
	BackgroundShare = 0.25
	// WholeJob is the share of some work that its function holds. The rest is the request's ordinary work, and chance.
	WholeJob = 0.8
	// MainCallShare of a function's time makes one of its calls worth naming.
	MainCallShare = 0.4
)

// Outlying reports whether the slowest requests run for so much longer than the typical that they do other work.
func Outlying(slowest, typical time.Duration) bool {
	return slowest >= max(severalTimes*typical, wastedTail)
}

// A Shortage is the reason why CPU time costs a program's users.
type Shortage uint8

// The shortages.
const (
	CPUToSpare  Shortage = iota
	InBenchmark          // CPU time is the result
	AllBusy
	SetsTheRate // clients wait for their replies, and requests only compute
	Computes    // a program without requests keeps a processor busy
)

// ShortageOf says whether the CPU has run out, and how that shows.
func ShortageOf(ev *evidence.Evidence) Shortage {
	switch cpu := ev.CPU; {
	case ev.Benchmark():
		return InBenchmark
	case cpu == nil:
	case cpu.Busy >= shortOfCPU:
		return AllBusy
	case ev.Serves() && ev.ClosedLoop() && cpu.Cores() >= 0.5 && shareOnCPU(ev.Requests.Served.All) >= 0.7:
		return SetsTheRate
	case ev.Trace != nil && !ev.Serves() && cpu.Cores() >= 0.8:
		return Computes
	}
	return CPUToSpare
}

// shareOnCPU returns the share of the requests' time that more or faster CPU would shorten. A queue behind computing is a part of it.
func shareOnCPU(requests critpath.Sample) float64 {
	var on, all float64
	for _, r := range requests {
		for _, s := range r.Path {
			switch all += r.Weight * float64(s.Duration); cmp.Or(s.Cause.Doing, s.Cause).Activity {
			case critpath.Running, critpath.Processor, critpath.Assist, critpath.Sweep:
				on += r.Weight * float64(s.Duration)
			}
		}
	}
	return Ratio(on, all)
}

// CPUTime grades a share of the CPU time. Waste is a problem sooner than work that may be needed.
func CPUTime(ev *evidence.Evidence, share float64, shape Shape) Grade {
	if ev.CPU == nil || ev.CPU.Count < FewestSamples {
		return Grade{}
	}
	const wasted, needed = 0.15, 0.25
	if ShortageOf(ev) != CPUToSpare {
		// With no more clients than processors nothing waits for the CPU, and every benchmark has a hot spot.
		unqueued := ev.Benchmark() || (ev.ClosedLoop() && ev.Load.Concurrency <= ev.Procs)
		return Worst(grade(CPU, share, (shape != Needed && share >= wasted) || (!unqueued && share >= needed), share >= visibleShare), detail(CPU, share))
	}
	// With CPU to spare it is ranked by its share of the machine, and is worth reading if that is visible.
	if ev.CPU.Busy > 0 {
		return Worst(grade(CPU, share*ev.CPU.Busy, false, share*ev.CPU.Busy >= visibleShare), detail(CPU, share).scaled(ev.CPU.Busy))
	}
	return Worst(grade(CPU, share, false, share >= visibleShare), detail(CPU, share))
}

// detail keeps a share that is too small to read about, but large enough to be real.
func detail(of Measure, share float64) Grade {
	return grade(of, share, false, share >= 0.05).AtMost(Detail)
}

func (g Grade) scaled(by float64) Grade {
	g.Cost.Share *= by
	return g
}

// Spinning grades the processors that one function keeps busy outside any request. Nearly a whole one is a loop that never waits.
func Spinning(cores float64, procs int) Grade {
	return grade(CPU, Ratio(cores, float64(procs)), cores >= 0.8, false)
}

// Idle reports whether a program used too little CPU for anything to be learned of it.
func Idle(cpu *evidence.CPU) bool { return cpu.Busy > 0 && cpu.Busy < 0.02 }

// Saturated reports whether the processors are as good as all in use.
func Saturated(busy float64) bool { return busy >= shortOfCPU }

// Outside grades the time that goroutines lost, in a program without requests, beside their working time.
// At least half a goroutine must be waiting at any moment.
func Outside(lost, working, window time.Duration) Grade {
	share := Ratio(lost, lost+working)
	return grade(Time, share, lost >= window/2 && share >= largeTailShare, false)
}

// BackPressure is Outside for a channel. A batch job's bounded channel is there to make its producers
// wait, so it is at fault only if it leaves processors idle and keeps more than one waiting.
func BackPressure(lost, working, window time.Duration, busy float64) Grade {
	if lost < 2*window || Saturated(busy) {
		return Grade{}
	}
	return Outside(lost, working, window)
}

// SmallCalls reports whether so many system calls, in such a time, are too small to be worth a call each.
func SmallCalls(calls int64, took time.Duration) bool {
	return calls >= 1000 && took < time.Duration(calls)*50*time.Microsecond
}

// Waiters grades goroutines that one snapshot found in a queue. A few pass through any; a minute is no passing through.
func Waiters(waiting float64, total int, longest time.Duration) Grade {
	return grade(Time, Ratio(waiting, float64(total)), waiting >= 10 || longest > 0, false)
}

// Contention grades the waiting in a block or mutex profile. Without a known span it cannot be set against anything.
func Contention(waited, span time.Duration) Grade {
	enough := waited >= 100*time.Millisecond
	return grade(Time, Ratio(waited, waited+span), enough && span > 0 && waited >= span, enough)
}

// RunQueues grades what the scheduler's own state shows, which does not say whose fault it is.
func RunQueues(s *evidence.Scheduler, procs int, traced bool) (starved, long Grade) {
	const fewestSamples = 8
	return grade(Time, s.Starved/2, false, s.Starved >= largeShare && (traced || s.Samples >= fewestSamples)),
		grade(Time, s.Busy/2, false, !traced && s.Samples >= fewestStalls && s.MeanQueue >= float64(severalTimes*procs))
}

// UnevenQueues is the share of the samples with one long queue beside an empty one that is worth saying.
const UnevenQueues = 0.1

// Dials grades the connections that one place keeps opening. From one for every five requests, the pool does not work.
func Dials(perSecond, requestsPerSecond float64) Grade {
	often := perSecond >= 10
	return grade(Latency, 0, often && requestsPerSecond > 0 && perSecond >= requestsPerSecond/5, often)
}
