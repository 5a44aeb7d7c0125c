package route

import (
	"math"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Cohort is requests that are set beside one another. All, Typical and Slowest are empty only together.
type Cohort struct {
	Count                 float64
	All, Typical, Slowest critpath.Sample
	TailShare             float64 // the share of All that is in Slowest
	// Limit is set where Slowest is the requests that passed a watch's limit. The user has called each of them too slow.
	Limit time.Duration
}

const (
	// UsualTail is the share of requests that are the slowest. It is widened until it holds smallestTail of them.
	UsualTail                = 0.01
	widestTail, smallestTail = 0.2, 10
	// fewestSlow requests are a tail by themselves, if the rest of a widened one is within ordinary of the typical latency.
	fewestSlow, ordinary = 3, 1.25
)

// NewCohort takes the requests from p40 to p60 for the typical ones.
func NewCohort(all critpath.Sample) Cohort {
	count := math.Round(all.Count())
	tail := min(max(UsualTail, math.Ceil(100*smallestTail/count)/100), widestTail)
	c := Cohort{Count: count, All: all, TailShare: tail, Typical: all.Between(0.4, 0.6), Slowest: all.Between(1-tail, 1)}
	c.dropPadding()
	return c
}

// dropPadding takes the ordinary requests out of a widened tail. They would
// dilute its cause, and a short window would miss what a long one finds.
func (c *Cohort) dropPadding() {
	if c.TailShare == UsualTail {
		return
	}
	// Beside those that are truly slow, one that is a little over the typical latency is ordinary too.
	typical := c.Typical.MeanLatency()
	limit := max(time.Duration(ordinary*float64(typical)), typical+(c.Slowest.MeanLatency()-typical)/4)
	slow := c.Slowest.Where(func(r *critpath.Request) bool { return r.Latency > limit })
	if n := slow.Count(); len(slow) < len(c.Slowest) && n >= max(fewestSlow, UsualTail*c.Count) {
		c.Slowest, c.TailShare = slow, n/c.Count
	}
}

// splitAt makes the tail the requests above limit, if there are any. usual stands in
// for the typical ones where none is below it.
func (c *Cohort) splitAt(limit time.Duration, usual critpath.Sample) {
	first := slices.IndexFunc(c.All, func(r *critpath.Request) bool { return r.Latency > limit })
	if limit == 0 || first < 0 {
		return
	}
	c.Limit, c.Typical, c.Slowest = limit, usual, c.All[first:]
	if c.TailShare = c.Slowest.Count() / c.All.Count(); first > 0 {
		c.Typical = c.All[:first].Between(0.4, 0.6)
	}
}

// AtLeast reports whether so many of the requests had not ended that the slowest's figures are lower bounds.
func (c *Cohort) AtLeast() bool {
	return c.Count-c.All.Where(ended).Count() >= c.Slowest.Count()/2 && c.Count > 0
}

// Samples returns the CPU samples that were taken on the requests' paths, each with its request's weight.
// In a trace without samples, the ends of time slices stand in for them.
func Samples(requests critpath.Sample) stack.Samples {
	var samples stack.Samples
	index := map[*critpath.Cause]int{}
	for _, r := range requests {
		for _, s := range r.Path {
			if s.Cause.Activity != critpath.Running || s.Count == 0 || len(s.Cause.At) == 0 {
				continue
			}
			if _, seen := index[s.Cause]; !seen {
				index[s.Cause], samples = len(samples), append(samples, stack.Sample{Stack: s.Cause.At})
			}
			samples[index[s.Cause]].Weight += r.Weight * float64(s.Count)
		}
	}
	return samples
}
