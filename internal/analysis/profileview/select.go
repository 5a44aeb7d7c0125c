// Package profileview computes what is shown of a profile: tables, flame graphs,
// call graphs, and annotated source and instructions. It draws nothing.
package profileview

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A Query chooses a profile's sample type and samples. The zero Query takes all of the default type.
type Query struct {
	Sample       string   // a sample type's name
	Focus        string   // keep stacks with a function or file that this pattern chooses: see Matching
	Ignore       string   // drop such stacks
	Only         string   // keep stacks with this very function
	Without      string   // drop such stacks
	Labels       []string // keep samples that match every KEY=REGEX
	IgnoreLabels []string // drop samples that match any
	NoFootprint  bool     // leave what collecting the evidence cost out, even of the total
}

// Totals are what shares are taken of.
type Totals struct {
	Sample string `json:"sample"`
	Unit   string `json:"unit"`
	// Total counts growth and shrinkage both as positive, and includes what the query left out.
	Total    int64 `json:"total"`
	Selected int64 `json:"selected"`         // the part of Total that the query kept
	Shrunk   int64 `json:"shrunk,omitempty"` // the part of Selected that is negative, as a positive number
	// Footprint is what NoFootprint left out, and no part of Total.
	Footprint int64 `json:"footprint,omitempty"`
}

// Share returns value as a part of the total, with its sign.
func (t Totals) Share(value int64) float64 {
	if t.Total == 0 {
		return 0
	}
	return float64(value) / float64(t.Total)
}

// A Selection is the samples that a query chose. It shares the profile's memory,
// does not change, and is safe for concurrent use.
type Selection struct {
	Totals
	profile *profile.Profile
	column  int
	samples []profile.Sample // those kept, which may have no value in column

	listing                  sync.Once // a page lists many functions of one selection, and these are summed for the first
	lineCosts, functionCosts []Cost
}

// Select applies a query to p.
func Select(p *profile.Profile, q Query) (*Selection, error) {
	column := p.Default
	if q.Sample != "" {
		if column = p.Column(q.Sample); column < 0 {
			return nil, fmt.Errorf("this profile has no sample type %q: choose from %s", q.Sample, p.TypeNames())
		}
	}
	keep, err := q.filter(p)
	if err != nil {
		return nil, err
	}
	s := &Selection{Totals: Totals{Sample: p.Types[column].Name, Unit: p.Types[column].Unit}, profile: p, column: column}
	s.samples = make([]profile.Sample, 0, len(p.Samples))
	var footprint FrameSet
	if q.NoFootprint {
		footprint = footprintOf(p)
	}
	for _, sample := range p.Samples {
		value := sample.Values[column]
		if q.NoFootprint && footprint.holdsAny(sample) {
			s.Footprint += abs(value)
			continue
		}
		s.Total += abs(value)
		if keep(sample) {
			s.Selected += abs(value)
			s.Shrunk += max(-value, 0)
			s.samples = append(s.samples, sample)
		}
	}
	return s, nil
}

// Profile returns the chosen samples as a profile, with every sample type and the chosen one as its default.
func (s *Selection) Profile() *profile.Profile {
	p := *s.profile
	p.Samples, p.Default = s.samples, s.column
	return &p
}

// stacks yields each stack that has a value, innermost frame first.
func (s *Selection) stacks(yield func(stack []int32, value int64) bool) {
	for _, sample := range s.samples {
		if value := sample.Values[s.column]; value != 0 && !yield(sample.Stack, value) {
			return
		}
	}
}

func abs(n int64) int64 { return max(n, -n) }

// Check returns the error that Select would give for the query's labels.
func (q Query) Check() error {
	_, err := Query{Labels: q.Labels, IgnoreLabels: q.IgnoreLabels}.filter(&profile.Profile{})
	return err
}

func (q Query) filter(p *profile.Profile) (func(profile.Sample) bool, error) {
	var tests []func(profile.Sample) bool
	for _, side := range []struct {
		pattern, function string
		labels            []string
		keep              bool
	}{{q.Focus, q.Only, q.Labels, true}, {q.Ignore, q.Without, q.IgnoreLabels, false}} {
		if side.pattern != "" {
			matches, err := Matching(p, side.pattern, true)
			if err != nil {
				return nil, err
			}
			tests = append(tests, func(s profile.Sample) bool { return matches.holdsAny(s) == side.keep })
		}
		if side.function != "" {
			matches := instancesOf(p, side.function)
			tests = append(tests, func(s profile.Sample) bool { return matches.holdsAny(s) == side.keep })
		}
		for _, text := range side.labels {
			matches, err := labelFilter(text)
			if err != nil {
				return nil, err
			}
			tests = append(tests, func(s profile.Sample) bool { return slices.ContainsFunc(s.Labels, matches) == side.keep })
		}
	}
	return func(s profile.Sample) bool {
		for _, test := range tests {
			if !test(s) {
				return false
			}
		}
		return true
	}, nil
}

// labelFilter compiles KEY=REGEX. The expression must match the whole value.
func labelFilter(text string) (func(profile.Label) bool, error) {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return nil, fmt.Errorf("the label filter %q has no key: write KEY=VALUE, where VALUE may be a regular expression", text)
	}
	pattern, err := regexp.Compile("^(?:" + value + "|" + regexp.QuoteMeta(value) + ")$")
	if err != nil {
		return nil, fmt.Errorf("the label filter %q is not KEY=REGEX: %w", text, err)
	}
	return func(label profile.Label) bool { return label.Key == key && pattern.MatchString(labelValue(label)) }, nil
}

func labelValue(label profile.Label) string {
	if label.Text != "" {
		return label.Text
	}
	return strconv.FormatInt(label.Number, 10)
}

// A LabelTotal is the sum of the samples that carry one label.
type LabelTotal struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Total int64  `json:"total"`
}

// A LabelTable is the labels of the chosen samples: by key, and then the largest first.
type LabelTable struct {
	Totals
	Labels []LabelTotal `json:"labels"`
}

// Labels returns the cost of each label.
func (s *Selection) Labels() LabelTable {
	totals := map[[2]string]int64{}
	for _, sample := range s.samples {
		for _, label := range sample.Labels {
			totals[[2]string{label.Key, labelValue(label)}] += sample.Values[s.column]
		}
	}
	maps.DeleteFunc(totals, func(_ [2]string, total int64) bool { return total == 0 })
	list := make([]LabelTotal, 0, len(totals))
	for label, total := range totals {
		list = append(list, LabelTotal{label[0], label[1], total})
	}
	slices.SortFunc(list, func(a, b LabelTotal) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(abs(b.Total), abs(a.Total)), cmp.Compare(a.Value, b.Value))
	})
	return LabelTable{s.Totals, list}
}

// Name returns the frame's function as the profile spells it, or failing that its address.
func Name(frame profile.Frame) string {
	switch {
	case frame.Function != "":
		return frame.Function
	case frame.Address != 0 && frame.Address != ^uint64(0):
		return "0x" + strconv.FormatUint(frame.Address, 16)
	}
	return "<unknown>"
}

// group gives frames with one key one number. It returns each frame's number, and each number's first frame.
func group[K comparable](frames []profile.Frame, key func(profile.Frame) K) (numbers []int32, firsts []profile.Frame) {
	seen := map[K]int32{}
	numbers = make([]int32, len(frames))
	for i, frame := range frames {
		k := key(frame)
		number, ok := seen[k]
		if !ok {
			number = int32(len(firsts))
			seen[k] = number
			firsts = append(firsts, frame)
		}
		numbers[i] = number
	}
	return numbers, firsts
}
