package mmu

import (
	"slices"
	"time"
)

// A curve holds the time lost so far, which is linear between its corners, and
// finds the windows in which it rises most.
type curve struct {
	corners []corner
	slope   float64 // since the last corner
	limit   int     // of corners, at which they are searched and thinned
	done    int64   // windows that end before this have been searched
	worst   []Point
}

type corner struct {
	time int64
	lost float64 // nanoseconds
}

const (
	leastLimit = 1 << 16
	// A corner of some age can only start a window at least that long, so old
	// corners are kept no closer than their age divided by precision.
	precision = 1024
)

func newCurve(windows []time.Duration) curve {
	c := curve{limit: leastLimit}
	for _, w := range windows {
		c.worst = append(c.worst, Point{Window: w, Utilization: 1})
	}
	return c
}

// set gives the share that is being lost from now on.
func (c *curve) set(now int64, slope float64) {
	if len(c.corners) == 0 {
		c.corners, c.slope = append(c.corners, corner{time: now}), slope
		for i := range c.worst {
			c.worst[i].Start = now
		}
	}
	if slope == c.slope {
		return
	}
	c.corners, c.slope = c.upTo(now), slope
	if len(c.corners) >= c.limit {
		for i := range c.worst {
			search(c.corners, c.done, &c.worst[i])
		}
		c.done = now
		c.thin(now)
	}
}

func (c *curve) upTo(now int64) []corner {
	last := c.corners[len(c.corners)-1]
	if now <= last.time {
		return c.corners
	}
	return append(c.corners, corner{now, last.lost + c.slope*float64(now-last.time)})
}

func (c *curve) thin(now int64) {
	kept := c.corners[:1]
	for i := 1; i < len(c.corners)-1; i++ {
		if next := c.corners[i+1].time; next-kept[len(kept)-1].time > (now-next)/precision {
			kept = append(kept, c.corners[i])
		}
	}
	c.corners = append(kept, c.corners[len(c.corners)-1])
	c.limit = max(leastLimit, 2*len(c.corners))
}

func (c *curve) mean(now int64) float64 {
	if len(c.corners) == 0 || now <= c.corners[0].time {
		return 1
	}
	corners := c.upTo(now)
	return 1 - corners[len(corners)-1].lost/float64(now-corners[0].time)
}

func (c *curve) points(now int64) []Point {
	points := slices.Clone(c.worst)
	if len(c.corners) == 0 {
		return points
	}
	corners := c.upTo(now)
	for i := range points {
		if int64(points[i].Window) >= now-corners[0].time {
			points[i].Utilization = c.mean(now)
		} else {
			search(corners, c.done, &points[i])
		}
	}
	return points
}

// search lowers worst by the windows that end at from or later. The worst one
// starts or ends at a corner, so it slides both edges from corner to corner.
func search(corners []corner, from int64, worst *Point) {
	window := max(int64(worst.Window), 1)
	end, last := max(from, corners[0].time+window), corners[len(corners)-1].time
	left, right := 0, 0
	for end <= last {
		for left+2 < len(corners) && corners[left+1].time <= end-window {
			left++
		}
		for right+2 < len(corners) && corners[right+1].time <= end {
			right++
		}
		lost := lostAt(corners[right], corners[right+1], end) - lostAt(corners[left], corners[left+1], end-window)
		if u := max(0, 1-lost/float64(window)); u < worst.Utilization {
			worst.Utilization, worst.Start = u, end-window
		}
		if end == last {
			return
		}
		end = min(corners[right+1].time, corners[left+1].time+window)
	}
}

func lostAt(a, b corner, t int64) float64 {
	return a.lost + (b.lost-a.lost)*float64(t-a.time)/float64(b.time-a.time)
}
