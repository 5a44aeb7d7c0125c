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

// kernelTick is the usual period of Linux's clock tick, and a multiple of the next most usual.
const kernelTick = 4 * time.Millisecond

// A pacer is one thread's share of an even schedule. It depends on nothing
// that happens, so a backlog is a number and takes no memory.
type pacer struct {
	origin          time.Duration
	rate            float64
	thread, threads int64
	sways           bool
}

// turn returns the place in the whole schedule of the thread's nth request.
func (p pacer) turn(n int64) int64 { return n*p.threads + p.thread }

// due returns when the thread's nth request should be sent.
func (p pacer) due(n int64) time.Duration {
	offset := time.Duration(min(float64(p.turn(n))*float64(time.Second)/p.rate, float64(never)))
	if p.rate > float64(time.Second/beat) {
		offset = offset.Truncate(beat)
	}
	if p.sways {
		offset += sway(offset)
	}
	return p.origin + offset
}

// sway is a delay that grows to one kernel tick and shrinks again in each second.
// A CPU profile is sampled on those ticks: at a round rate, a rigid schedule keeps
// step with them, and the profile sees the same instant of every request, or none.
// Any whole second still holds exactly the rate.
func sway(offset time.Duration) time.Duration {
	part := offset % time.Second
	return min(part, time.Second-part) * kernelTick / (time.Second / 2)
}

// share returns one thread's part of total.
func share[T int | int64](total T, thread, threads int) T {
	return (total + T(threads-1-thread)) / T(threads)
}
