package watch

import (
	"slices"
	"time"
)

// A point is a time, in milliseconds since 1970, and a value.
type point [2]float64

// A series is one figure's past, in bounded memory: the latest values as they
// came, and the whole watch in steps that widen as it goes on.
type series struct {
	latest value
	recent []point
	whole  []point
	step   float64
}

const (
	recentPoints = 3600
	chartPoints  = 600
)

func milliseconds(t time.Time) float64 { return float64(t.UnixMilli()) }

// add takes v, unless a better source is giving the same figure.
func (s *series) add(v value) bool {
	if v.grade < s.latest.grade && s.current(v.at) {
		return false
	}
	s.latest = v
	p := point{milliseconds(v.at), v.amount}
	if n := len(s.recent); n > 0 {
		p[0] = max(p[0], s.recent[n-1][0]) // the trace runs behind the other sources
	}
	if len(s.recent) >= recentPoints+recentPoints/8 {
		s.recent = slices.Delete(s.recent, 0, len(s.recent)-recentPoints)
	}
	s.recent = append(s.recent, p)
	s.step = max(s.step, 1)
	for s.whole = appendPeak(s.whole, p, s.step); len(s.whole) > chartPoints; {
		s.step *= 2
		s.whole = peaks(s.whole, s.step)
	}
	return true
}

// current reports whether the latest value still stands.
func (s *series) current(now time.Time) bool { return now.Sub(s.latest.at) < s.latest.lasts }

// since returns about chartPoints points at most, from one time to another.
func (s *series) since(from, to time.Time) []point {
	start, points := milliseconds(from), s.recent
	if len(s.recent) >= recentPoints && s.recent[0][0] > start {
		points = s.whole
	}
	first, _ := slices.BinarySearchFunc(points, start, func(p point, t float64) int { return int(p[0] - t) })
	step := 1.0
	for step*chartPoints < milliseconds(to)-start {
		step *= 2 // so that steps stay put as the range moves on
	}
	return peaks(points[first:], step)
}

// peaks keeps the highest point of each step, so that no spike is averaged away.
func peaks(points []point, step float64) []point {
	kept := []point{}
	for _, p := range points {
		kept = appendPeak(kept, p, step)
	}
	return kept
}

func appendPeak(points []point, p point, step float64) []point {
	last := len(points) - 1
	if last < 0 || int64(points[last][0]/step) != int64(p[0]/step) {
		return append(points, p)
	}
	if p[1] >= points[last][1] {
		points[last] = p
	}
	return points
}
