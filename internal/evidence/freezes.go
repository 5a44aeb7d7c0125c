package evidence

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/lagwhy/lagwhy/internal/evidence/traced"
)

// A Freeze is a time for which the whole process did not run, through no doing of Go's.
type Freeze struct {
	Start, Duration time.Duration // from the start of the trace
	Backlog         float64       // requests that began soon after it, beyond the usual
}

// Frozen returns how much of a request was in freezes.
func (ev *Evidence) Frozen(r *traced.Request) (frozen time.Duration) {
	for _, f := range ev.Freezes {
		frozen += max(min(f.Start+f.Duration, r.Start+r.Latency)-max(f.Start, r.Start), 0)
	}
	return frozen
}

func (g *gathering) joinFreezes() {
	if g.Trace == nil || len(g.Trace.Silences) == 0 {
		return
	}
	byStart := slices.SortedFunc(slices.Values(g.Trace.Requests), func(a, b traced.Request) int { return cmp.Compare(a.Start, b.Start) })
	begun := func(from, to time.Duration) traced.Requests {
		at := func(t time.Duration) int {
			return sort.Search(len(byStart), func(i int) bool { return byStart[i].Start >= t })
		}
		return byStart[at(from):at(to)]
	}
	for _, s := range g.Trace.Silences {
		// As long a time before the silence says how many requests it should have had.
		end, lookBack := s.Start+s.Duration, min(s.Duration, s.Start)
		before, after := begun(s.Start-lookBack, s.Start), begun(end, end+s.Duration/catchUp)
		missed := before.Count() * s.Duration.Seconds() / max(lookBack, 1).Seconds()
		backlog := max(after.Count()-missed/catchUp, 0)
		// Clients that wait for their replies are silent too when one wait holds them all up, and may
		// then catch up. But they have no more requests in flight afterwards than they had in it.
		piledUp := func() bool {
			return mostAtOnce(after) >= inFlight(g.Trace.Requests, s.Start)+inFlight(g.Trace.Unfinished, s.Start)+fewestPiled
		}
		if s.Frozen || (missed >= fewestRequests && backlog >= missed/2 && isSteady(before, s.Start-lookBack, s.Start) && piledUp()) {
			g.Freezes = append(g.Freezes, Freeze{s.Start, s.Duration, backlog})
		}
	}
}

const (
	catchUp     = 4 // a backlog is looked for in this fraction of the silence's length
	fewestPiled = 4
)

// isSteady reports whether requests, in the order of their starts, came all through a time. Those of a client that sends batches do not.
func isSteady(requests traced.Requests, from, to time.Duration) bool {
	longest, last := time.Duration(0), from
	for i := range requests {
		longest, last = max(longest, requests[i].Start-last), requests[i].Start
	}
	return max(longest, to-last) < (to-from)/2
}

func inFlight(requests traced.Requests, at time.Duration) (count float64) {
	for i := range requests {
		if r := &requests[i]; r.Start <= at && at < r.Start+r.Latency {
			count += r.Weight
		}
	}
	return count
}

func mostAtOnce(requests traced.Requests) (most float64) {
	type change struct {
		at time.Duration
		by float64
	}
	var changes []change
	for _, r := range requests {
		// A story that stands for many was not in flight that many times over.
		changes = append(changes, change{r.Start, 1}, change{r.Start + r.Latency, -1})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.by, b.by)) })
	count := 0.0
	for _, c := range changes {
		count += c.by
		most = max(most, count)
	}
	return most
}
