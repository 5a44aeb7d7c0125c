package profile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"
)

// readPprof reads the protocol buffer format and the legacy ones.
func readPprof(data []byte) (*Profile, error) {
	if err := checkCost(data); err != nil {
		return nil, err
	}
	in, err := pprof.ParseData(data)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrNotProfile, err)
	}
	if len(in.SampleType) == 0 {
		return nil, fmt.Errorf("%w (it has no sample types)", ErrNotProfile)
	}
	// A profile may name frames to leave out, such as an allocator's. A pattern
	// that does not compile leaves them in, as it does in pprof.
	_ = in.RemoveUninteresting()

	p := &Profile{Duration: time.Duration(in.DurationNanos), Period: in.Period, Default: len(in.SampleType) - 1}
	if in.TimeNanos != 0 {
		p.Time = time.Unix(0, in.TimeNanos)
	}
	if in.PeriodType != nil {
		p.PeriodType = SampleType{in.PeriodType.Type, in.PeriodType.Unit}
	}
	for i, t := range in.SampleType {
		p.Types = append(p.Types, SampleType{t.Type, t.Unit})
		if t.Type == in.DefaultSampleType {
			p.Default = i
		}
	}
	if err := p.addSamples(in, p.addFrames(in)); err != nil {
		return nil, err
	}
	p.readNotes(in.Comments)
	if p.detectKind(); p.Form == Stacks && p.isDifference() {
		return p.netted()
	}
	return p, nil
}

// addFrames gives each call at each location a frame. It renumbers in's
// locations from 0, and location i has the frames from starts[i] to starts[i+1].
func (p *Profile) addFrames(in *pprof.Profile) (starts []int32) {
	for i, m := range in.Mapping {
		m.ID = uint64(i + 1)
		p.Mappings = append(p.Mappings, Mapping{File: m.File, BuildID: m.BuildID, Start: m.Start, Limit: m.Limit, Offset: m.Offset})
	}
	p.Frames = make([]Frame, 0, len(in.Location))
	for i, location := range in.Location {
		location.ID = uint64(i)
		starts = append(starts, int32(len(p.Frames)))
		frame := Frame{Address: location.Address}
		if location.Mapping != nil {
			frame.Mapping = int(location.Mapping.ID)
		}
		if len(location.Line) == 0 {
			p.Frames = append(p.Frames, frame)
		}
		for j, line := range location.Line {
			frame.Function = cmp.Or(line.Function.Name, line.Function.SystemName)
			frame.File, frame.Line = line.Function.Filename, int(line.Line)
			frame.StartLine = int(line.Function.StartLine)
			frame.Inlined = j < len(location.Line)-1
			p.Frames = append(p.Frames, frame)
		}
	}
	return append(starts, int32(len(p.Frames)))
}

func (p *Profile) addSamples(in *pprof.Profile, starts []int32) error {
	calls := 0
	for _, s := range in.Sample {
		for _, location := range s.Location {
			calls += int(starts[location.ID+1] - starts[location.ID])
		}
	}
	if err := checkSize(len(in.Sample), len(p.Frames), calls); err != nil {
		return err
	}
	stacks := make([]int32, 0, calls)
	p.Samples = make([]Sample, len(in.Sample))
	for i, s := range in.Sample {
		begin := len(stacks)
		for _, location := range s.Location {
			for frame := starts[location.ID]; frame < starts[location.ID+1]; frame++ {
				stacks = append(stacks, frame)
			}
		}
		p.Samples[i] = Sample{Stack: slices.Clip(stacks[begin:]), Values: s.Value, Labels: labels(s)}
	}
	return nil
}

// labels lists a sample's labels in the order of their keys.
func labels(s *pprof.Sample) []Label {
	var list []Label
	for key, texts := range s.Label {
		for _, text := range texts {
			list = append(list, Label{Key: key, Text: text})
		}
	}
	for key, numbers := range s.NumLabel {
		for i, number := range numbers {
			label := Label{Key: key, Number: number}
			if i < len(s.NumUnit[key]) {
				label.Unit = s.NumUnit[key][i]
			}
			list = append(list, label)
		}
	}
	slices.SortStableFunc(list, func(a, b Label) int { return cmp.Compare(a.Key, b.Key) })
	return list
}
