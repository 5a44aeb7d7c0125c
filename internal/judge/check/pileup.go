package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A pileup is goroutines of one kind whose number grew, and was still growing at the end.
type pileup struct {
	stack, creator stack.Stack
	counts         []int // at each snapshot; nil if only the trace saw them
	gained         int
	span           time.Duration
	// moving says that they do get on, only too slowly: a queue, not a leak.
	moving bool
	// requests says that they are a server's own goroutines, one for each request in flight.
	requests bool
}

// smallestPileup is the least growth that is not the ebb and flow of a service.
const smallestPileup = 20

// multitude is a number of goroutines that weighs on the collector and the scheduler.
const multitude = 1000

func findPileups(ev *evidence.Evidence) []pileup {
	var found []pileup
	if ev.Goroutines != nil && len(ev.Goroutines.Totals) > 1 {
		found = pileupsInSnapshots(ev)
	} else if ev.Trace != nil {
		found = pileupsInTrace(ev.Trace)
	}
	found = slices.DeleteFunc(found, func(p pileup) bool { return p.requests && caughtUp(ev, p.gained) })
	slices.SortStableFunc(found, func(a, b pileup) int { return cmp.Compare(b.gained, a.gained) })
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
		inFlight := ev.Trace.Requests.InFlight(at) + ev.Trace.Unfinished.InFlight(at)
		if most = max(most, inFlight); most >= float64(backlog)/2 && inFlight <= float64(backlog)/10 && i >= looks/2 {
			return true
		}
	}
	return false
}

// isServerPlumbing reports whether a goroutine is there only because a client has a connection open.
func isServerPlumbing(t known.Traits) bool {
	return t.Any(known.Footprint|known.HTTP1Watcher|known.HTTP2Conn) || (t.Any(known.HTTP1Conn) && !t.Any(known.HTTP1Handler))
}

