package traced

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/read/exectrace"
)

func (a *analysis) group(function string) *Group {
	g := a.groups[function]
	if g == nil {
		g = &Group{Function: function}
		a.groups[function] = g
		a.summary.Groups = append(a.summary.Groups, g)
	}
	return g
}

// noteDial counts a new connection against the code that needed it.
func (a *analysis) noteDial(g *goroutine) {
	by := g.at
	if !by.own && g.creator != nil && (g.creator.own || !by.foreign) {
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
		if g == nil || g.state == 0 || !g.created || g.observing() || g.group == nil {
			continue
		}
		key := place{g.group, g.at, g.creator, g.state == exectrace.Runnable || g.state == exectrace.Running}
		i, seen := index[key]
		if !seen {
			i = len(a.summary.Parked)
			index[key] = i
			a.summary.Parked = append(a.summary.Parked, Parked{
				Group: g.group, Stack: g.at.stack, Creator: g.creator.stack, Ready: key.ready,
				LongestEnded: time.Duration(g.at.longestEnded),
			})
		}
		p := &a.summary.Parked[i]
		p.Count++
		p.Oldest = max(p.Oldest, time.Duration(a.now-g.entered))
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
