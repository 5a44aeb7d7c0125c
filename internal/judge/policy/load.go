package policy

import (
	"math"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/format/host"
)

// This file grades what bounds a service: failures, backlogs, and its host's limits.

// Failures grades the share of requests that failed. Those that timed out are a symptom of whatever held them up.
// Where most fail at once, every other figure describes failing and not serving.
func Failures(share float64, timedOut bool) Grade {
	g := grade(Errors, share, share >= 0.01, false)
	switch {
	case !g.IsProblem():
	case timedOut:
		g.Level = Symptom
	case Most(share, 1):
		g.Level = Decisive
	}
	return g
}

const (
	// SmallestPileup is the least growth in goroutines that is not the ebb and flow of a service.
	SmallestPileup = 20
	// Multitude is a number of goroutines that weighs on the collector and the scheduler.
	Multitude = 1000
	// Crowd is the goroutines in one place that are worth a note, from one snapshot.
	Crowd = 50
	// StaggeredWaits is the spread in waiting times that tells goroutines that came one by one, and stayed, from a pool.
	StaggeredWaits = 5 * time.Minute
)

// PiledUp reports whether a gain in goroutines is beyond chance, among so many and over so few snapshots.
func PiledUp(first, gained, snapshots int) bool {
	if snapshots < 3 {
		return gained >= max(SmallestPileup, first/10)
	}
	return gained >= max(SmallestPileup, first/50)
}

// Drained reports whether a good part of a gain went once the load had stopped.
func Drained(gained, fell int) bool { return fell > gained/4 }

// Cleared reports whether requests in flight, having been many, came back to a few. Snapshots
// that fall ever later in a stall that comes back look like growth.
func Cleared(backlog, most, now float64) bool { return most >= backlog/2 && now <= backlog/10 }

// EndOnTime reports whether the oldest of some waits is about as long as those that a timer ended.
func EndOnTime(oldest, longestEnded time.Duration) bool { return longestEnded >= oldest*2/3 }

// GetOut reports whether long waits in a place do end. Where a leak is on a path that usually works, those that end are all short.
func GetOut(oldest, longestEnded time.Duration) bool { return longestEnded >= oldest/3 }

// CameSteadily reports whether goroutines were made all through a trace, and not in one burst.
func CameSteadily(count, late int, oldest, window time.Duration) bool {
	return late >= count/4 && late <= count*9/10 && Aged(oldest, window)
}

// Aged reports whether goroutines have been there for long enough to be more than the work in flight as a trace ends.
func Aged(oldest, window time.Duration) bool { return oldest >= window/10 }

// Backlog reports whether a gain in goroutines that do finish is more than chance, beside the requests served.
func Backlog(gained int, requests float64) bool {
	return float64(gained) >= min(requests/50, Multitude)
}

// Pileup grades goroutines whose number will not stop growing, by their share of all. Any such growth counts for half.
func Pileup(share float64) Grade { return grade(Growth, 0.5+share/2, true, true) }

// Parked grades goroutines that one snapshot found in one place. proved says that they can never go on.
func Parked(share float64, proved bool) Grade { return grade(Growth, share, proved, true) }

// Threads grades a rise in the number of threads, which Go never gives back.
func Threads(first, last int) Grade {
	return grade(Growth, 1-Ratio(first, last), false, last-first >= 50 && last >= 2*first)
}

// Dropped grades work that the kernel threw away. On a machine that others fill, any service falls behind at times.
func Dropped(h *evidence.Host, lost, served float64) Grade {
	const fewest = 10
	share := 0.0 // unknown without a count of requests
	if served > 0 {
		share = lost / (lost + served)
	}
	hurts := lost >= fewest && (share >= 0.01 || (served == 0 && lost >= 100*fewest)) && !Contended(h)
	return grade(Limit, share, hurts, lost >= fewest).AtMost(Symptom)
}

// BackedUp reports whether an accept queue was long, or seldom empty as a short one that overflows is.
func BackedUp(queue host.Series) bool {
	waiting := 0
	for _, p := range queue {
		if p.Value >= 4 {
			waiting++
		}
	}
	return queue.Peak() >= 100 || Most(waiting, len(queue))
}

// Contended reports whether other processes kept tasks waiting for the machine's processors.
func Contended(h *evidence.Host) bool {
	return h.Others() >= 0.5 && h.OfMachine(h.MachineBusy) >= 0.9 && (len(h.CPUPressure) == 0 || h.CPUPressure.Rate() >= 0.5)
}

