package load

import (
	"math"
	"time"
)

// never is later than any reading of the clock, and can still be added to.
const never = time.Duration(math.MaxInt64 / 2)

// beat is the finest step of a schedule. Waking costs more than sending, so
// above 4,000 requests a second, several are due on each beat.
const beat = 250 * time.Microsecond

// A pacer is one thread's share of an even schedule. It depends on nothing
// that happens, so a backlog is a number and takes no memory.
type pacer struct {
	origin          time.Duration
	rate            float64
	thread, threads int64
}

// turn returns the place in the whole schedule of the thread's nth request.
func (p pacer) turn(n int64) int64 { return n*p.threads + p.thread }

// due returns when the thread's nth request should be sent.
func (p pacer) due(n int64) time.Duration {
	offset := time.Duration(min(float64(p.turn(n))*float64(time.Second)/p.rate, float64(never)))
	if p.rate > float64(time.Second/beat) {
		offset = offset.Truncate(beat)
	}
	return p.origin + offset
}

// share returns one thread's part of total.
func share[T int | int64](total T, thread, threads int) T {
	return (total + T(threads-1-thread)) / T(threads)
}
