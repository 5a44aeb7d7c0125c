package compare

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A Sighting is a finding as one run had it.
type Sighting struct {
	ID, Check, Summary string
	Problem            bool
	Cost               policy.Cost
}

// A Fate is what became of a finding. It is gone without After, and new without Before.
type Fate struct{ Before, After *Presence }

// A Presence is how a finding stood on one side.
type Presence struct {
	Sighting     // the middle one, by severity and then by cost
	Run      int // that had this sighting
	Runs     int // that had any
}

// presences returns a side's findings by ID, and their IDs in rank order.
func presences(side Side) (byID map[string]*Presence, ids []string) {
	all := map[string][]Presence{}
	for i, run := range side.Runs {
		for _, f := range run.Findings {
			if all[f.ID] == nil {
				ids = append(ids, f.ID)
			}
			all[f.ID] = append(all[f.ID], Presence{Sighting: f, Run: i})
		}
	}
	byID, weight := map[string]*Presence{}, map[bool]int{true: 1}
	for id, sightings := range all {
		slices.SortStableFunc(sightings, func(a, b Presence) int {
			return cmp.Or(cmp.Compare(weight[a.Problem], weight[b.Problem]), cmp.Compare(a.Cost.Share, b.Cost.Share))
		})
		byID[id] = &sightings[len(sightings)/2]
		byID[id].Runs = len(sightings)
	}
	return byID, ids
}

// fates says what became of each finding. One that most runs of
// both sides lack comes and goes by itself, and is left out.
func fates(before, after Side) (all []Fate) {
	was, wasIDs := presences(before)
	is, isIDs := presences(after)
	rare := func(p *Presence, of Side) bool { return p == nil || policy.Most(len(of.Runs)-p.Runs, len(of.Runs)) }
	for _, id := range append(slices.DeleteFunc(wasIDs, func(id string) bool { return is[id] != nil }), isIDs...) {
		if !rare(was[id], before) || !rare(is[id], after) {
			all = append(all, Fate{was[id], is[id]})
		}
	}
	return all
}
