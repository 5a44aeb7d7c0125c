package profileview

import (
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// footprintOf returns the frames that run only because evidence is being collected.
func footprintOf(p *profile.Profile) FrameSet {
	traits := known.Footprint
	if p.Kind == profile.CPU {
		traits |= known.TraceEvent
	}
	set := make(FrameSet, len(p.Frames))
	for i, frame := range p.Frames {
		set[i] = known.OfFunction(frame.Function).Any(traits)
	}
	return set
}

// FootprintShare returns how much of the total is footprint that the selection still holds.
func (s *Selection) FootprintShare() float64 {
	footprint, sum := footprintOf(s.profile), int64(0)
	for _, sample := range s.samples {
		if footprint.holdsAny(sample) {
			sum += abs(sample.Values[s.column])
		}
	}
	return s.Share(sum)
}
