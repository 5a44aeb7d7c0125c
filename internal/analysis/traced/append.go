package traced

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
)

// Append adds a later trace of the same process, as if it began when s ended, and uses later up.
// A server whose WriteTimeout is shorter than the window is traced in such pieces.
func (s *Summary) Append(later *Summary) {
	shift := s.Duration
	mine := shift.Seconds() / max((shift+later.Duration).Seconds(), 1e-9)
	s.Duration += later.Duration
	s.Start = time.Time{} // the gaps between the pieces leave no one wall clock

	for _, r := range slices.Concat(later.Requests, later.Jobs) {
		r.Start += shift
		for i := range r.Path {
			r.Path[i].Start += shift
		}
	}
	s.Requests, s.Jobs, s.Parked = critpath.Sorted(s.Requests, later.Requests), critpath.Sorted(s.Jobs, later.Jobs), later.Parked
	s.Blocked = later.Blocked
	for _, c := range later.Causes {
		c.ID += len(s.Causes)
	}
	s.Causes = append(s.Causes, later.Causes...)

	blend := func(a, b float64) float64 { return a*mine + b*(1-mine) }
	a, b := &s.Scheduler, later.Scheduler
	a.Busy, a.MeanQueue, a.Starved = blend(a.Busy, b.Busy), blend(a.MeanQueue, b.MeanQueue), blend(a.Starved, b.Starved)
	a.P50, a.P99, a.Max = max(a.P50, b.P50), max(a.P99, b.P99), max(a.Max, b.Max)

	s.GC.append(later.GC, shift)
	s.Pauses = append(s.Pauses, later.Pauses...)
	slices.SortStableFunc(s.Pauses, func(x, y PauseGroup) int { return cmp.Compare(y.Total, x.Total) })
	for _, freeze := range later.Freezes {
		freeze.Start += shift
		s.Freezes = append(s.Freezes, freeze)
	}
	s.appendGroups(later.Groups)
	s.Dials = append(s.Dials, later.Dials...)
	s.Samples, s.BackgroundSamples = append(s.Samples, later.Samples...), append(s.BackgroundSamples, later.BackgroundSamples...)
}

func (gc *GC) append(later GC, shift time.Duration) {
	for _, cycle := range later.Cycles {
		cycle.Start += shift
		gc.Cycles = append(gc.Cycles, cycle)
	}
	for _, cycle := range later.Observed {
		cycle.Start += shift
		gc.Observed = append(gc.Observed, cycle)
	}
	for i, p := range later.Utilisation {
		if i == len(gc.Utilisation) {
			gc.Utilisation = append(gc.Utilisation, p)
		}
		gc.Utilisation[i].Utilization = min(gc.Utilisation[i].Utilization, p.Utilization)
	}
	gc.PauseTotal, gc.PauseMax = gc.PauseTotal+later.PauseTotal, max(gc.PauseMax, later.PauseMax)
	gc.ObservedPause = max(gc.ObservedPause, later.ObservedPause)
	gc.Assist, gc.Background, gc.Idle = gc.Assist+later.Assist, gc.Background+later.Background, gc.Idle+later.Idle
	gc.Assists = append(gc.Assists, later.Assists...)
}

// appendGroups keeps the later groups, to which Parked points, and adds the earlier figures to them.
func (s *Summary) appendGroups(later []*Group) {
	for _, g := range later {
		i := slices.IndexFunc(s.Groups, func(earlier *Group) bool { return earlier.Function == g.Function })
		if i < 0 {
			s.Groups = append(s.Groups, g)
			continue
		}
		earlier := s.Groups[i]
		g.Seen, g.Created, g.Ended = earlier.Seen+g.Created, earlier.Created+g.Created, earlier.Ended+g.Ended
		g.FromRequests += earlier.FromRequests
		for activity, d := range earlier.Time {
			g.Time[activity] += d
		}
		s.Groups[i] = g
	}
}
