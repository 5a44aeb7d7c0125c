package profile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
)

// A Merger adds up profiles of one kind, one at a time. Its memory follows the
// distinct stacks. The zero value is ready to use.
type Merger struct {
	sum     *Profile
	frames  map[Frame]int32
	samples map[uint64][]int32 // by the hash of the stack
	seed    maphash.Seed
}

// Add adds p's samples to the sum. It keeps nothing of p.
func (m *Merger) Add(p *Profile) error { return m.add(p, 1) }

// Subtract takes p's samples from the sum. A stack that p holds more of becomes negative.
func (m *Merger) Subtract(p *Profile) error { return m.add(p, -1) }

// Profile returns the sum, or nil if nothing was added. The Merger must not be used again.
func (m *Merger) Profile() *Profile {
	if m.sum != nil && m.sum.Form != Flat { // whose rows may have only a cumulative cost
		m.sum.Samples = slices.DeleteFunc(m.sum.Samples, func(s Sample) bool {
			return !slices.ContainsFunc(s.Values, func(v int64) bool { return v != 0 })
		})
	}
	return m.sum
}

// TypeNames returns the names of the profile's sample types, joined by commas.
func (p *Profile) TypeNames() string {
	names := make([]string, len(p.Types))
	for i, t := range p.Types {
		names[i] = t.Name
	}
	return strings.Join(names, ", ")
}

// CheckAddable returns an error unless other measures what p does.
func (p *Profile) CheckAddable(other *Profile) error {
	if p.Kind != other.Kind && !p.Ambiguous && !other.Ambiguous {
		return fmt.Errorf("a %s profile cannot be combined with a %s profile: give profiles of one kind", other.Kind, p.Kind)
	}
	if (p.Form == Flat) != (other.Form == Flat) {
		return errors.New("a table from pprof's top has no stacks, and cannot be combined with a profile: give profiles of one kind")
	}
	for _, t := range p.Types {
		if !slices.Contains(other.Types, t) {
			return fmt.Errorf("a profile of %s cannot be combined with one of %s: give profiles of one kind", other.TypeNames(), p.TypeNames())
		}
	}
	return nil
}

func (m *Merger) add(p *Profile, sign int64) error {
	if m.sum == nil {
		m.sum = &Profile{Kind: p.Kind, Form: p.Form, Ambiguous: p.Ambiguous, Types: p.Types, Default: p.Default, Period: p.Period, PeriodType: p.PeriodType}
		m.frames, m.samples, m.seed = map[Frame]int32{}, map[uint64][]int32{}, maphash.MakeSeed()
	}
	sum := m.sum
	if err := sum.CheckAddable(p); err != nil {
		return err
	}
	if sum.Ambiguous {
		sum.Kind, sum.Ambiguous = p.Kind, p.Ambiguous
	}
	if sign > 0 {
		sum.Duration += p.Duration
		if sum.Time.IsZero() || !p.Time.IsZero() && p.Time.Before(sum.Time) {
			sum.Time = p.Time
		}
	}
	sum.Form, sum.Warnings = cmp.Or(sum.Form, p.Form), append(sum.Warnings, p.Warnings...)
	for key, cost := range p.Cumulative {
		if sum.Cumulative == nil {
			sum.Cumulative = map[string]int64{}
		}
		sum.Cumulative[key] += sign * cost
	}

	columns := make([]int, len(sum.Types))
	for i, t := range sum.Types {
		columns[i] = slices.Index(p.Types, t)
	}
	frames := m.addFrames(p)
	var stack []int32
	var key []byte
	for _, s := range p.Samples {
		stack, key = stack[:0], key[:0]
		for _, frame := range s.Stack {
			stack = append(stack, frames[frame])
			key = binary.LittleEndian.AppendUint32(key, uint32(frames[frame]))
		}
		for _, label := range s.Labels {
			key = binary.AppendVarint(append(key, label.Text...), label.Number)
		}
		values := m.values(maphash.Bytes(m.seed, key), stack, s.Labels)
		for i, column := range columns {
			values[i] += sign * s.Values[column]
		}
	}
	return nil
}

// values returns the values of the sum's sample with this stack and these labels, adding it if need be.
func (m *Merger) values(hash uint64, stack []int32, labels []Label) []int64 {
	for _, i := range m.samples[hash] {
		if s := m.sum.Samples[i]; slices.Equal(s.Stack, stack) && slices.Equal(s.Labels, labels) {
			return s.Values
		}
	}
	s := Sample{Stack: slices.Clone(stack), Values: make([]int64, len(m.sum.Types)), Labels: slices.Clone(labels)}
	m.samples[hash] = append(m.samples[hash], int32(len(m.sum.Samples)))
	m.sum.Samples = append(m.sum.Samples, s)
	return s.Values
}

// addFrames returns the index in the sum of each of p's frames.
func (m *Merger) addFrames(p *Profile) []int32 {
	mappings := make([]int, len(p.Mappings))
	for i, mapping := range p.Mappings {
		// One binary may be loaded at a new address in each process.
		mappings[i] = slices.IndexFunc(m.sum.Mappings, func(known Mapping) bool {
			return known == mapping || known.File != "" && known.File == mapping.File && known.BuildID == mapping.BuildID && known.Offset == mapping.Offset
		})
		if mappings[i] < 0 {
			mappings[i] = len(m.sum.Mappings)
			m.sum.Mappings = append(m.sum.Mappings, mapping)
		}
	}
	indexes := make([]int32, len(p.Frames))
	for i, frame := range p.Frames {
		if frame.Mapping > 0 {
			to := mappings[frame.Mapping-1]
			frame.Address += m.sum.Mappings[to].Start - p.Mappings[frame.Mapping-1].Start
			frame.Mapping = to + 1
		}
		index, ok := m.frames[frame]
		if !ok {
			index = int32(len(m.sum.Frames))
			m.frames[frame] = index
			m.sum.Frames = append(m.sum.Frames, frame)
		}
		indexes[i] = index
	}
	return indexes
}
