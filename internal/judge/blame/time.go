package blame

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// chargeTime posts every segment of every request to its account.
func (l *Ledger) chargeTime() {
	causes := l.ev.Trace.Causes
	if l.ev.Requests != nil {
		l.Steps = l.ev.Requests.Steps
	} else {
		l.Steps = route.NewSteps(causes, l.ev.Program)
	}
	l.byCause = make([]*Account, len(causes))
	for _, c := range causes {
		l.byCause[c.ID] = l.rootOf(c)
	}
	times := l.timeByCause()
	l.adoptOpenWaits(times)
	waited := map[*Account]float64{}
	for _, c := range causes {
		if a := l.byCause[c.ID]; a != nil && times[c] > 0 {
			root := l.behind(c)
			if a.Times[root] == 0 {
				a.Causes = append(a.Causes, root)
			}
			if a.Times[root] += times[c]; (root != c || c.Shared) && times[c] > waited[a] {
				a.Waiter, waited[a] = c.Outer(), times[c]
			}
			a.Outside, a.OutsideCount = a.Outside+c.Outside, a.OutsideCount+c.OutsideCount
		}
	}
	for _, a := range l.accounts {
		slices.SortStableFunc(a.Causes, func(x, y *critpath.Cause) int { return cmp.Compare(a.Times[y], a.Times[x]) })
		if len(a.Causes) > 0 {
			a.Step = l.Steps.Of(a.Causes[0])
		}
	}
	l.joinQueries()
	if l.ev.Serves() {
		l.countSteps()
		l.joinSerialCalls()
		stalls := l.stalls()
		for _, r := range l.routes() {
			l.chargeRoute(r, stalls)
		}
		l.measure()
		l.settleRival()
		l.settleRoots()
		l.markAnswer()
	}
}

// routes returns the routes that are judged: all but streams.
func (l *Ledger) routes() []*route.Route {
	if l.ev.Requests == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.ev.Requests.Routes), func(r *route.Route) bool { return r.Stream })
}

func (l *Ledger) requests() (all critpath.Sample) {
	for _, r := range l.routes() {
		all = append(all, r.All...)
	}
	return all
}

// timeByCause adds up the requests' time. Where no server is known by name, all that goroutines did outside them counts too.
func (l *Ledger) timeByCause() map[*critpath.Cause]float64 {
	times := map[*critpath.Cause]float64{}
	for _, r := range l.requests() {
		for _, s := range r.Path {
			times[s.Cause] += r.Weight * float64(s.Duration)
		}
	}
	if l.JudgesGoroutines() {
		for _, c := range l.ev.Trace.Causes {
			times[c] = max(times[c], float64(c.Outside))
		}
	}
	return times
}

// JudgesGoroutines reports whether the program is judged by its goroutines' time. A loop that
// is behind with its work never goes back to waiting for it, so its units may show little.
func (l *Ledger) JudgesGoroutines() bool {
	return !l.ev.Serves() || l.ev.Requests.Served.All[0].Protocol == critpath.Loop
}

// countSteps finds how often requests make each account's steps. The median is
// by time, so that a loop which only the slow requests run long is not averaged away.
func (l *Ledger) countSteps() {
	type visit struct{ count, time float64 }
	owner := map[*route.Step]*Account{}
	for _, a := range l.accounts {
		for _, c := range a.Causes {
			if step := l.Steps.Of(c); step.Kind == a.Step.Kind {
				owner[step] = a
			}
		}
	}
	visits := map[*Account][]visit{}
	for _, r := range l.requests() {
		mine := map[*Account]visit{}
		for _, part := range l.Steps.Parts(r) {
			if a := owner[part.Step]; a != nil && !r.Unfinished {
				mine[a] = visit{mine[a].count + part.Count, mine[a].time + r.Weight*part.Time}
			}
		}
		for a, v := range mine {
			visits[a] = append(visits[a], v)
		}
		for _, s := range r.Path {
			if a := l.byCause[s.Cause.ID]; a != nil && s.Cause.Activity == critpath.Syscall && s.Cause.Traits.Any(known.Sync) && !r.Unfinished {
				a.Syncs += float64(s.Count)
			}
		}
	}
	for a, all := range visits {
		slices.SortFunc(all, func(x, y visit) int { return cmp.Or(cmp.Compare(x.count, y.count), cmp.Compare(x.time, y.time)) })
		a.Syncs /= float64(len(all))
		remaining := 0.0
		for _, v := range all {
			remaining += v.time / 2
		}
		for _, v := range all {
			if a.Count, remaining = v.count, remaining-v.time; remaining <= 0 {
				break
			}
		}
	}
}

// A stall is a time in which the process could not run, on the trace's clock.
type stall struct {
	from, to time.Duration
	account  *Account
}

func (l *Ledger) stalls() (stalls []stall) {
	trace := l.ev.Trace
	if h := l.ev.Host; h != nil && len(h.Stalls) >= policy.FewestThrottles && !trace.Start.IsZero() {
		for _, s := range h.Stalls {
			stalls = append(stalls, stall{s.From.Sub(trace.Start), s.To.Sub(trace.Start), l.The(Quota)})
		}
		return stalls
	}
	for _, f := range trace.Freezes {
		stalls = append(stalls, stall{f.Start, f.Start + f.Duration, l.The(Freeze)})
	}
	return stalls
}

