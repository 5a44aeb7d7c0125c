package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A Verdict is how a fleet's instances compare.
type Verdict struct {
	Median   map[string]float64 // of each of their figures
	Outliers []Outlier          // the one to look at first, first
	Mixed    []Split
}

// An Outlier is an instance that differs from its peers.
type Outlier struct {
	Member      int // its place among those compared
	Differences []Difference
}

// A Difference is one way in which an outlier stands out.
type Difference struct {
	What, Summary string
	Finding       string   // the ID of the problem, if it is one
	Value, Median *float64 // if it is a figure
	// Cause is the ID of the finding whose culprit accounts for it. Where there is no such culprit, Function does, if it is set.
	Cause    string
	Function stack.Frame
}

// A Split is a setting on which the fleet is divided, as during a rollout.
type Split struct {
	Setting
	Camps []Camp // the largest first
}

// A Camp is the instances that have one value of a setting.
type Camp struct {
	Value     string
	Instances []string
}

// Compare sets each instance beside its peers.
func Compare(members []*Member) Verdict {
	v := Verdict{Median: map[string]float64{}}
	for _, m := range members {
		for key := range m.Figures {
			if _, done := v.Median[key]; !done {
				v.Median[key] = round(median(figuresOf(members, key)))
			}
		}
	}
	found := differences{}
	for _, g := range gauges {
		found.inGauge(members, g)
	}
	found.inFindings(members)
	found.inSurvival(members)
	v.Mixed = found.inSettings(members)
	for i, m := range members {
		if len(found[m]) > 0 {
			v.Outliers = append(v.Outliers, Outlier{i, found[m]})
		}
	}
	slices.SortStableFunc(v.Outliers, func(a, b Outlier) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(len(b.Differences), len(a.Differences)))
	})
	return v
}

// urgency ranks an outlier by its first difference: a stop or a problem, then the figures in the order of gauges, then a setting.
func urgency(o Outlier) int {
	first := o.Differences[0]
	if first.What == stopped || first.Finding != "" {
		return -1
	}
	if i := slices.IndexFunc(gauges, func(g gauge) bool { return g.key == first.What }); i >= 0 {
		return i
	}
	return len(gauges)
}

type differences map[*Member][]Difference

// inFindings notes problems that few instances have. Peers on which the same
// finding costs half as much count as having it: they are just under its threshold.
// A busy host gives alike instances a bad moment each, so a problem of latency
// counts only beside a figure that differs, or longer waits than the peers have.
func (found differences) inFindings(members []*Member) {
	costs := map[string][]float64{}
	for _, m := range members {
		for _, f := range m.Findings {
			cost := f.Cost.Share
			if f.Problem {
				cost = max(cost, 1)
			}
			costs[f.ID] = append(costs[f.ID], cost)
		}
	}
	for _, m := range members {
		var own []Difference
		for _, f := range m.Findings {
			if !f.Problem || (f.ofLatency() && len(found[m]) == 0 && !tailExceeds(m, members, func(m *Member) float64 { return m.tail(0) }, policy.OwnWait)) {
				continue
			}
			alike := len(slices.DeleteFunc(slices.Clone(costs[f.ID]), func(cost float64) bool { return policy.Doubled(min(f.Cost.Share, 1), cost) }))
			if !policy.Exception(alike, len(members)) {
				continue
			}
			who := "Only it has"
			if alike > 1 {
				who = "It and " + units.Plural(alike-1, "other") + " have"
			}
			own = append(own, Difference{What: "finding", Summary: who + " this problem: " + f.Summary, Finding: f.ID, Cause: f.ID})
		}
		found[m] = append(own, found[m]...)
	}
}

const stopped = "stopped"

// inSurvival notes, before all else, the few instances that stopped answering. They may have no figure to differ by.
func (found differences) inSurvival(members []*Member) {
	gone := slices.DeleteFunc(slices.Clone(members), func(m *Member) bool { return !m.stopped })
	if !policy.Exception(len(gone), len(members)) {
		return
	}
	for _, m := range gone {
		found[m] = slices.Insert(found[m], 0, Difference{What: stopped, Summary: "It stopped answering during the window: see its log for a crash or a kill"})
	}
}

// inSettings notes the settings that few instances have, and returns those on which the fleet is split.
func (found differences) inSettings(members []*Member) (mixed []Split) {
	all := map[Setting]bool{}
	for _, m := range members {
		for s := range m.settings {
			all[s] = true
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(all), func(a, b Setting) int { return cmp.Compare(a.Key+a.Label, b.Key+b.Label) }) {
		values, known := tally(members, s), 0
		for _, v := range values {
			known += len(v.Instances)
		}
		usual := values[0]
		if others := known - len(usual.Instances); others == 0 {
			continue
		} else if !policy.Exception(others, known) {
			mixed = append(mixed, Split{s, values})
			continue
		}
		for _, m := range members {
			if value, ok := m.settings[s]; ok && value.Value() != usual.Value {
				found[m] = append(found[m], Difference{What: s.Key, Summary: fmt.Sprintf("%s is %s, against %s on %s",
					s.Label, value.Value(), usual.Value, units.Plural(len(usual.Instances), "peer"))})
			}
		}
	}
	return mixed
}

// tally returns the values of a setting, the commonest first.
func tally(members []*Member, s Setting) (values []Camp) {
	for _, m := range members {
		if value, ok := m.settings[s]; ok {
			i := slices.IndexFunc(values, func(v Camp) bool { return v.Value == value.Value() })
			if i < 0 {
				i, values = len(values), append(values, Camp{Value: value.Value()})
			}
			values[i].Instances = append(values[i].Instances, m.Instance)
		}
	}
	slices.SortStableFunc(values, func(a, b Camp) int {
		return cmp.Or(cmp.Compare(len(b.Instances), len(a.Instances)), strings.Compare(a.Value, b.Value))
	})
	return values
}

// Costs sums each finding's shares over the instances. A share of latency counts for more on an instance that is slower than the rest.
func Costs(members []*Member) map[string]float64 {
	costs, usual := map[string]float64{}, median(figuresOf(members, "p99_ms"))
	for _, m := range members {
		for _, f := range m.Findings {
			cost := f.Cost.Share
			if f.ofLatency() && usual > 0 {
				cost *= max(m.Figures["p99_ms"]/usual, 1)
			}
			costs[f.ID] += cost
		}
	}
	return costs
}

// Program returns the program that most instances run, or "".
func Program(members []*Member) string {
	if camps := tally(members, program); len(camps) > 0 {
		return camps[0].Value
	}
	return ""
}

// Window returns the median of the seconds for which the instances were measured.
func Window(members []*Member) float64 {
	seconds := make([]float64, len(members))
	for i, m := range members {
		seconds[i] = m.Seconds
	}
	return median(seconds)
}
