package diagnosis

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

func (r *Result) goroutineSection() *report.Goroutines {
	const most = 100
	census := r.Evidence.Goroutines
	if census == nil {
		return nil
	}
	first, closing := max(slices.Index(census.Phases, capture.Start), 0), capture.Closing(census.Phases)
	section := &report.Goroutines{Count: census.Totals[closing], Snapshots: snapshots(census), Crash: census.Crash, Groups: []report.GoroutineGroup{}}
	// A group is described by its most crowded place.
	places := slices.Clone(census.Places)
	slices.SortStableFunc(places, func(a, b *evidence.Place) int { return byCrowd(a.Counts, b.Counts, closing) })
	index := map[string]int{}
	for _, p := range places {
		if p.Traits.Any(known.Footprint) || known.Of(p.Creator).Any(known.Footprint) || slices.Max(p.Counts) == 0 {
			continue
		}
		culprit := p.Culprit()
		i, seen := index[culprit.Function]
		if !seen {
			i, index[culprit.Function] = len(section.Groups), len(section.Groups)
			group := report.GoroutineGroup{
				Function: culprit.Function, File: culprit.File, Line: culprit.Line, State: p.State, StartsIn: known.Root(p.Stack), Counts: make([]int, len(p.Counts)),
			}
			if len(p.Creator) > 0 {
				group.StartedBy = new(r.frame(p.Creator.Culprit()))
			}
			section.Groups = append(section.Groups, group)
		}
		for at, count := range p.Counts {
			section.Groups[i].Counts[at] += count
		}
	}
	slices.SortStableFunc(section.Groups, func(a, b report.GoroutineGroup) int { return byCrowd(a.Counts, b.Counts, closing) })
	section.Groups = section.Groups[:min(len(section.Groups), most)]
	for i := range section.Groups {
		g := &section.Groups[i]
		if g.Count, g.Growth = g.Counts[closing], g.Counts[closing]-g.Counts[first]; section.Snapshots == nil {
			g.Counts = nil
		}
	}
	return section
}

// byCrowd orders series of counts by one snapshot, and then by their peaks, the largest first.
func byCrowd(a, b []int, at int) int {
	return cmp.Or(cmp.Compare(b[at], a[at]), cmp.Compare(slices.Max(b), slices.Max(a)))
}

func snapshots(census *evidence.Goroutines) (all []report.GoroutineSnapshot) {
	if len(census.Totals) == 1 {
		return nil
	}
	for i, count := range census.Totals {
		all = append(all, report.GoroutineSnapshot{Count: count, Phase: string(census.Phases[i])})
		if i < len(census.Taken) && !census.Taken[0].IsZero() {
			all[i].Seconds = round(census.Taken[i].Sub(census.Taken[0]).Seconds())
		}
	}
	return all
}
