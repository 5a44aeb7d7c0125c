package policy

import (
	"cmp"
	"time"
)

// An Impact is what one cause costs one cohort of requests, such as a route's.
type Impact struct {
	Count float64 // of the cohort's requests
	// The mean time lost to the cause, and the mean latency, of its typical and of its slowest requests.
	Typical, TypicalLatency time.Duration
	Tail, TailLatency       time.Duration
	// Largest says that no cause takes more of the typical request, and
	// LargestInTail that none adds more to the slowest.
	Largest, LargestInTail bool
	// Host is the slowest requests' time that nothing in the process accounts for.
	Host time.Duration
	// Weight is the cohort's share of all requests' time.
	Weight float64
	// Alike says that the requests do one job, so that the slowest can be set beside the typical.
	Alike bool
	// Limited says that the slowest are those that passed a watch's limit.
	Limited bool

	Met      float64 // requests that lost any time
	Affected float64 // those that lost a noticeable time
	Worst    time.Duration
	// Recurrences counts the held-up requests that did not overlap: one stall, however many it caught, is one.
	Recurrences int
	Period      time.Duration // between stalls, if that is regular
	Modes       *Modes        // nil unless the times fall in two groups
}

// Modes are the two times that a step takes, with nothing much between them.
type Modes struct {
	Fast, Slow time.Duration // medians
	SlowShare  float64       // of the requests that make the step
	// FastLatency is the median latency of the requests that meet the fast one.
	FastLatency time.Duration
}

// IsSlow reports whether a time is nearer to the slow mode.
func (m *Modes) IsSlow(d time.Duration) bool { return d > (m.Fast+m.Slow)/2 }

// Excess returns how much more the slowest requests lose than the typical.
func (m Impact) Excess() time.Duration { return max(m.Tail-m.Typical, 0) }

// TypicalShare returns the cause's share of the typical request.
func (m Impact) TypicalShare() float64 { return Ratio(m.Typical, m.TypicalLatency) }

// TailShare returns the share of the slowest requests that is the cause's excess.
func (m Impact) TailShare() float64 { return Ratio(m.Excess(), m.TailLatency) }

// PaidByAll reports whether the typical request spends a visible part of its time there.
func (m Impact) PaidByAll() bool { return m.TypicalShare() >= visibleShare }

// A Shape says whether time could be saved without doing less, and from how much a request that matters.
type Shape struct{ floor time.Duration }

// The shapes of waste, and of work that may be needed.
var (
	Needed = Shape{}
	// Queue is waiting for a turn. Its floor is low, since a queue that the typical request meets grows quickly with the load.
	Queue = Shape{250 * time.Microsecond}
	// Repeated is a loop of calls, a sleep, or a connection, a process or a set-up for each request.
	Repeated = Shape{time.Millisecond}
	// Churn is computing that need not be done. With CPU to spare it harms nothing but the request that does it.
	Churn = Shape{5 * time.Millisecond}
	// Batched is waiting for a batch to fill, which buys throughput with a little latency.
	Batched = Shape{20 * time.Millisecond}
)

const (
	// A cause with largeShare of the typical request, or largeTailShare of the slowest, is worth fixing before the rest.
	largeShare, largeTailShare = 0.25, 0.3
	// Below visibleShare a cause is lost among the others.
	visibleShare = 0.1
	// MeasuredShare of the typical or the slowest requests is the least for which a cause is looked at closely.
	MeasuredShare = 0.02

	// wastedTail is the least that waste must add to the slowest requests: a busy host adds a time slice to any wait.
	wastedTail = 10 * time.Millisecond
	// Needed work makes a tail when it adds tens of milliseconds and multiplies the latency,
	neededTail, severalTimes = 20 * time.Millisecond, 4
	// or adds twice that and multiplies its own time, behind steadier work.
	longTail = 2 * neededTail

	// A host can stall any goroutine once or twice, so a short stall must come back this often.
	fewestStalls = 3
	// loneStall is more than a busy host takes from a process at once.
	loneStall = 250 * time.Millisecond

	// FewestRequests is the least that can be split into typical and slow.
	FewestRequests = 20
	// fewestTypical requests show what is usual for a route.
	fewestTypical = 3
	// A route with less than minorRoute of all requests' time, such as a metrics scrape, is judged only by its latency.
	minorRoute = 0.05
)

// A Harm is the way in which a cause hurts requests.
type Harm uint8

// The harms.
const (
	Harmless    Harm = iota
	InTail           // it makes the slowest requests slow
	InOneMode        // it is quick for some requests and slow for the others
	InTypical        // it wastes much of the typical request
	OverTheSlow      // it is the largest part of a route that is over --slow
)