// stalled returns how much of a segment stalls added, and whose they are. A stall in the middle of
// a wait for the network or a timer costs nothing, so such a wait counts only the stall that it ended on.
func stalled(s *critpath.Segment, stalls []stall) (lost time.Duration, by *Account) {
	outside := s.Cause.Activity == critpath.Network || s.Cause.Activity == critpath.Timer
	for _, st := range stalls[sort.Search(len(stalls), func(i int) bool { return stalls[i].to > s.Start }):] {
		if st.from >= s.End() {
			break
		}
		if !outside || s.End() <= st.to+policy.SoonAfter {
			lost, by = lost+min(st.to, s.End())-max(st.from, s.Start), st.account
		}
	}
	return lost, by
}

// chargeRoute posts a route's requests. Their running is split as their own CPU samples are, the slowest apart from the rest.
func (l *Ledger) chargeRoute(r *route.Route, stalls []stall) {
	rest := r.All[:len(r.All)-len(r.Slowest)]
	usual := l.runningSplit(rest, r, false)
	slow := l.runningSplit(r.Slowest, r, policy.Outlying(r.Slowest.Breakdown()[critpath.Running], r.Typical.Breakdown()[critpath.Running]))
	for i, request := range r.All {
		running := usual
		if i >= len(rest) {
			running = slow
		}
		var charges []charge
		post := func(a *Account, d time.Duration) {
			if at := slices.IndexFunc(charges, func(c charge) bool { return c.account == a }); at >= 0 {
				charges[at].time += d
			} else if d > 0 {
				charges = append(charges, charge{a, d})
			}
		}
		var ran, queued time.Duration
		for j := range request.Path {
			s := &request.Path[j]
			lost, by := stalled(s, stalls)
			post(by, lost)
			switch a := l.byCause[s.Cause.ID]; {
			case a != nil:
				post(a, s.Duration-lost)
			case s.Cause.Activity == critpath.Running:
				ran += s.Duration - lost
			default:
				queued += s.Duration - lost
			}
		}
		for _, p := range running {
			post(p.account, time.Duration(p.share*float64(ran)))
		}
		for _, p := range l.cpu.split {
			post(p.account, time.Duration(p.share*float64(queued)))
		}
		l.charges[request] = charges
	}
}

// A portion is an account's share of some CPU time.
type portion struct {
	account *Account
	share   float64
}

// runningSplit says whose the running of some of a route's requests is. A request also
// seems to run while the host has taken its thread away, so samples must bear the clock out.
// outlying says that they run far longer than the typical request.
func (l *Ledger) runningSplit(requests critpath.Sample, r *route.Route, outlying bool) []portion {
	ran := requests.Count() * float64(requests.Breakdown()[critpath.Running])
	samples, period := route.Samples(requests), evidence.SamplePeriod
	if len(l.ev.Trace.Samples) == 0 {
		period = policy.LongestSlice
	}
	believed := 1.0
	if expected := ran / float64(period); len(l.ev.Trace.Samples) > 0 && expected >= policy.FewestToPlace {
		believed = min(policy.SampleSlack*samples.Total()/expected, 1)
	}
	if samples.Total() < policy.FewestToPlace {
		samples = route.Samples(r.All)
	}
	var split []portion
	switch {
	case samples.Total() >= policy.FewestToPlace:
		l.placeSpot(samples)
		split = l.splitOf(samples)
		if outlying {
			split = l.gather(split, samples)
		}
	case len(l.ev.Trace.Samples) == 0 && l.cpu.split != nil:
		split = slices.Clone(l.cpu.split) // a trace from before Go 1.19 holds no samples
	default:
		split = []portion{{l.The(Compute), 1}}
	}
	for i := range split {
		split[i].share *= believed
	}
	return append(split, portion{l.The(Host), 1 - believed})
}

// markAnswer finds the largest part of the slowest route, among those that have a line or a name. Failing that, it is the host's.
func (l *Ledger) markAnswer() {
	var slowest *Impact
	var answer *Account
	for _, a := range l.accounts {
		for i := range a.Impacts {
			m := &a.Impacts[i]
			if a.Root <= PiledUp || m.Route == nil || m.Route.Job || m.TypicalShare() < policy.MeasuredShare || l.awaits(m.Route) {
				continue
			}
			if slowest == nil || cmp.Or(policy.CompareRoutes(m.Impact, slowest.Impact), cmp.Compare(m.Typical, slowest.Typical)) > 0 {
				slowest, answer = m, a
			}
		}
	}
	if answer == nil {
		l.The(Host).Answers = true
		return
	}
	answer.Answers = true
	// Its finding speaks of that route, unless it harms another.
	i := slices.IndexFunc(answer.Impacts, func(m Impact) bool { return m.Route == slowest.Route })
	answer.Impacts[0], answer.Impacts[i] = answer.Impacts[i], answer.Impacts[0]
}

// awaits reports whether a route is a long poll.
func (l *Ledger) awaits(r *route.Route) bool {
	return slices.ContainsFunc(l.accounts, func(a *Account) bool {
		return a.Root == Awaited && slices.ContainsFunc(a.Impacts, func(m Impact) bool { return m.Route == r && m.Largest })
	})
}