// Neighbours grades what the hypervisor and other processes take. Neither is the program's fault, and both lengthen every wait.
func Neighbours(h *evidence.Host) (stolen, others Grade) {
	share := h.OfMachine(h.Stolen)
	return grade(Time, share, false, share >= 0.05), grade(Time, h.Others()/10, false, Contended(h) && h.CPU.Rate() >= 0.25)
}

// SmallestDescriptorLeak is more than a pool or a burst of clients opens.
const SmallestDescriptorLeak = 100

// Descriptors grades the share of their limit that is open. At the limit, every accept fails.
func Descriptors(used float64) Grade {
	if g := grade(Limit, used, used >= 0.9, false); g.IsProblem() {
		return g
	}
	return grade(Limit, used/4, false, used >= 0.7)
}

const (
	// FewestThrottles is the least stalls that can be set against requests.
	FewestThrottles = fewestStalls
	// SoonAfter a stall, a wait that ends was most likely held up by it. It is the interval at which stalls are read.
	SoonAfter = 20 * time.Millisecond
	// ShortestStall is the least that a request must lose to a quota for that to be blamed.
	ShortestStall = 5 * time.Millisecond
)

// Throttled grades the share of the time for which a quota stopped the process, apart from its cost to requests.
// harmless says that the slow requests were seen not to meet the stalls.
func Throttled(stalled float64, harmless bool) Grade {
	if harmless {
		return grade(Time, stalled/10, false, true)
	}
	return grade(Time, stalled/2, false, true)
}

// Pinned reports whether the quota, and not the machine, is all the CPU there is.
func Pinned(h *evidence.Host) bool { return h.Stalled() >= largeShare }

// StalledClients grades what stalls add to the clients' p99. A request that arrives in one waits where only its client sees it.
func StalledClients(h *evidence.Host, added, p99 time.Duration) Grade {
	return grade(Tail, Ratio(added, p99), h.Stalled() >= 0.01 && added >= ShortestStall && Most(added, p99), false)
}

// FallsBehind grades a service that uses all its quota and answers under half of what it is sent.
func FallsBehind(h *evidence.Host, answered, sent float64) Grade {
	always := h.Quota.ThrottledPeriods.Gain() >= 0.9*h.Quota.Periods.Gain()
	return grade(Limit, h.Stalled(), Pinned(h) && always && sent > 0 && !Most(answered, sent), false)
}

// Frozen grades freezes of the whole process. A host that is merely busy takes less than a second at once, and less than a tenth of the time.
// limit is a watch's, or 0, and met the share of the slowest requests' time that freezes and their backlog account for.
func Frozen(longest, total, window, limit time.Duration, serves bool, met float64) Grade {
	hurts := serves && (longest >= time.Second || (total > longest && Ratio(total, window) >= visibleShare) || (limit > 0 && longest >= limit))
	if hurts && Most(met, 1) {
		return grade(Tail, met, true, true)
	}
	return grade(Time, Ratio(total, window), hurts, true)
}

// Misfit grades a setting that does not fit the machine, and is worth changing though nothing was seen to suffer.
func Misfit(share float64) Grade { return grade(Time, share, false, true) }

// OverLimit grades an amount beside the limit that a watch's user set.
func OverLimit(amount, limit float64) Grade { return grade(Limit, Ratio(amount, limit), true, true) }

// TriggerShare of a watch's limit makes a place the likeliest reason why the trigger fired.
const TriggerShare = 0.2

// Unseen reports whether the trace missed so much of what the clients waited for that its silence clears nothing.
func Unseen(unseenMS, p99MS float64) bool { return unseenMS >= max(p99MS/2, 50) }

// MostNotes keeps what is merely worth knowing from burying the problems.
const MostNotes = 12

// OverQuota reports whether GOMAXPROCS is above a quota, and above the 2 that Go's own choice is never below.
func OverQuota(procs int, cores float64) bool { return procs > max(int(math.Ceil(cores)), 2) }

// Aftermath times its own length from a freeze's start, the backlog that it made has cleared.
const Aftermath = 2

// WithRequests reports whether so many goroutines are what the requests in flight need, such as a connection each.
func WithRequests(goroutines int, inFlight float64) bool { return float64(goroutines) <= 2*inFlight }

// RecordingFelt reports whether recording cost the target more than it does any service: some
// 25 MB for the profiles' compressors, and pauses that are lost among the scheduler's 10 ms slices.
func RecordingFelt(ev *evidence.Evidence) bool {
	cost := ev.Manifest.Footprint
	return cost.SnapshotsSkipped > 0 || cost.Allocated > max(cost.TargetAllocated, 64<<20) || (ev.Trace != nil && ev.Trace.GC.ObservedPause >= 20*time.Millisecond)
}
