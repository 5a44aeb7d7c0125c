package timeline

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// Times holds nanoseconds by Activity. In JSON it is an object, without the zeros.
type Times [goroutineActivities]int64

// MarshalJSON writes the times under their activities' names.
func (t Times) MarshalJSON() ([]byte, error) {
	named := map[Activity]int64{}
	for a, time := range t {
		if time != 0 {
			named[Activity(a)] = time
		}
	}
	return json.Marshal(named)
}

// Executing returns the time spent on a processor, outside system calls.
func (t Times) Executing() int64 { return t[Running] + t[Assist] + t[Sweep] + t[Worker] }

// A Group is all the goroutines that start in one function.
type Group struct {
	ID       GroupID `json:"id"`
	Function string  `json:"function"`
	System   bool    `json:"system,omitempty"` // the runtime's own
	Count    int64   `json:"count"`
	Times    Times   `json:"times"`
}

// A Goroutine is one life, as far as the trace saw it. Its Times add up to End - Start.
type Goroutine struct {
	ID    uint64  `json:"id"`
	Group GroupID `json:"group"`
	Start int64   `json:"start"`
	End   int64   `json:"end"`
	Times Times   `json:"times"`
	track track
}

// Of each group, a summary keeps the goroutines that lived longest and those
// that spent most time on each activity.
const (
	keptByLife     = 200
	keptByActivity = 20
)

type group struct {
	Group
	detailed int // of its live members
	notable  []*Goroutine
	// A goroutine is notable if it exceeds any of these.
	leastLife  int64
	leastTimes Times
}

func (s *summary) ended(slot exectrace.Slot, g goroutine, now int64) {
	s.groups = sched.Grown(s.groups, int(g.group))
	group, l := &s.groups[g.group], &s.lives[slot]
	group.Count++
	if !l.crowded {
		s.groups[l.among].detailed--
	}
	notable := now-g.Born > group.leastLife
	for a, time := range &l.times {
		group.Times[a] += time
		notable = notable || time > group.leastTimes[a]
	}
	if notable {
		group.notable = append(group.notable,
			&Goroutine{ID: g.ID, Group: g.group, Start: g.Born, End: now, Times: l.times, track: l.track})
		*l = life{}
		if len(group.notable) >= 2*(keptByLife+goroutineActivities*keptByActivity) {
			s.spans -= group.prune()
		}
		return
	}
	s.spans -= len(l.track)
	l.times, l.track = Times{}, l.track[:0]
}

// prune drops the goroutines that others have outdone, and returns the number of their spans.
func (g *group) prune() (dropped int) {
	keep := map[*Goroutine]bool{}
	top := func(n int, measure func(*Goroutine) int64) (least int64) {
		slices.SortFunc(g.notable, func(a, b *Goroutine) int {
			return cmp.Or(cmp.Compare(measure(b), measure(a)), cmp.Compare(a.ID, b.ID))
		})
		for _, kept := range g.notable[:n] {
			if least = measure(kept); least > 0 {
				keep[kept] = true
			}
		}
		return least
	}
	g.leastLife = top(keptByLife, func(g *Goroutine) int64 { return g.End - g.Start })
	for a := range g.leastTimes {
		g.leastTimes[a] = top(keptByActivity, func(g *Goroutine) int64 { return g.Times[a] })
	}
	g.notable = slices.DeleteFunc(g.notable, func(g *Goroutine) bool {
		if !keep[g] {
			dropped += len(g.track)
		}
		return !keep[g]
	})
	return dropped
}

func (s *summary) finishGroups(n *names) {
	for i := range s.groups {
		g := &s.groups[i]
		g.ID, g.Function = GroupID(i), n.functions[i]
		g.System = g.Function != "runtime.main" && stack.Frame{Function: g.Function}.Package() == "runtime"
		s.kept = append(s.kept, g.notable...)
	}
	slices.SortFunc(s.kept, func(a, b *Goroutine) int { return cmp.Compare(a.ID, b.ID) })
}

// Groups returns the groups of goroutines, those that ran most first.
func (t *Timeline) Groups() []Group {
	var groups []Group
	for _, g := range t.summary.groups {
		if g.Count > 0 {
			groups = append(groups, g.Group)
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(b.Times.Executing(), a.Times.Executing()) })
	return groups
}

// Slowest returns members of a group, the longest life first. Among them are
// the 200 that lived longest, and the 20 that spent most time on each activity,
// so the list can be sorted by any column.
func (t *Timeline) Slowest(id GroupID) []Goroutine {
	if id < 0 || int(id) >= len(t.summary.groups) {
		return nil
	}
	var members []Goroutine
	for _, g := range t.summary.groups[id].notable {
		members = append(members, *g)
	}
	slices.SortFunc(members, func(a, b Goroutine) int {
		return cmp.Or(cmp.Compare(b.End-b.Start, a.End-a.Start), cmp.Compare(a.ID, b.ID))
	})
	return members
}

// An Annotation sums up the tasks, or the regions, of one name.
type Annotation struct {
	Activity Activity `json:"activity"` // Task or Region
	Name     string   `json:"name"`
	Count    int64    `json:"count"`
	Total    int64    `json:"total"`
	Slowest  []Span   `json:"slowest"` // up to 20, the longest first
}

func (s *summary) annotate(key laneKey, span *Span) {
	a := s.annotations[key]
	if a == nil {
		a = &Annotation{Activity: key.activity}
		s.annotations[key] = a
	}
	a.Count++
	a.Total += span.Longest
	at := len(a.Slowest)
	for at > 0 && a.Slowest[at-1].Longest < span.Longest {
		at--
	}
	if at < keptByActivity {
		a.Slowest = slices.Insert(a.Slowest[:min(len(a.Slowest), keptByActivity-1)], at, *span)
	}
}

// Annotations returns the program's tasks and regions by name, the most time first.
func (t *Timeline) Annotations() []Annotation {
	var all []Annotation
	for _, a := range t.summary.annotations {
		all = append(all, *a)
	}
	slices.SortFunc(all, func(a, b Annotation) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Name, b.Name))
	})
	return all
}
