package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/report"
)

// compare sets each instance beside its peers.
func compare(members []*member) *report.Fleet {
	fleet := &report.Fleet{Median: map[string]float64{}, Outliers: []report.Outlier{}}
	for _, m := range members {
		fleet.Instances = append(fleet.Instances, m.FleetInstance)
		for key := range m.Figures {
			if _, done := fleet.Median[key]; !done {
				fleet.Median[key] = round(median(figuresOf(members, key)))
			}
		}
	}
	found := differences{}
	for _, g := range gauges {
		found.inGauge(members, g)
	}
	found.inFindings(members)
	found.inSurvival(members)
	fleet.Mixed = found.inSettings(members)
	for _, m := range members {
		if len(found[m]) > 0 {
			fleet.Outliers = append(fleet.Outliers, report.Outlier{Name: m.Name, Capture: m.Capture, Differences: found[m]})
		}
	}
	slices.SortStableFunc(fleet.Outliers, func(a, b report.Outlier) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(len(b.Differences), len(a.Differences)))
	})
	return fleet
}

// urgency ranks an outlier by its first difference: a stop or a problem, then the figures in the order of gauges, then a setting.
func urgency(o report.Outlier) int {
	first := o.Differences[0]
	if first.What == stopped || first.Finding != "" {
		return -1
	}
	if i := slices.IndexFunc(gauges, func(g gauge) bool { return g.key == first.What }); i >= 0 {
		return i
	}
	return len(gauges)
}

type differences map[*member][]report.Difference

// few reports whether n instances are an exception among all, and not a second camp.
func few(n, all int) bool { return all >= report.FewestPeers && 3*n <= all }

// inFindings notes problems that few instances have. Peers on which the same
// finding costs half as much count as having it: they are just under its threshold.
// A busy host gives alike instances a bad moment each, so a problem of latency
// counts only beside a figure that differs, or longer waits than the peers have.
func (found differences) inFindings(members []*member) {
	costs := map[string][]float64{}
	for _, m := range members {
		for _, f := range m.findings {
			cost := f.cost.Share
			if f.problem {
				cost = max(cost, 1)
			}
			costs[f.id] = append(costs[f.id], cost)
		}
	}
	for _, m := range members {
		const waitFloor = 5 // milliseconds
		var own []report.Difference
		for _, f := range m.findings {
			if !f.problem || (f.ofLatency() && len(found[m]) == 0 && !tailExceeds(m, members, func(m *member) float64 { return m.tail(0) }, waitFloor)) {
				continue
			}
			alike := len(slices.DeleteFunc(slices.Clone(costs[f.id]), func(cost float64) bool { return cost < min(f.cost.Share, 1)/2 }))
			if !few(alike, len(members)) {
				continue
			}
			who := "Only it has"
			if alike > 1 {
				who = "It and " + units.Plural(alike-1, "other") + " have"
			}
			own = append(own, report.Difference{What: "finding", Summary: who + " this problem: " + f.summary, Finding: f.id, Function: f.culprit})
		}
		found[m] = append(own, found[m]...)
	}
}

const stopped = "stopped"

// inSurvival notes, before all else, the few instances that stopped answering. They may have no figure to differ by.
func (found differences) inSurvival(members []*member) {
	gone := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !m.stopped })
	if !few(len(gone), len(members)) {
		return
	}
	for _, m := range gone {
		found[m] = slices.Insert(found[m], 0, report.Difference{What: stopped, Summary: "It stopped answering during the window: see its log for a crash or a kill"})
	}
}

// inSettings notes the settings that few instances have, and returns those on which the fleet is split.
func (found differences) inSettings(members []*member) (mixed []report.MixedSetting) {
	all := map[setting]bool{}
	for _, m := range members {
		for s := range m.settings {
			all[s] = true
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(all), func(a, b setting) int { return cmp.Compare(a.key+a.label, b.key+b.label) }) {
		values, known := tally(members, s), 0
		for _, v := range values {
			known += len(v.Instances)
		}
		usual := values[0]
		if others := known - len(usual.Instances); others == 0 {
			continue
		} else if !few(others, known) {
			mixed = append(mixed, report.MixedSetting{What: s.key, Name: s.label, Values: values})
			continue
		}
		for _, m := range members {
			if value, ok := m.settings[s]; ok && value.Value() != usual.Value {
				found[m] = append(found[m], report.Difference{What: s.key, Summary: fmt.Sprintf("%s is %s, against %s on %s",
					s.label, value.Value(), usual.Value, units.Plural(len(usual.Instances), "peer"))})
			}
		}
	}
	return mixed
}

// tally returns the values of a setting, the commonest first.
func tally(members []*member, s setting) (values []report.SettingValue) {
	for _, m := range members {
		if value, ok := m.settings[s]; ok {
			i := slices.IndexFunc(values, func(v report.SettingValue) bool { return v.Value == value.Value() })
			if i < 0 {
				i, values = len(values), append(values, report.SettingValue{Value: value.Value()})
			}
			values[i].Instances = append(values[i].Instances, m.Name)
		}
	}
	slices.SortStableFunc(values, func(a, b report.SettingValue) int {
		return cmp.Or(cmp.Compare(len(b.Instances), len(a.Instances)), strings.Compare(a.Value, b.Value))
	})
	return values
}
