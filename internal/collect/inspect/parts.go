package inspect

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// dumpOf writes the goroutines as the runtime does, but without arguments and addresses.
func dumpOf(in *inspection.Inspection) []byte {
	var text bytes.Buffer
	type key struct{ stack, elided int }
	stacks := map[key]string{}
	for _, g := range in.Goroutines {
		if g.System {
			continue
		}
		status := g.State
		if g.Reason != "" {
			status = g.Reason
		}
		if g.Endless {
			status += " (leaked)"
		}
		if minutes := g.Waited / time.Minute; minutes > 0 {
			status += fmt.Sprintf(", %d minutes", minutes)
		}
		if g.Locked {
			status += ", locked to thread"
		}
		k := key{g.Stack, g.Elided}
		if _, known := stacks[k]; !known {
			stacks[k] = stackText(in, g)
		}
		fmt.Fprintf(&text, "goroutine %d [%s]:\n%s", g.ID, status, stacks[k])
		if c := g.Creator; c.Function != "" {
			fmt.Fprintf(&text, "created by %s in goroutine %d\n\t%s:%d\n", c.Function, g.Parent, c.File, c.Line)
		}
		text.WriteByte('\n')
	}
	return text.Bytes()
}

func stackText(in *inspection.Inspection, g inspection.Goroutine) string {
	var all, shown strings.Builder
	for i, frame := range in.Stack(g.Stack) {
		line := fmt.Sprintf("%s(...)\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		if i == inspection.Innermost && g.Elided > 0 {
			fmt.Fprintf(&shown, "...%d frames elided...\n", g.Elided)
		}
		all.WriteString(line)
		name, inRuntime := strings.CutPrefix(frame.Function, "runtime.")
		if strings.Contains(frame.Function, ".") && (!inRuntime || name == "gopanic" || strings.IndexFunc(name, unicode.IsUpper) == 0) {
			shown.WriteString(line)
		}
	}
	if shown.Len() == 0 {
		return all.String()
	}
	return shown.String()
}

// heapProfileOf returns the profile that runtime/pprof would write, or nil if there are no samples.
func heapProfileOf(s *snapshot.Snapshot, taken time.Time) ([]byte, error) {
	p := &profile.Profile{
		Kind: profile.Heap, Time: taken, Default: 3, Period: s.SampleRate, PeriodType: profile.SampleType{Name: "space", Unit: "bytes"},
		Types: []profile.SampleType{
			{Name: "alloc_objects", Unit: "count"}, {Name: "alloc_space", Unit: "bytes"},
			{Name: "inuse_objects", Unit: "count"}, {Name: "inuse_space", Unit: "bytes"},
		},
	}
	frames := map[*snapshot.Site]int32{}
	for _, b := range s.Buckets {
		if b.Allocs == 0 || b.Frees > b.Allocs {
			continue
		}
		sample := profile.Sample{Labels: []profile.Label{{Key: "bytes", Number: int64(b.Size), Unit: "bytes"}}}
		for _, count := range []uint64{b.Allocs, b.Allocs - b.Frees} {
			objects := float64(count) * s.Weight(b.Size)
			sample.Values = append(sample.Values, int64(math.Round(objects)), int64(objects*float64(b.Size)))
		}
		for _, site := range s.Allocator(b) {
			if _, known := frames[site]; !known {
				frames[site] = int32(len(p.Frames))
				p.Frames = append(p.Frames, profile.Frame{Frame: site.Calls[0].Frame, Inlined: len(site.Calls) > 1})
			}
			sample.Stack = append(sample.Stack, frames[site])
		}
		p.Samples = append(p.Samples, sample)
	}
	if len(p.Samples) == 0 && s.SampleRate <= 0 {
		return nil, nil
	}
	var data bytes.Buffer
	err := p.Write(&data)
	return data.Bytes(), err
}
