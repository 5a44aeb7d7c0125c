package profile

import "strings"

// detectKind sets Kind from the sample types and, where they do not decide, the stacks.
func (p *Profile) detectKind() {
	has := func(name string) bool { return p.Column(name) >= 0 }
	switch {
	case has("cpu"):
		p.Kind = CPU
	case has("inuse_space"), has("alloc_space"), has("space") && has("objects"), p.Form == Flat && (has("inuse_objects") || has("alloc_objects")):
		p.Kind = Heap
	case has("goroutine"), has("goroutines"):
		p.Kind = Goroutine
	case has("goroutineleak"):
		p.Kind = GoroutineLeak
	case has("threadcreate"):
		p.Kind = ThreadCreate
	case has("delay") && (has("contentions") || p.Form == Flat) && p.PeriodType.Name != "trace":
		// go tool trace gives all four of its profiles these types too.
		p.Kind, p.Ambiguous = p.contentionKind()
	default:
		p.Kind = Other
	}
}

// contentionKind tells a mutex profile, whose stacks end where a lock is
// released, from a block profile, whose stacks end in a wait.
func (p *Profile) contentionKind() (kind Kind, ambiguous bool) {
	releases, waits := 0, 0
	for _, s := range p.Samples {
		if len(s.Stack) == 0 {
			continue
		}
		switch name := strings.ToLower(p.Frames[s.Stack[0]].Base()); {
		case strings.Contains(name, "unlock"), strings.Contains(name, "lostcontended"), strings.Contains(name, "semrelease"):
			releases++
		case name != "":
			waits++
		}
	}
	if releases > waits {
		return Mutex, false
	}
	return Block, releases == waits
}
