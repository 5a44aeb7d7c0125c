package report

import (
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// Fleet sets the instances of one service side by side.
type Fleet struct {
	Sample     *FleetSample       `json:"sample,omitempty"`
	Outliers   []Outlier          `json:"outliers"` // the one to look at first, first
	Mixed      []MixedSetting     `json:"mixed,omitempty"`
	Median     map[string]float64 `json:"median"` // of each of the instances' figures
	Instances  []FleetInstance    `json:"instances"`
	Unanswered []Unanswered       `json:"unanswered"`

	Tellers map[string]string `json:"-"` // by a finding's ID, the instance whose figures it gives
}

// A FleetSample says that only some instances were asked, picked at random.
type FleetSample struct {
	Size int    `json:"size"`
	Of   int    `json:"of"`
	Seed uint64 `json:"seed"`
}

// A FleetInstance is the headline of one instance's diagnosis.
type FleetInstance struct {
	Name      string             `json:"name"`
	Target    string             `json:"target"`
	Capture   string             `json:"capture"`
	GoVersion string             `json:"go_version,omitempty"`
	Procs     int                `json:"gomaxprocs,omitempty"`
	Seconds   float64            `json:"seconds,omitempty"`
	Figures   map[string]float64 `json:"figures"`  // without those that were not measured
	Findings  []string           `json:"findings"` // IDs, in its own rank order
}

// Unanswered is an instance of which there is no evidence.
type Unanswered struct {
	Name   string `json:"name"`
	Target string `json:"target"`
	Why    string `json:"why"`
}

// An Outlier is an instance that differs from its peers.
type Outlier struct {
	Name        string       `json:"name"`
	Capture     string       `json:"capture"`
	Differences []Difference `json:"differences"`
}

// A Difference is one way in which an outlier stands out.
type Difference struct {
	What     string   `json:"what"` // "stopped", "finding", the name of a figure, or that of a setting
	Summary  string   `json:"summary"`
	Finding  string   `json:"finding,omitempty"`
	Value    *float64 `json:"value,omitempty"`
	Median   *float64 `json:"median,omitempty"`
	Function *Frame   `json:"culprit,omitempty"` // that accounts for it
}

// A MixedSetting is one on which the fleet is split, as during a rollout.
type MixedSetting struct {
	What   string         `json:"what"`
	Name   string         `json:"name"`
	Values []SettingValue `json:"values"` // the commonest first
}

// A SettingValue is a value and the instances that have it.
type SettingValue struct {
	Value     string   `json:"value"`
	Instances []string `json:"instances"`
}

// SomeNames lists the first few names, and counts the rest.
func SomeNames(names []string) string {
	const most = 4
	if len(names) > most+1 {
		return strings.Join(names[:most], ", ") + " and " + units.Plural(len(names)-most, "other")
	}
	return strings.Join(names, ", ")
}

// size says, for the heading, how many instances were measured. f may be nil.
func (f *Fleet) size() []string {
	if f == nil {
		return nil
	}
	size := units.Plural(len(f.Instances), "instance")
	if len(f.Unanswered) > 0 {
		size = units.Count(len(f.Instances)) + " of " + units.Plural(len(f.Instances)+len(f.Unanswered), "instance")
	}
	if s := f.Sample; s != nil {
		return []string{size, fmt.Sprintf("picked at random from %s (--seed %d)", units.Count(s.Of), s.Seed)}
	}
	return []string{size}
}

// Verdict is for a fleet without an outlier.
func (f *Fleet) Verdict() string {
	if len(f.Instances) < policy.FewestPeers {
		return fmt.Sprintf("It takes %d instances to tell which one differs from its peers.", policy.FewestPeers)
	}
	return "No instance differs from its peers."
}

// Sentence says which instances have which value.
func (s *MixedSetting) Sentence() string {
	var values []string
	for _, v := range s.Values {
		values = append(values, v.Value+" on "+units.Count(len(v.Instances)))
	}
	return s.Name + " is " + SomeNames(values)
}

// A Silence is the instances that gave no evidence for one reason.
type Silence struct {
	Names []string `json:"names"`
	Why   string   `json:"why"`
}

// Sentence names the instances and the reason.
func (s Silence) Sentence() string { return strings.Join(s.Names, ", ") + ": " + s.Why }

// Silences groups the instances that gave no evidence by the reason.
func (f *Fleet) Silences() (silences []Silence) {
	place := map[string]int{}
	for _, u := range f.Unanswered {
		i, known := place[u.Why]
		if !known {
			i, silences = len(silences), append(silences, Silence{Why: u.Why})
			place[u.Why] = i
		}
		silences[i].Names = append(silences[i].Names, u.Name)
	}
	return silences
}
