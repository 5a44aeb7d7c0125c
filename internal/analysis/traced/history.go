package traced

import (
	"slices"
	"sort"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
)

// This file keeps every goroutine's path short, without making any request's path less exact.

const (
	// shortPath is the length at which a path is first shortened. Its later half is left as it is.
	shortPath = 128
	// Where goroutines are so many that such paths would pass pathBudget segments in all, they are shortened sooner, down to shortestPath.
	shortestPath, pathBudget = 16, 1 << 20
	// longestPath is the length past which cuts give way, and a waiter may get a part that is unexplained.
	longestPath = 4096
)

// record extends g's path with a segment of its own. It is extend without the copy, which costs a tenth of the analysis.
func (a *analysis) record(g *goroutine, cause *critpath.Cause, until time.Duration, count int32) {
	from := g.since
	if g.since = until; g.observer {
		return
	}
	if len(g.path) >= g.limit {
		a.shorten(g)
	}
	g.path = append(g.path, critpath.Segment{})
	s := &g.path[len(g.path)-1]
	s.Start, s.Duration, s.Cause, s.Goroutine, s.Count = from, until-from, cause, g.id, count
}

// extend appends another goroutine's segment to g's path.
func (a *analysis) extend(g *goroutine, s critpath.Segment) {
	if g.since = s.End(); g.observer {
		return
	}
	// Only between two segments is it sure that no block is half copied.
	if len(g.path) >= g.limit && !s.Folded() {
		a.shorten(g)
	}
	g.path = append(g.path, s)
}

// shorten lets go of the part of g's path that nobody can still ask for, and folds the earlier half of the rest.
func (a *analysis) shorten(g *goroutine) {
	short := min(max(pathBudget/max(a.machine.Alive, 1), shortestPath), shortPath)
	if len(g.path) < short {
		g.limit = min(2*g.limit, short)
		return
	}
	earlier := len(g.path) - short/2
	needed := min(a.cuts.oldest(a.now), g.path[earlier].Start)
	if g.request.phase >= candidate {
		needed = min(needed, g.request.start)
	}
	gone := sort.Search(earlier, func(i int) bool { return g.path[i].End() > needed })
	for gone > 0 && g.path[gone].Folded() && g.path[gone-1].Folded() {
		gone--
	}
	g.path, earlier = slices.Delete(g.path, 0, gone), earlier-gone
	var keep []time.Duration
	if len(g.path) < longestPath {
		keep = a.cuts.between(g.path[0].Start, g.path[earlier].Start)
	}
	if g.request.phase >= candidate && g.request.wroteAt > 0 {
		i, _ := slices.BinarySearch(keep, g.request.wroteAt)
		keep = slices.Insert(keep, i, g.request.wroteAt)
	}
	g.path = a.folder.Fold(g.path, earlier, keep)
	g.limit = max(short, 2*len(g.path))
}

// copyForChild starts a new goroutine's path with the part of its parent's that a waiter can still ask for.
func (a *analysis) copyForChild(child, parent *goroutine) {
	from := a.cuts.oldest(a.now)
	if owner := a.front(parent); owner != nil {
		from = max(from, owner.request.start)
	}
	first := sort.Search(len(parent.path), func(i int) bool { return parent.path[i].End() > from })
	for first > 0 && first < len(parent.path) && parent.path[first].Folded() && parent.path[first-1].Folded() {
		first--
	}
	// A goroutine that starts many, such as a dispatcher, would give each its whole past.
	if len(parent.path)-first <= shortPath || parent.idleAt == nil || !parent.idleAt.recurs {
		child.path = append(child.path, parent.path[first:]...)
	}
}

// cuts are the moments at which requests began the waits that they are still in.
// Whoever ends such a wait is asked for its path since then.
type cuts struct {
	all     []cut // in order. One is stale once its goroutine's cutAt has moved on
	swept   int   // the length of all when it last had no stale one
	scratch []time.Duration
}

type cut struct {
	at time.Duration
	g  *goroutine
}

func (c cut) stale() bool { return c.g.cutAt != c.at }

func (c *cuts) add(g *goroutine, now time.Duration) {
	if len(c.all) >= 2*c.swept+shortPath {
		c.all = slices.DeleteFunc(c.all, cut.stale)
		c.swept = len(c.all)
	}
	g.cutAt, c.all = now, append(c.all, cut{now, g})
}

// oldest returns the first cut, or now if there is none.
func (c *cuts) oldest(now time.Duration) time.Duration {
	for len(c.all) > 0 && c.all[0].stale() {
		c.all = c.all[1:]
	}
	if len(c.all) == 0 {
		return now
	}
	return c.all[0].at
}

// between returns the cuts in a time, or none if a path could not keep them all. The next call overwrites them.
func (c *cuts) between(from, to time.Duration) []time.Duration {
	first := sort.Search(len(c.all), func(i int) bool { return c.all[i].at > from })
	end := max(sort.Search(len(c.all), func(i int) bool { return c.all[i].at >= to }), first)
	if c.scratch = c.scratch[:0]; end-first > longestPath {
		return nil
	}
	for _, cut := range c.all[first:end] {
		if !cut.stale() {
			c.scratch = append(c.scratch, cut.at)
		}
	}
	return c.scratch
}
