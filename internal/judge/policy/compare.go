package policy

import "math"

// This file says when two sets of runs differ.

const (
	// Alpha bounds the chance of calling any metric changed when none has.
	Alpha = 0.05
	// Confidence is that of the interval round a median, as benchstat has it.
	Confidence = 0.95
	// EnoughRuns a side can judge the twenty or so metrics of a service together.
	EnoughRuns = 8
	// FewestTurns are the runs of both sides that show them to have taken turns: two and two do not.
	FewestTurns = 5
	// Disturbed is how far from its side's median a run counts as being, at most, in median distances.
	// That is about four deviations: one disturbed run is not drift.
	Disturbed = 6
	// NoticeableChange is a change that a reader would not call "the same", whatever the test says.
	NoticeableChange = 0.1
	// MajorActivity is the share of the slowest requests' time from which an activity is worth its row.
	MajorActivity = 0.1
)

// BeyondDrift reports whether two medians are in a ratio that no usable machine drifts by.
func BeyondDrift(a, b float64) bool { return min(a, b) >= 0 && max(a, b) >= 1.5*min(a, b) }

// DriftAllowance is how far apart drift alone can put two sides, in standard deviations of the runs within
// a side. correlation is how closely each run followed the one before. The figures come from the
// simulations in package compare's tests.
func DriftAllowance(runs int, correlation float64) float64 {
	const independent, following = 3, 10
	// Few runs show little of how far the machine wanders.
	return max(EnoughRuns/float64(runs), 1) * (independent + following*correlation)
}

// SameWork reports whether runs served so nearly as many requests that their totals can be compared.
func SameWork(fewest, most float64) bool { return most <= 1.01*fewest }

// SameSize reports whether two sizes differ by no more than the rounding of the printed figures that gave them.
func SameSize(a, b float64) bool { return math.Abs(b/a-1) < 0.02 }

// Moved reports whether a function's cost changed by a visible share of the total, and well past the error of sampling.
func Moved(move, total, variance float64) bool {
	return move > 0.03*total && move > 3*math.Sqrt(variance)
}

// What is held or blocked at one moment mostly follows from the load. Beside requests, it
// has to double or halve, and to move by this much, to be worth reading.
const (
	HeapMove      = 16 << 20
	GoroutineMove = 100
	LockMove      = 0.1 // milliseconds a request
)