// Harm says how a cause of the given shape hurts a cohort, if it does.
func (p Policy) Harm(m Impact, shape Shape) Harm {
	waste, usual := shape != Needed, m.Count >= fewestTypical || m.TypicalLatency >= severalTimes*p.Slow || p.Triggered
	switch modes := m.Modes; {
	case m.Limited && m.TailShare() >= largeTailShare && m.Excess() >= wastedTail:
		return InTail
	case waste && usual && m.Weight >= minorRoute && m.TypicalShare() >= largeShare && m.Typical >= shape.floor:
		return InTypical
	case m.Alike && modes != nil && modes.Slow-modes.Fast >= neededTail && m.Recurrences >= fewestStalls &&
		(modes.FastLatency+modes.Slow-modes.Fast >= severalTimes*modes.FastLatency || modes.Slow-modes.Fast >= longTail):
		return InOneMode
	case m.Alike && usual && m.Largest && m.TypicalLatency > p.Slow && m.TypicalShare() >= visibleShare:
		return OverTheSlow
	case m.TailShare() < largeTailShare:
	case waste && m.Weight >= minorRoute && m.Excess() >= max(wastedTail, shape.floor) && m.recurs():
		return InTail
	case m.Alike && m.recurs() && m.Excess() >= neededTail && (m.multiplies() || (m.LargestInTail && m.TailLatency-m.Host > p.Slow)):
		return InTail
	}
	return Harmless
}

func (m Impact) recurs() bool {
	return m.Recurrences >= fewestStalls || m.Worst >= loneStall || (m.Recurrences > 1 && m.Excess() >= longTail && !m.PaidByAll())
}

func (m Impact) multiplies() bool {
	if m.Excess() >= longTail {
		return m.Tail >= severalTimes*m.Typical
	}
	// A step that every request makes takes a few time slices longer whenever its host, or its backend's, is busy.
	return !m.PaidByAll() && m.TailLatency >= severalTimes*m.TypicalLatency && Most(m.Excess(), m.TailLatency)
}

// Shares are what a cause takes of the whole service's requests. Findings are ranked by these, whichever route they hurt.
type Shares struct{ Mean, Typical, Tail float64 }

// PartOf reports whether what a queue's holder does is a part of the queue's story. Costing twice the queue, it is one of its own.
func PartOf(inside, queue Shares) bool {
	return max(inside.Mean, inside.Typical) < 2*max(queue.Mean, queue.Typical)
}

// Time grades a cause that does the given harm to some cohort. Harmless waste is worth
// reading about from a large share. Needed work is not, unless it is the answer.
func (p Policy) Time(m Impact, harm Harm, shape Shape, s Shares) Grade {
	switch {
	case harm == InTail && m.Limited, harm != Harmless && p.Triggered && m.TypicalLatency > p.Slow:
		return grade(Tail, max(s.Tail, s.Mean), true, true).AtLeast(Decisive)
	case harm == InTail:
		return Worst(grade(Tail, s.Tail, true, true), grade(Latency, s.Mean, true, true))
	}
	share := max(s.Mean, s.Typical)
	g := grade(Latency, share, harm != Harmless, share >= visibleShare)
	if harm == Harmless && (shape == Needed || share < largeShare) {
		return g.AtMost(Detail)
	}
	return Worst(g, grade(Tail, s.Tail, harm != Harmless, false))
}

// Noticeable returns the least lost time that counts, in a request of the given latency.
func Noticeable(latency time.Duration) time.Duration {
	return min(max(latency/20, 50*time.Microsecond), time.Millisecond)
}

// Stalled reports whether a request that lost so much was in one of the cause's stalls.
func (m Impact) Stalled(lost time.Duration) bool { return lost-m.Typical >= m.Excess()/4 }

const (
	// Times have two modes if each has leastMode of the requests, and the slow one starts at modeGap times where the fast one ends.
	LeastMode, ModeGap = 0.05, 2.5
	// EpisodeGap joins stalls into one, and a period is regular if each is within PeriodSlack of the mean.
	EpisodeGap, PeriodSlack = 5 * time.Millisecond, 0.2
	// FewestPeriods is the least stalls that show a period.
	FewestPeriods = 3
	// SparedShare of the requests, coming between stalls, show what the service would be without them.
	SparedShare = 0.3
)

// The counts of a step, in one request, that show a loop.
const (
	// ManyCalls is more than a retry or a few shards explain.
	ManyCalls = 5
	// ManySyncs is more than a log and its index need.
	ManySyncs = 3
	// ManySyscalls is what a buffer should have made one.
	ManySyscalls = 20
	// ManySleeps between calls are a poll or a series of retries.
	ManySleeps = 2
)

// Overlapping reports whether making calls at once would save enough of a request to be worth the goroutines.
func Overlapping(saved, latency time.Duration) bool {
	return saved >= 10*time.Millisecond && saved >= latency/3
}

// Gains reports whether an estimate is far enough below the measured latency to be worth giving.
func Gains(measured, estimate time.Duration) bool {
	return Ratio(measured-estimate, measured) >= visibleShare
}

// LongPoll is the least timeout of a wait for an event. A shorter one that always expires is a sleep.
const LongPoll = time.Second

// OftenMet notes a queue that many requests meet, though each only briefly.
func OftenMet(m Impact, s Shares) Grade {
	g := grade(Latency, s.Mean, false, m.Met >= 100 && m.Met >= 0.07*m.Count)
	if s.Mean < visibleShare {
		return g.AtMost(Detail)
	}
	return g
}

// CompareRoutes says which of two impacts is on the slower route. A minor route is slower than no other.
func CompareRoutes(a, b Impact) int {
	latency := func(m Impact) time.Duration {
		if m.Weight < minorRoute {
			return 0
		}
		return m.TypicalLatency
	}
	return cmp.Or(cmp.Compare(latency(a), latency(b)), cmp.Compare(a.Weight, b.Weight))
}

// Several reports whether requests start more than one such goroutine each, as a fan-out does.
func Several(started int, requests float64) bool { return float64(started) >= 1.5*requests }
