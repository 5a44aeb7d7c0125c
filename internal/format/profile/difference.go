package profile

import "slices"

// baseLabel marks the samples that pprof -diff_base subtracted.
const baseLabel = "pprof::base"

// isDifference reports whether p was saved as one profile less another.
func (p *Profile) isDifference() bool {
	cpu := p.Column("cpu")
	return slices.ContainsFunc(p.Samples, func(s Sample) bool {
		// A profile of some seconds from net/http/pprof can shrink too, but not in CPU time.
		shrank := p.Duration == 0 && slices.Min(s.Values) < 0 || cpu >= 0 && s.Values[cpu] < 0
		return shrank || slices.ContainsFunc(s.Labels, isBaseLabel)
	})
}

func isBaseLabel(l Label) bool { return l.Key == baseLabel }

// netted returns the Difference in which each stack's two sides have cancelled.
func (p *Profile) netted() (*Profile, error) {
	for i, s := range p.Samples {
		p.Samples[i].Labels = slices.DeleteFunc(s.Labels, isBaseLabel)
	}
	p.Form = Difference
	p.Warnings = append(p.Warnings, "is the difference of two profiles: its figures are changes, and not what either one measured")
	var m Merger
	err := m.Add(p)
	return m.Profile(), err
}
