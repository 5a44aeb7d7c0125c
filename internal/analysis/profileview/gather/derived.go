package gather

import (
	"fmt"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/retention"
	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/dump"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

func isDerived(name string) bool {
	return slices.Contains(timeline.ProfileKinds, timeline.ProfileKind(name))
}

// fromTrace returns a profile that is derived from a trace, or the trace's CPU samples.
func fromTrace(c *capture.Capture, part capture.Part, name string) (*profile.Profile, error) {
	p, err := timeline.Profile(part.Open(), timeline.ProfileKind(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", part.Name, err)
	}
	if !isDerived(name) && len(p.Samples) == 0 {
		others := slices.DeleteFunc(Available(c), func(other string) bool { return other == name })
		return nil, unusable{fmt.Errorf("%s holds no CPU samples, since no CPU profile ran with it: %s", part.Name, chooseFrom(others))}
	}
	adopt(p, part.Name, name)
	return p, nil
}

// fromDump returns the last goroutine dump in a text as a goroutine profile, labelled by state.
func fromDump(part capture.Part) (*profile.Profile, error) {
	file, err := dump.Read(part.Open())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", part.Name, err)
	}
	p := &profile.Profile{Kind: profile.Goroutine, Types: []profile.SampleType{{Name: "goroutine", Unit: "count"}}, Warnings: file.Warnings}
	if n := len(file.Dumps); n > 0 {
		indexes := frameIndexes{}
		for _, g := range file.Dumps[n-1].Groups {
			p.Samples = append(p.Samples, profile.Sample{
				Stack: indexes.of(p, g.Stack), Values: []int64{int64(g.Count)}, Labels: []profile.Label{{Key: "state", Text: g.State}},
			})
		}
		if n > 1 {
			p.Warnings = append(p.Warnings, fmt.Sprintf("holds %d dumps, of which the last is shown", n))
		}
	}
	adopt(p, part.Name, "")
	return p, nil
}

// fromInspections returns the holders of the last inspection, with their growth since the first.
func fromInspections(parts []capture.Part) (*profile.Profile, error) {
	parts = slices.SortedStableFunc(slices.Values(parts), func(a, b capture.Part) int { return a.Taken.Compare(b.Taken) })
	last := parts[len(parts)-1]
	in, err := inspection.Read(last.Open())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", last.Name, err)
	}
	var earlier *inspection.Inspection
	if len(parts) > 1 {
		if earlier, err = inspection.Read(parts[0].Open()); err != nil {
			return nil, fmt.Errorf("%s: %w", parts[0].Name, err)
		}
	}
	p := retention.Of(in, earlier).Profile()
	p.Time = last.Taken
	return p, nil
}

// frameIndexes are the places of frames in one profile's Frames.
type frameIndexes map[stack.Frame]int32

// of returns the indexes of frames, and adds to p those that it lacks.
func (indexes frameIndexes) of(p *profile.Profile, frames stack.Stack) []int32 {
	list := make([]int32, len(frames))
	for i, frame := range frames {
		if _, ok := indexes[frame]; !ok {
			indexes[frame] = int32(len(p.Frames))
			p.Frames = append(p.Frames, profile.Frame{Frame: frame})
		}
		list[i] = indexes[frame]
	}
	return list
}
