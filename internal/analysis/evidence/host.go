package evidence

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/trend"
	"github.com/lagwhy/lagwhy/internal/format/host"
)

// Host is what Linux measured of the process and its machine.
type Host struct {
	*host.File
	// Quota is the one that stopped the process longest, or else the smallest. It is nil without one.
	Quota  *host.Quota
	Stalls []Stall // by Quota, in order
	// Limit is the memory limit with the least room left, or nil.
	Limit *host.MemoryLimit
}

// A Stall is a time in which a quota kept the process from running. Its edges are estimates.
type Stall struct{ From, To time.Time }

// Length returns how long the stall lasted.
func (s Stall) Length() time.Duration { return s.To.Sub(s.From) }

func newHost(file *host.File) *Host {
	h := &Host{File: file}
	if len(file.Quotas) > 0 {
		h.Quota = slices.MaxFunc(file.Quotas, func(a, b *host.Quota) int {
			return cmp.Or(cmp.Compare(a.Throttled.Gain(), b.Throttled.Gain()), cmp.Compare(b.Cores(), a.Cores()))
		})
		h.Stalls = findStalls(h.Quota, file.CPU)
	}
	if len(file.Memory) > 0 {
		h.Limit = slices.MinFunc(file.Memory, func(a, b *host.MemoryLimit) int {
			return cmp.Compare(a.Bytes-a.Used.Peak(), b.Bytes-b.Used.Peak())
		})
	}
	return h
}

// findStalls places throttled time on the clock. The kernel adds to the counter
// when a period ends and lets the cgroup run again, so a stall ends where the
// counter moves. The counter is a sum over an unknown number of processors, so
// it only bounds the length; the process's CPU time shows when it last ran.
func findStalls(q *host.Quota, cpu host.Series) (stalls []Stall) {
	const readingGap, mostAtOnce = 20 * time.Millisecond, 100
	var ran, lastEnd time.Time
	next := 1
	for i := 1; i < len(q.Throttled); i++ {
		before, now := q.Throttled[i-1], q.Throttled[i]
		for ; next < len(cpu) && cpu[next].Time.Before(now.Time); next++ {
			if cpu[next].Value > cpu[next-1].Value {
				ran = cpu[next].Time
			}
		}
		if now.Value <= before.Value {
			continue
		}
		// A late reading covers several periods.
		periods := min(max(q.ThrottledPeriods[i].Value-q.ThrottledPeriods[i-1].Value, 1), mostAtOnce)
		// No fewer processors than this can use the quota up.
		seconds := (now.Value - before.Value) / periods / math.Ceil(q.Cores())
		length := time.Duration(min(seconds, q.Period.Seconds()) * float64(time.Second))
		if periods == 1 && !ran.IsZero() {
			length = min(length, now.Time.Sub(ran))
		}
		end := now.Time.Add(-min(now.Time.Sub(before.Time), readingGap) / 2)
		for back := time.Duration(periods) - 1; back >= 0; back-- {
			s := Stall{To: end.Add(-back * q.Period)}
			if s.From = s.To.Add(-length); s.From.Before(lastEnd) {
				s.From = lastEnd
			}
			if s.Length() > 0 {
				stalls, lastEnd = append(stalls, s), s.To
			}
		}
	}
	return stalls
}

// StallsIn returns the stalls that overlap a time.
func (h *Host) StallsIn(from, to time.Time) []Stall {
	first, _ := slices.BinarySearchFunc(h.Stalls, from, func(s Stall, t time.Time) int { return s.To.Compare(t) })
	end, _ := slices.BinarySearchFunc(h.Stalls, to, func(s Stall, t time.Time) int { return s.From.Compare(t) })
	return h.Stalls[first:max(first, end)]
}

// Stalled returns the share of the time that a quota kept the process from running.
func (h *Host) Stalled() float64 {
	var total time.Duration
	for _, s := range h.Stalls {
		total += s.Length()
	}
	return shareOf(total.Seconds(), h.End.Sub(h.Start).Seconds())
}

// OfMachine returns one of the machine's times as a share of all its processors' time.
func (h *Host) OfMachine(seconds host.Series) float64 {
	return shareOf(seconds.Gain(), h.MachineTotal.Gain())
}

// Others returns the share of the machine that other processes used.
func (h *Host) Others() float64 {
	return shareOf(h.MachineBusy.Gain()-h.CPU.Gain(), h.MachineTotal.Gain())
}

// Trend returns how one of the host's series moved.
func Trend(s host.Series) trend.Trend {
	points := make([]trend.Point, len(s))
	for i, p := range s {
		points[i] = trend.Point{At: p.Time.Sub(s[0].Time).Seconds(), Value: p.Value}
	}
	return trend.Of(points)
}

func shareOf(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(max(part/whole, 0), 1)
}
