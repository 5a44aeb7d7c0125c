package gather

import (
	"fmt"
	"slices"

	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// isSnapshot reports whether a part is of a kind that gives a state, or a count
// from the process's start. Two of those from one process make no sense added up.
func isSnapshot(part capture.Part) bool {
	return !slices.Contains([]capture.Kind{capture.CPU, capture.Kernel, capture.OtherProfile, capture.Trace}, part.Kind)
}

// Snapshots returns the names of the parts from which the named profile is chosen, if there are several.
func Snapshots(c *capture.Capture, name string) (names []string) {
	if parts := partsOf(c, name); len(parts) > 1 && isSnapshot(parts[0]) {
		for _, part := range parts {
			names = append(names, part.Name)
		}
	}
	return names
}

func readSnapshot(part capture.Part, name string) (*profile.Profile, error) {
	if part.Kind == capture.Dump {
		return fromDump(part)
	}
	return read(part, name)
}

// ofSnapshots yields the profile that stands for them all, or each of several that cover stretches of time.
func ofSnapshots(parts []capture.Part, name string, yield func(*profile.Profile, error) bool) {
	if collected := slices.DeleteFunc(slices.Clone(parts), func(p capture.Part) bool { return p.Phase == "" }); len(collected) > 0 {
		yield(window(collected, name))
		return
	}
	// Where none says when it was taken, this is the last one given, as in the diagnosis.
	latest := slices.SortedStableFunc(slices.Values(parts), func(a, b capture.Part) int { return a.Taken.Compare(b.Taken) })[len(parts)-1]
	p, err := readSnapshot(latest, name)
	switch {
	case err != nil || len(parts) == 1:
		yield(p, err)
	case p.Duration == 0:
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s is the latest of %d snapshots, and is shown alone", latest.Name, len(parts)))
		yield(p, nil)
	default:
		for _, part := range parts {
			if p, err := readSnapshot(part, name); (err != nil || p.Duration != 0) && !yield(p, err) {
				return
			}
		}
	}
}

// window returns the profile of a collection's measured window: the state as it
// closed, or for counts that run from the process's start, what it added.
func window(parts []capture.Part, name string) (*profile.Profile, error) {
	phases := make([]capture.Phase, len(parts))
	for i, part := range parts {
		phases[i] = part.Phase
	}
	closing := capture.Closing(phases)
	end := parts[closing]
	p, err := readSnapshot(end, name)
	cumulative := name == Allocs || end.Kind == capture.Block || end.Kind == capture.Mutex
	if err != nil || !cumulative || p.Duration != 0 || end.Phase == capture.Start || end.Phase == capture.Before {
		return p, err
	}
	for _, start := range slices.Backward(parts[:closing]) {
		if start.Phase == capture.Start || start.Phase == capture.Before {
			base, err := read(start, name)
			if err != nil {
				return nil, err
			}
			return subtract(p, base)
		}
	}
	return p, nil
}
