package profile

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	pprof "github.com/google/pprof/profile"
)

// Write writes p in pprof's compressed format. It keeps the inlining and the
// start lines that go build -pgo needs.
func (p *Profile) Write(w io.Writer) error { return p.encode().Write(w) }

// exportMark is the gzip comment of an export, which readers of profiles pass over.
const exportMark = "lagwhy export"

// Export is Write for a file that IsExport knows again.
func (p *Profile) Export(w io.Writer) error {
	exported := *p
	exported.Warnings = nil // they are about the files that it was made from
	compressed := gzip.NewWriter(w)
	compressed.Comment = exportMark
	return errors.Join(exported.encode().WriteUncompressed(compressed), compressed.Close())
}

// IsExport reports whether Export wrote the file that starts with head.
func IsExport(head []byte) bool {
	r, err := gzip.NewReader(bytes.NewReader(head))
	return err == nil && r.Comment == exportMark
}

func (p *Profile) encode() *pprof.Profile {
	e := encoder{in: p, functions: map[pprof.Function]*pprof.Function{}, locations: map[string]*pprof.Location{}}
	e.out = &pprof.Profile{
		DurationNanos: int64(p.Duration), Period: p.Period, DefaultSampleType: p.Types[p.Default].Name, Comments: p.comments(),
		PeriodType: &pprof.ValueType{Type: p.PeriodType.Name, Unit: p.PeriodType.Unit},
	}
	if !p.Time.IsZero() {
		e.out.TimeNanos = p.Time.UnixNano()
	}
	for _, t := range p.Types {
		e.out.SampleType = append(e.out.SampleType, &pprof.ValueType{Type: t.Name, Unit: t.Unit})
	}
	for i, m := range p.Mappings {
		e.out.Mapping = append(e.out.Mapping, &pprof.Mapping{ID: uint64(i + 1), File: m.File, BuildID: m.BuildID, Start: m.Start, Limit: m.Limit, Offset: m.Offset})
	}
	for _, s := range p.Samples {
		e.out.Sample = append(e.out.Sample, e.sample(s))
	}
	return e.out
}

// SuitsPGO reports whether go build -pgo can use p, once written.
func (p *Profile) SuitsPGO() bool {
	return p.Kind == CPU && slices.ContainsFunc(p.Frames, func(f Frame) bool { return f.StartLine > 0 }) &&
		!slices.ContainsFunc(p.Samples, func(s Sample) bool { return s.Values[0] < 0 })
}

type encoder struct {
	in        *Profile
	out       *pprof.Profile
	functions map[pprof.Function]*pprof.Function // by their value without an ID
	locations map[string]*pprof.Location         // by their frames' indexes
	key       []byte
}

func (e *encoder) sample(s Sample) *pprof.Sample {
	out := &pprof.Sample{Value: s.Values}
	begin := 0
	for i, frame := range s.Stack {
		if !e.in.Frames[frame].Inlined || i == len(s.Stack)-1 {
			out.Location = append(out.Location, e.location(s.Stack[begin:i+1]))
			begin = i + 1
		}
	}
	if len(s.Labels) > 0 {
		out.Label, out.NumLabel, out.NumUnit = map[string][]string{}, map[string][]int64{}, map[string][]string{}
	}
	for _, label := range s.Labels {
		if label.Text != "" {
			out.Label[label.Key] = append(out.Label[label.Key], label.Text)
		} else {
			out.NumLabel[label.Key] = append(out.NumLabel[label.Key], label.Number)
			out.NumUnit[label.Key] = append(out.NumUnit[label.Key], label.Unit)
		}
	}
	return out
}

// location returns the location of a frame and those that it was inlined into.
func (e *encoder) location(frames []int32) *pprof.Location {
	e.key = e.key[:0]
	for _, frame := range frames {
		e.key = binary.AppendUvarint(e.key, uint64(frame))
	}
	if known := e.locations[string(e.key)]; known != nil {
		return known
	}
	first := e.in.Frames[frames[0]]
	location := &pprof.Location{ID: uint64(len(e.out.Location) + 1), Address: first.Address}
	for _, index := range frames {
		if frame := e.in.Frames[index]; frame.Function != "" || frame.File != "" {
			location.Line = append(location.Line, pprof.Line{Function: e.function(frame), Line: int64(frame.Line)})
		}
	}
	if first.Mapping > 0 {
		location.Mapping = e.out.Mapping[first.Mapping-1]
		location.Mapping.HasFunctions = location.Mapping.HasFunctions || first.Function != ""
	}
	e.locations[string(e.key)] = location
	e.out.Location = append(e.out.Location, location)
	return location
}

func (e *encoder) function(frame Frame) *pprof.Function {
	key := pprof.Function{Name: frame.Function, SystemName: frame.Function, Filename: frame.File, StartLine: int64(frame.StartLine)}
	if e.functions[key] == nil {
		function := key
		function.ID = uint64(len(e.out.Function) + 1)
		e.functions[key] = &function
		e.out.Function = append(e.out.Function, &function)
	}
	return e.functions[key]
}
