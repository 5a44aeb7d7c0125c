package traced

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
)

func (a *analysis) group(function string) *Group {
	g := a.groups[function]
	if g == nil {
		g = &Group{Function: function, beats: function == heartbeatFunction}
		a.groups[function] = g
		a.summary.Groups = append(a.summary.Groups, g)
	}
	return g
}

// endedWaits sums up the waits in one place that came to an end.
type endedWaits struct {
	count, timed      int
	shortest, longest time.Duration
}

func (e *endedWaits) note(d time.Duration, timed bool) {
	if e.count == 0 || d < e.shortest {
		e.shortest = d
	}
	e.count, e.longest = e.count+1, max(e.longest, d)
	if timed {
		e.timed++
	}
}

// fixed reports whether a timer ended every wait, after the same time.
func (e *endedWaits) fixed() bool {
	return e.timed > 0 && e.timed == e.count && e.shortest >= e.longest*9/10
}

// noteDial counts a new connection against the code that needed it.
func (a *analysis) noteDial(g *goroutine) {
	by := g.at
	if by.application == "" && g.creator != nil && (g.creator.application != "" || !by.foreign) {
		by = g.creator
	}
	if a.dials[by] == nil {
		a.dials[by] = new(timeline)
	}
	a.dials[by].add(a.now)
}

func (a *analysis) finishGroups() {
	type place struct {
		group       *Group
		at, creator *site
		ready       bool
	}
	index := map[place]int{}
	for _, g := range a.goroutines {
		if g == nil || g.watcher || !a.state(g).Live || !g.created || g.observing() || g.group == nil {
			continue
		}
		key := place{g.group, g.at, g.creator, a.state(g).Activity == sched.Runnable || a.state(g).Activity == sched.Running}
		i, seen := index[key]
		if !seen {
			i = len(a.summary.Parked)
			index[key] = i
			ended := g.at.ended
			if inherited := g.group.inheritedEnded; inherited.count >= 5 && inherited.longest > ended.longest {
				ended = inherited
			}
			a.summary.Parked = append(a.summary.Parked, Parked{
				Group: g.group, Stack: g.at.stack, Creator: g.creator.stack, Ready: key.ready,
				LongestEnded: ended.longest, Timed: g.at.ended.fixed(),
			})
		}
		p := &a.summary.Parked[i]
		p.Count++
		p.Oldest = max(p.Oldest, a.now-g.born)
		if g.born > a.now/2 {
			p.Late++
		}
	}
	slices.SortStableFunc(a.summary.Parked, func(x, y Parked) int { return cmp.Compare(y.Count, x.Count) })
	a.summary.Groups = slices.DeleteFunc(a.summary.Groups, func(g *Group) bool { return g.Seen == 0 })

	for _, s := range a.sites {
		if dials := a.dials[s]; dials != nil {
			a.summary.Dials = append(a.summary.Dials, DialGroup{Stack: s.stack, Count: dials.since(0), Late: dials.since(a.now / 2)})
		}
	}
}
