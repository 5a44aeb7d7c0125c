package blame

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/analysis/trend"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A Pileup is goroutines of one kind whose number grew, and was still growing at the end.
type Pileup struct {
	Stack, Creator stack.Stack
	Counts         []int // at each snapshot; nil if only the trace saw them
	Gained         int
	Span           time.Duration
	// Moving says that they do get on, only too slowly: a queue, not a leak.
	Moving bool
	// Requests says that they are a server's own goroutines, one for each request in flight.
	Requests bool
}

func findPileups(ev *evidence.Evidence) []Pileup {
	var found []Pileup
	if ev.Goroutines != nil && len(ev.Goroutines.Totals) > 1 {
		found = pileupsInSnapshots(ev)
	} else if ev.Trace != nil {
		found = pileupsInTrace(ev.Trace)
	}
	found = slices.DeleteFunc(found, func(p Pileup) bool {
		if p.Requests {
			return caughtUp(ev, p.Gained)
		}
		return ev.Serves() && policy.WithRequests(p.Gained, ev.Requests.Unfinished)
	})
	slices.SortStableFunc(found, func(a, b Pileup) int { return cmp.Compare(b.Gained, a.Gained) })
	return found
}

// caughtUp reports whether the trace shows the service clearing a backlog of about this
// size. Snapshots that fall ever later in a stall that comes back look like growth.
func caughtUp(ev *evidence.Evidence, backlog int) bool {
	if !ev.Serves() {
		return false
	}
	const looks = 200
	most := 0.0
	for i := range time.Duration(looks) {
		at := ev.Trace.Duration * i / looks
		inFlight := ev.Trace.Requests.Where(func(r *critpath.Request) bool { return r.Start <= at && at <= r.End() }).Count()
		if most = max(most, inFlight); policy.Cleared(float64(backlog), most, inFlight) && policy.Most(i, looks) {
			return true
		}
	}
	return false
}

func pileupsInSnapshots(ev *evidence.Evidence) []Pileup {
	census := ev.Goroutines
	// Goroutines move from place to place, so they are counted by where they started. Servers' own go by handler.
	kinds := map[string][]*evidence.Place{}
	var order []string
	for _, p := range census.Places {
		if p.Plumbing || known.RuntimeOwned(p.Stack) {
			continue
		}
		kind := known.Root(p.Stack)
		if kinds[kind] == nil {
			order = append(order, kind)
		}
		kinds[kind] = append(kinds[kind], p)
	}
	first, last := slices.Index(census.Phases, capture.Start), len(census.Phases)-1
	drained := census.Phases[last] == capture.After && last > first+1
	if drained {
		last--
	}
	first = max(first, 0)

	var found []Pileup
	for _, kind := range order {
		counts := CountGoroutines(kinds[kind])
		// A backlog stops growing once its clients give up, or it meets a limit, and is no less of one.
		vast := counts[last]-counts[first] >= policy.Multitude && drained && !policy.Most(counts[last+1], counts[last])
		if !keepsGrowing(counts[first:last+1]) && !vast {
			continue
		}
		top := slices.MaxFunc(kinds[kind], func(a, b *evidence.Place) int {
			return cmp.Compare(a.Counts[last]-a.Counts[first], b.Counts[last]-b.Counts[first])
		})
		p := Pileup{
			Stack: top.Stack, Creator: top.Creator, Counts: counts[first : last+1], Gained: counts[last] - counts[first],
			Span: cmp.Or(ev.Window, census.Span), Requests: top.InRequest || (ev.Serves() && yetToRun(top.Stack)),
		}
		parked := parkedInTrace(ev.Trace, top)
		if parked != nil && endsOnTime(*parked) {
			continue
		}
		p.Moving = (drained && policy.Drained(p.Gained, counts[last]-counts[last+1])) || top.State == "runnable" || yetToRun(top.Stack) || (parked != nil && moves(*parked))
		found = append(found, p)
	}
	return found
}

// yetToRun reports whether s is that of a goroutine that a library has started and that has had no processor.
func yetToRun(s stack.Stack) bool {
	return len(s) > 0 && strings.HasPrefix(s[0].Base(), "gowrap") && !s[0].Own()
}

// CountGoroutines adds up the places' goroutines at each snapshot.
func CountGoroutines(places []*evidence.Place) []int {
	if len(places) == 0 {
		return nil
	}
	counts := make([]int, len(places[0].Counts))
	for _, p := range places {
		for i, n := range p.Counts {
			counts[i] += n
		}
	}
	return counts
}

// keepsGrowing tells growth that will not stop from a pool that fills and levels off, and from a burst.
func keepsGrowing(counts []int) bool {
	t := trend.Of(trend.Evenly(counts))
	return t.Shape == trend.Steady && policy.PiledUp(counts[0], int(t.Gain), len(counts))
}

// parkedInTrace returns where the trace left most of the place's goroutines, or nil.
func parkedInTrace(trace *traced.Summary, place *evidence.Place) *traced.Parked {
	if trace != nil {
		if i := slices.IndexFunc(trace.Parked, func(p traced.Parked) bool { return p.Group == place.Group }); i >= 0 {
			return &trace.Parked[i]
		}
	}
	return nil
}

// endsOnTime reports whether a timer lets the goroutines go, so that their number will level off.
func endsOnTime(p traced.Parked) bool {
	return p.Timed && p.Group.Ended > 0 && policy.EndOnTime(p.Oldest, p.LongestEnded) && !p.Ready
}

// moves reports whether goroutines that have waited long in a place do get out of it.
// Where a leak is on a path that usually works, the waits that end are all short.
func moves(p traced.Parked) bool {
	// A server's connection outlives its requests, so its goroutine need not end.
	finish := p.Group.Ended > 0 || known.InRequest(p.Stack)
	return p.Ready || (finish && policy.GetOut(p.Oldest, p.LongestEnded))
}

func pileupsInTrace(trace *traced.Summary) []Pileup {
	var found []Pileup
	for _, parked := range trace.Parked {
		at := append(slices.Clone(parked.Stack), stack.Frame{Function: parked.Group.Function})
		// Goroutines that were there before the trace may have ended in the place of the new ones.
		gained := min(parked.Count, parked.Group.Created-parked.Group.Ended)
		if gained < policy.SmallestPileup || known.ServerPlumbing(at) || known.Of(at).Any(known.Footprint) || endsOnTime(parked) {
			continue
		}
		p := Pileup{
			Stack: parked.Stack, Creator: parked.Creator, Gained: gained, Span: trace.Duration,
			Moving: moves(parked), Requests: known.InRequest(at),
		}
		// A burst counts if requests made the goroutines and not one of them ever woke.
		spread := policy.CameSteadily(parked.Count, parked.Late, parked.Oldest, trace.Duration)
		if spread || (parked.Group.FromRequests >= parked.Count && parked.LongestEnded == 0 && !parked.Ready && policy.Aged(parked.Oldest, trace.Duration)) {
			found = append(found, p)
		}
	}
	return found
}
