package route

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Wait is the steps at one line, however it was reached, and who was in their way. Equal waits compare equal.
type Wait struct {
	Kind    Kind
	At      stack.Frame // zero for a step that is at no line
	Label   string
	Blocker critpath.Blocker
	By      stack.Frame // the blocker's line in the application, unless it is just whoever happened to run
}

// WaitOf returns the wait that a cause is a part of.
func (s *Steps) WaitOf(c *critpath.Cause) Wait {
	step := s.Of(c)
	w := Wait{Kind: step.Kind, At: step.Frame(), Label: step.Label, Blocker: c.Blocker}
	if len(c.By) > 0 && slices.Contains([]critpath.Blocker{critpath.Holder, critpath.Pool, critpath.Consumer, critpath.Background}, c.Blocker) {
		if by := c.By.Culprit(); known.Application(by) {
			w.By = by
		}
	}
	return w
}

// A Cost is what one wait cost some requests.
type Cost struct {
	Wait
	Mean  time.Duration
	Worst *critpath.Request // the one that it cost most
	Cause *critpath.Cause   // that had most of it there
}

// Costs splits the requests' mean latency by wait, the largest first.
func (s *Steps) Costs(requests critpath.Sample) []Cost {
	type tally struct {
		Cost
		sum         float64
		last        *critpath.Request
		lost, worst time.Duration // by last, and by Worst
	}
	var tallies []*tally
	byWait, byCause := map[Wait]*tally{}, make([]*tally, len(s.byCause))
	for _, r := range requests {
		for _, segment := range r.Path {
			t := byCause[segment.Cause.ID]
			if t == nil {
				wait := s.WaitOf(segment.Cause)
				if t = byWait[wait]; t == nil {
					t = &tally{Cost: Cost{Wait: wait}}
					byWait[wait], tallies = t, append(tallies, t)
				}
				byCause[segment.Cause.ID] = t
			}
			if t.last != r {
				t.last, t.lost = r, 0
			}
			t.sum, t.lost = t.sum+r.Weight*float64(segment.Duration), t.lost+segment.Duration
			if t.lost >= t.worst {
				t.Worst, t.worst = r, t.lost
			}
		}
	}
	costs, count := make([]Cost, len(tallies)), requests.Count()
	for i, t := range tallies {
		t.Mean = time.Duration(t.sum / count)
		t.Cause = largestCause(slices.DeleteFunc(slices.Clone(t.Worst.Path), func(s critpath.Segment) bool { return byCause[s.Cause.ID] != t }))
		costs[i] = t.Cost
	}
	slices.SortStableFunc(costs, func(a, b Cost) int { return cmp.Compare(b.Mean, a.Mean) })
	return costs
}

// largestCause prefers any cause that has a stack to running that no sample caught.
func largestCause(segments []critpath.Segment) *critpath.Cause {
	times, best := map[*critpath.Cause]time.Duration{}, segments[0].Cause
	for _, s := range segments {
		times[s.Cause] += s.Duration
		if cmp.Or(cmp.Compare(min(len(s.Cause.At), 1), min(len(best.At), 1)), cmp.Compare(times[s.Cause], times[best])) > 0 {
			best = s.Cause
		}
	}
	return best
}