func pileupsInSnapshots(ev *evidence.Evidence) []pileup {
	census := ev.Goroutines
	// Goroutines move from place to place, so they are counted by where they started. Servers' own go by handler.
	kinds := map[string][]*evidence.Place{}
	var order []string
	for _, p := range census.Places {
		if isServerPlumbing(p.Traits) || known.RuntimeOwned(p.Stack) {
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

	var found []pileup
	for _, kind := range order {
		counts := countGoroutines(kinds[kind])
		// A backlog stops growing once its clients give up, or it meets a limit, and is no less of one.
		vast := counts[last]-counts[first] >= multitude && drained && counts[last+1] < counts[last]/2
		if !keepsGrowing(counts[first:last+1]) && !vast {
			continue
		}
		top := slices.MaxFunc(kinds[kind], func(a, b *evidence.Place) int {
			return cmp.Compare(a.Counts[last]-a.Counts[first], b.Counts[last]-b.Counts[first])
		})
		p := pileup{
			stack: top.Stack, creator: top.Creator, counts: counts[first : last+1], gained: counts[last] - counts[first],
			span: cmp.Or(ev.Window, census.Span), requests: top.Traits.Any(known.Serving) || (ev.Serves() && yetToRun(top.Stack)),
		}
		parked := parkedInTrace(ev.Trace, top)
		if parked != nil && endsOnTime(*parked) {
			continue
		}
		p.moving = (drained && counts[last+1] < counts[last]-p.gained/4) || top.State == "runnable" || yetToRun(top.Stack) || (parked != nil && moves(*parked))
		found = append(found, p)
	}
	return found
}

// yetToRun reports whether s is that of a goroutine that a library has started and that has had no processor.
func yetToRun(s stack.Stack) bool {
	return len(s) > 0 && strings.HasPrefix(s[0].Base(), "gowrap") && !s[0].Own()
}

// countGoroutines adds up the places' goroutines at each snapshot.
func countGoroutines(places []*evidence.Place) []int {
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
	first, last := counts[0], counts[len(counts)-1]
	gained := last - first
	if gained < smallestPileup || gained < first/50 {
		return false
	}
	if len(counts) < 3 {
		return gained >= first/10
	}
	for i := 1; i < len(counts); i++ {
		if counts[i] < counts[i-1]-gained/10 {
			return false
		}
	}
	middle := counts[(len(counts)-1)/2]
	stillGrowing := len(counts) < 5 || last-counts[len(counts)-2] >= gained/(4*len(counts))
	return last-middle >= gained/4 && middle-first >= gained/10 && stillGrowing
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
	return p.Timed && p.Group.Ended > 0 && p.LongestEnded >= p.Oldest*2/3 && !p.Ready
}

// moves reports whether goroutines that have waited long in a place do get out of it.
// Where a leak is on a path that usually works, the waits that end are all short.
func moves(p traced.Parked) bool {
	// A server's connection outlives its requests, so its goroutine need not end.
	finish := p.Group.Ended > 0 || known.OfFunction(p.Group.Function).Any(known.Serving)
	return p.Ready || (finish && p.LongestEnded >= p.Oldest/3)
}

func pileupsInTrace(trace *traced.Summary) []pileup {
	var found []pileup
	for _, parked := range trace.Parked {
		traits := known.Of(parked.Stack) | known.OfFunction(parked.Group.Function)
		// Goroutines that were there before the trace may have ended in the place of the new ones.
		gained := min(parked.Count, parked.Group.Created-parked.Group.Ended)
		if gained < smallestPileup || isServerPlumbing(traits) || endsOnTime(parked) || parked.Oldest < trace.Duration/10 {
			continue
		}
		p := pileup{
			stack: parked.Stack, creator: parked.Creator, gained: gained, span: trace.Duration,
			moving: moves(parked), requests: traits.Any(known.Serving),
		}
		// A burst counts if requests made the goroutines and not one of them ever woke.
		spread := parked.Late >= parked.Count/4 && parked.Late <= parked.Count*9/10
		if spread || (parked.Group.FromRequests >= parked.Count && parked.LongestEnded == 0 && !parked.Ready) {
			found = append(found, p)
		}
	}
	return found
}

// sentence says how the goroutines grew.
func (p pileup) sentence(ev *evidence.Evidence) string {
	text := units.Plural(p.gained, "more goroutine")
	if p.span > 0 {
		text += " in " + units.Duration(p.span)
	}
	if ev.Serves() {
		text += ", " + units.Number(float64(p.gained)/ev.Requests.Count) + " a request"
	}
	if p.counts != nil {
		return fmt.Sprintf("%s: %s.", text, series(p.counts, units.Count[int]))
	}
	return text + "."
}

// share returns how much of all the goroutines at the end is this growth. Any growth that will not stop counts for half.
func (p pileup) share(ev *evidence.Evidence) float64 {
	if ev.Goroutines == nil {
		return 0.75
	}
	return 0.5 + ratio(p.gained, slices.Max(ev.Goroutines.Totals))/2
}

func (p pileup) blame(f *Finding, role string) {
	if len(p.stack) == 0 {
		f.blames("started by", p.creator) // they have yet to run
		return
	}
	f.blames(role, p.stack, p.creator)
	f.relates("started by", p.creator)
	if p.stack.CulpritIndex() < 0 && p.creator.CulpritIndex() >= 0 {
		f.Role = "started by"
		f.Related = []Related{{role, p.stack}}
	}
}

// goroutineTrend says how the number of goroutines moved, for a check that is ruled out by it.
func goroutineTrend(ev *evidence.Evidence) string {
	if ev.Goroutines != nil && len(ev.Goroutines.Totals) > 1 {
		totals := ev.Goroutines.Totals
		from := max(slices.Index(ev.Goroutines.Phases, capture.Start), 0)
		return fmt.Sprintf("%s goroutines, then %s", units.Count(totals[from]), units.Count(totals[len(totals)-1]))
	}
	if ev.Trace != nil {
		return "no goroutines piled up in the trace"
	}
	return ""
}
