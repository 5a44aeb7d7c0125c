package capture

import (
	"fmt"
	"slices"
)

// A Shortfall is a way in which a capture is less than was asked for. That no
// problem is found in such a capture proves nothing, so a gate cannot pass on it.
type Shortfall struct {
	Kind ShortfallKind `json:"kind"`
	Why  string        `json:"why"` // for people, with the next step
}

// A ShortfallKind says what went wrong. One from a later release is a shortfall all the same.
type ShortfallKind string

// The kinds of shortfall.
const (
	TargetEnded     ShortfallKind = "target-ended" // it died, failed or stopped answering
	Interrupted     ShortfallKind = "interrupted"
	EvidenceMissing ShortfallKind = "evidence-missing" // all or part of something that checks rely on
)

// FallShort records a shortfall. It is safe for concurrent use.
func (c *Capture) FallShort(kind ShortfallKind, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Shortfalls = append(c.Shortfalls, Shortfall{kind, fmt.Sprintf(format, args...)})
}

// AllShortfalls returns those that the manifest lists. The first release listed
// none, and for its captures they are told from the parts that are not there.
func (m *Manifest) AllShortfalls() []Shortfall {
	if len(m.Shortfalls) > 0 || (m.Command != "diagnose" && m.Command != "run") {
		return m.Shortfalls
	}
	inPhase := func(phase Phase) bool {
		return slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Phase == phase })
	}
	if inPhase(Start) && !inPhase(End) {
		return []Shortfall{{TargetEnded, "the target gave nothing at the end of the window: see its log for a crash or a kill"}}
	}
	for _, kind := range []Kind{Trace, CPU} {
		if !slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Kind == kind }) {
			return []Shortfall{{EvidenceMissing, fmt.Sprintf("the capture has no %s part: collect it again", kind)}}
		}
	}
	return nil
}

// HasShortfall reports whether any of shortfalls is of the given kind.
func HasShortfall(shortfalls []Shortfall, kind ShortfallKind) bool {
	return slices.ContainsFunc(shortfalls, func(s Shortfall) bool { return s.Kind == kind })
}
