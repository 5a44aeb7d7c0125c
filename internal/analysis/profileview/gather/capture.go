// Package gather finds the profiles of one kind in files and captures.
package gather

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// Allocs names the heap profile read for what was allocated. Other profiles go by their profile.Kind.
const Allocs = "allocs"

// Holders names the profile of who keeps the heap, which is derived from an inspection.
const Holders = "holders"

// Names lists the profiles that can be asked for. The last four are derived from a trace.
var Names = []string{"cpu", "heap", Allocs, Holders, "block", "mutex", "goroutine", "goroutineleak", "threadcreate", "kernel", "net", "sync", "syscall", "sched"}

// kindOf returns the kind of part that holds the named profile.
func kindOf(name string) capture.Kind {
	switch {
	case name == Allocs:
		return capture.Heap
	case name == Holders:
		return capture.Inspection
	case isDerived(name):
		return capture.Trace
	}
	return capture.Kind(name)
}

// Available lists the names of the profiles in c. A trace counts as a CPU profile, though it may hold no samples.
func Available(c *capture.Capture) []string {
	return slices.DeleteFunc(append(slices.Clone(Names), string(capture.OtherProfile)), func(name string) bool {
		return len(partsOf(c, name)) == 0
	})
}

// standIns are the kinds of part from which a missing profile can be made.
var standIns = map[capture.Kind]capture.Kind{capture.CPU: capture.Trace, capture.Goroutine: capture.Dump}

func partsOf(c *capture.Capture, name string) []capture.Part {
	if parts := c.Of(kindOf(name)); len(parts) > 0 {
		return parts
	}
	return c.Of(standIns[kindOf(name)])
}

func chooseFrom(names []string) string {
	return "choose from " + strings.Join(names, ", ") + " with --profile"
}

// choose returns the profile of c to use when the user has named one, or has not.
func choose(c *capture.Capture, name string) (string, error) {
	available := Available(c)
	switch {
	case slices.Contains(available, name):
		return name, nil
	case len(available) == 0:
		return "", errors.New("holds no profile, trace or goroutine dump: lagwhy analyze reads the other kinds of evidence")
	case name != "":
		return "", fmt.Errorf("holds no %s profile: %s", name, chooseFrom(available))
	case c.Command == "inspect" && slices.Contains(available, Holders):
		return Holders, nil
	case available[0] == "cpu", kindOf(available[0]) == kindOf(available[len(available)-1]):
		return available[0], nil
	}
	return "", fmt.Errorf("holds no CPU profile: %s", chooseFrom(available))
}

// Profile returns the named profile of c. snapshot, if not empty, is one of Snapshots, and is given as it was taken.
func Profile(c *capture.Capture, name, snapshot string) (*profile.Profile, error) {
	name, err := choose(c, name)
	if err != nil {
		return nil, fmt.Errorf("the evidence %w", err)
	}
	if snapshot != "" {
		parts := partsOf(c, name)
		i := slices.IndexFunc(parts, func(part capture.Part) bool { return part.Name == snapshot })
		if i < 0 || !isSnapshot(parts[i]) {
			return nil, fmt.Errorf("the evidence holds no snapshot %s of the %s profile", snapshot, name)
		}
		return readSnapshot(parts[i], name)
	}
	var total sum
	for p, err := range profilesOf(c, name) {
		if err == nil {
			err = total.add(p)
		}
		if err != nil {
			return nil, err
		}
	}
	return total.profile(), nil
}

// profilesOf yields the profiles that add up to the named one.
func profilesOf(c *capture.Capture, name string) iter.Seq2[*profile.Profile, error] {
	return func(yield func(*profile.Profile, error) bool) {
		parts := partsOf(c, name)
		if name == Holders {
			yield(fromInspections(parts))
			return
		} else if isSnapshot(parts[0]) {
			ofSnapshots(parts, name, yield)
			return
		}
		for _, part := range parts {
			var more bool
			if part.Kind == capture.Trace {
				more = yield(fromTrace(c, part, name))
			} else {
				more = yield(read(part, name))
			}
			if !more {
				return
			}
		}
	}
}

func read(part capture.Part, name string) (*profile.Profile, error) {
	p, err := profile.Read(part.Open())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", part.Name, err)
	}
	if p.Ambiguous {
		p.Kind, p.Ambiguous = profile.Kind(part.Kind), false
	}
	adopt(p, part.Name, name)
	return p, nil
}

// adopt makes p the profile that was asked for, and has its warnings name its file.
func adopt(p *profile.Profile, file, name string) {
	if column := p.Column("alloc_space"); column >= 0 && name == Allocs {
		p.Default = column
	}
	for i, warning := range p.Warnings {
		p.Warnings[i] = file + " " + warning
	}
}

func subtract(p, base *profile.Profile) (*profile.Profile, error) {
	var m profile.Merger
	if err := m.Add(p); err != nil {
		return nil, err
	}
	if err := m.Subtract(base); err != nil {
		return nil, err
	}
	return m.Profile(), nil
}

// A sum adds up profiles, and does no work for a single one.
type sum struct {
	only   *profile.Profile
	merger profile.Merger
	count  int
}

func (s *sum) add(p *profile.Profile) error {
	if s.count++; s.count == 1 {
		s.only = p
		return nil
	}
	if first := s.only; first != nil {
		s.only = nil
		if err := s.merger.Add(first); err != nil {
			return err
		}
	}
	return s.merger.Add(p)
}

func (s *sum) profile() *profile.Profile {
	if s.only != nil {
		return s.only
	}
	return s.merger.Profile()
}
