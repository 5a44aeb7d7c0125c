package critpath

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Request is one request and its critical path.
type Request struct {
	Handler   string // the function that serves it; empty when no stack named one
	Name      string // its route's pattern, or its task's name, where the trace has one
	Protocol  string // a server's, Task or Loop
	Goroutine uint64

	Start   time.Duration // from the start of the trace
	Latency time.Duration
	Path    Path // from Start, for exactly Latency
	// Branches are the first of the goroutines that were started for it and ended before it did, on its path or not.
	Branches []Branch

	// Lead is how much sooner it would have ended, had the last branch of each fan-out finished with the one before it.
	Lead time.Duration

	// Weight is how many requests this one stands for. It is 1 until there
	// are too many to keep, and stays 1 for those with a rare latency.
	Weight float64
	// Unfinished says that the trace ended first, so Latency is the least that it took.
	Unfinished bool
	// Stream says that it lasts for as long as its client listens, so that its length is no latency.
	Stream bool
}

// A Branch is the life of a goroutine that was started for a request.
type Branch struct {
	Goroutine  uint64
	At         stack.Stack // where it last waited in the application, or else began
	Start, End time.Duration
}

// The protocols of requests that no server's row recognised.
const (
	Task = "task" // one of the user's trace tasks or regions
	Loop = "loop" // what a goroutine did between two of its waits for work
)

// End returns when the request ended.
func (r *Request) End() time.Duration { return r.Start + r.Latency }

// Lost returns the request's time that went to the given causes.
func (r *Request) Lost(to func(*Cause) bool) time.Duration {
	var lost time.Duration
	for i := range r.Path {
		if to(r.Path[i].Cause) {
			lost += r.Path[i].Duration
		}
	}
	return lost
}

// A Sample is weighted requests, fastest first. Samples share their requests: do not change one.
type Sample []*Request

// Sorted returns the requests of all the samples as one.
func Sorted(samples ...Sample) Sample {
	all := slices.Concat(samples...)
	slices.SortFunc(all, func(a, b *Request) int {
		return cmp.Or(cmp.Compare(a.Latency, b.Latency), cmp.Compare(a.Start, b.Start), cmp.Compare(a.Goroutine, b.Goroutine))
	})
	return all
}

// Count returns how many requests the sample stands for.
func (s Sample) Count() float64 {
	count := 0.0
	for _, r := range s {
		count += r.Weight
	}
	return count
}

// Where returns the requests that keep accepts.
func (s Sample) Where(keep func(*Request) bool) Sample {
	var kept Sample
	for _, r := range s {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// Between returns the requests between two ranks, where 0 is the fastest and 1 the slowest.
// It is empty only if s is.
func (s Sample) Between(low, high float64) Sample {
	total, below := s.Count(), 0.0
	first, last := len(s), len(s)
	for i, r := range s {
		// A request counts as being where the middle of its weight is.
		middle := (below + r.Weight/2) / total
		below += r.Weight
		if middle >= low && first == len(s) {
			first = i
		}
		if middle > high {
			last = i
			break
		}
	}
	if first >= last && len(s) > 0 {
		first = min(first, len(s)-1)
		last = first + 1
	}
	return s[first:last]
}

// Percentile returns the latency that the given share of the requests do not exceed.
func (s Sample) Percentile(share float64) time.Duration {
	remaining := share * s.Count()
	for i, r := range s {
		if remaining -= r.Weight; remaining <= 1e-9 || i == len(s)-1 {
			return r.Latency
		}
	}
	return 0
}

// Mean returns the mean of a time that each request has.
func (s Sample) Mean(of func(*Request) time.Duration) time.Duration {
	if len(s) == 0 {
		return 0
	}
	sum := 0.0
	for _, r := range s {
		sum += r.Weight * float64(of(r))
	}
	return time.Duration(sum / s.Count())
}

// MeanLatency returns the mean latency.
func (s Sample) MeanLatency() time.Duration {
	return s.Mean(func(r *Request) time.Duration { return r.Latency })
}

// Breakdown returns the mean time in each activity.
func (s Sample) Breakdown() (mean Breakdown) {
	var sums [Activities]float64
	for _, r := range s {
		for activity, d := range r.Path.Breakdown() {
			sums[activity] += r.Weight * float64(d)
		}
	}
	if count := s.Count(); count > 0 {
		for activity, sum := range sums {
			mean[activity] = time.Duration(sum / count)
		}
	}
	return mean
}
