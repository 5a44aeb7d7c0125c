package blame

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// Harm returns the cohort that an account of the given shape hurts most, and how.
// If it hurts none, that is its first impact, or a zero one.
func (l *Ledger) Harm(a *Account, shape policy.Shape) (worst Impact, harm policy.Harm) {
	for i, m := range a.Impacts {
		if h := l.policy.Harm(m.Impact, shape); i == 0 || (h != policy.Harmless && harm == policy.Harmless) {
			worst, harm = m, h
		}
	}
	return worst, harm
}

// measure sets every account's impacts: on each route, and on all requests together.
func (l *Ledger) measure() {
	served, routes := &l.ev.Requests.Served, l.routes()
	whole := 0.0
	for _, r := range routes {
		whole += r.Count * float64(l.working(r.All))
	}
	for _, r := range routes {
		l.measureCohort(Impact{Cohort: &r.Cohort, Route: r, Impact: policy.Impact{Alike: true, Weight: r.Count * float64(l.working(r.All)) / max(whole, 1)}})
	}
	// A long poll's wait would drown every other share.
	prompt := route.NewCohort(served.All.Where(func(r *critpath.Request) bool { return !policy.Most(l.Lost(r, l.The(Awaited)), r.Latency) }))
	if served.Limit > 0 || prompt.Count == 0 {
		prompt = *served
	}
	if len(routes) > 1 {
		l.measureCohort(Impact{Cohort: &prompt, Impact: policy.Impact{Alike: l.ev.LoadIsOneURL(), Weight: 1}})
	}
	all := prompt.All
	if l.JudgesGoroutines() {
		all = l.requests() // jobs too
	}
	mean, typical, tail := l.means(all), l.means(prompt.Typical), l.means(prompt.Slowest)
	for _, a := range l.accounts {
		a.Shares = policy.Shares{
			Mean: policy.Ratio(mean[a], all.MeanLatency()), Typical: policy.Ratio(typical[a], prompt.Typical.MeanLatency()),
			Tail: policy.Ratio(max(tail[a]-typical[a], 0), prompt.Slowest.MeanLatency()),
		}
		lost := func(m Impact) float64 { return m.Weight * max(m.TypicalShare(), m.TailShare()) }
		// A route says more than all requests together.
		slices.SortStableFunc(a.Impacts, func(x, y Impact) int {
			return cmp.Or(cmp.Compare(truth(x.Route == nil), truth(y.Route == nil)), cmp.Compare(lost(y), lost(x)))
		})
	}
}

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}

// working returns the requests' mean time, without their waits for events.
func (l *Ledger) working(requests critpath.Sample) time.Duration {
	return requests.Mean(func(r *critpath.Request) time.Duration { return r.Latency - l.Lost(r, l.The(Awaited)) })
}

// means returns each account's mean part of some requests.
func (l *Ledger) means(requests critpath.Sample) map[*Account]time.Duration {
	sums, count := map[*Account]float64{}, requests.Count()
	for _, r := range requests {
		for _, c := range l.charges[r] {
			sums[c.account] += r.Weight * float64(c.time)
		}
	}
	means := map[*Account]time.Duration{}
	for a, sum := range sums {
		means[a] = time.Duration(sum / count)
	}
	return means
}

func (l *Ledger) measureCohort(base Impact) {
	c := base.Cohort
	typical, tail := l.means(c.Typical), l.means(c.Slowest)
	base.Count, base.Limited, base.Host = c.Count, c.Limit > 0, tail[l.The(Host)]
	base.TypicalLatency, base.TailLatency = c.Typical.MeanLatency(), c.Slowest.MeanLatency()
	var most, mostAdded time.Duration
	for _, a := range l.accounts {
		if a.Root != Host {
			most, mostAdded = max(most, typical[a]), max(mostAdded, tail[a]-typical[a])
		}
	}
	for _, a := range l.accounts {
		m := base
		m.Typical, m.Tail = typical[a], tail[a]
		m.Largest, m.LargestInTail = m.Typical == most && most > 0, m.Excess() == mostAdded && mostAdded > 0
		if a.Root != Host && (m.Largest || max(m.TypicalShare(), m.TailShare()) >= policy.MeasuredShare || a.Root == Lock || a.Root == Descriptor) {
			if l.spread(&m, a); m.Met > 0 {
				a.Impacts = append(a.Impacts, m)
			}
		}
	}
}

// spread fills in which of a cohort's requests lost time to an account, and when.
func (l *Ledger) spread(m *Impact, a *Account) {
	noticeable := policy.Noticeable(m.TypicalLatency)
	met := m.Cohort.All.Where(func(r *critpath.Request) bool { return l.Lost(r, a) > 0 })
	m.Met, m.Modes = met.Count(), l.modes(met, a, m.Count)
	var stalls []episode
	for _, r := range met {
		lost := l.Lost(r, a)
		if lost < noticeable {
			continue
		}
		m.Affected, m.Worst = m.Affected+r.Weight, max(m.Worst, lost)
		if (m.Modes == nil && m.Stalled(lost)) || (m.Modes != nil && m.Modes.IsSlow(lost)) {
			stalls = append(stalls, episode{r.Start, r.End()})
		}
	}
	m.Period = period(mergeEpisodes(stalls))
	busyUntil := time.Duration(-1)
	for _, e := range stalls {
		if e.from > busyUntil {
			m.Recurrences, busyUntil = m.Recurrences+1, e.to
		}
	}
}

// modes finds the widest gap in the times that a call takes, if it parts them in two.
func (l *Ledger) modes(met critpath.Sample, a *Account, cohort float64) *policy.Modes {
	byLost := met.Where(func(r *critpath.Request) bool { return !r.Unfinished })
	if a.Root != Call || !policy.Most(byLost.Count(), cohort) {
		return nil
	}
	slices.SortStableFunc(byLost, func(x, y *critpath.Request) int { return cmp.Compare(l.Lost(x, a), l.Lost(y, a)) })
	// A few stragglers may lie between the two.
	stride := len(byLost)/50 + 1
	total, below, split, widest := byLost.Count(), 0.0, 0, policy.ModeGap
	for i, r := range byLost[:max(len(byLost)-stride, 0)] {
		below += r.Weight
		gap := policy.Ratio(l.Lost(byLost[i+stride], a), l.Lost(r, a))
		if min(below, total-below) >= max(policy.LeastMode*total, policy.FewestPeriods) && gap >= widest {
			split, widest = i+(stride+1)/2, gap
		}
	}
	if split == 0 {
		return nil
	}
	fast, slow := byLost[:split], byLost[split:]
	return &policy.Modes{
		Fast: l.Lost(fast[len(fast)/2], a), Slow: l.Lost(slow[len(slow)/2], a),
		SlowShare: slow.Count() / total, FastLatency: critpath.Sorted(fast).Percentile(0.5),
	}
}

// An episode is a time in which requests were held up.
type episode struct{ from, to time.Duration }

// mergeEpisodes sorts all, and returns them with those that overlap made one.
func mergeEpisodes(all []episode) []episode {
	slices.SortFunc(all, func(a, b episode) int { return cmp.Compare(a.from, b.from) })
	var merged []episode
	for _, e := range all {
		if n := len(merged) - 1; n >= 0 && e.from <= merged[n].to+policy.EpisodeGap {
			merged[n].to = max(merged[n].to, e.to)
		} else {
			merged = append(merged, e)
		}
	}
	return merged
}

// period returns the time between episodes if it is regular, and otherwise 0.
func period(episodes []episode) time.Duration {
	n := len(episodes)
	if n < policy.FewestPeriods {
		return 0
	}
	mean := (episodes[n-1].from - episodes[0].from) / time.Duration(n-1)
	for i := 1; i < n; i++ {
		if policy.Ratio((episodes[i].from-episodes[i-1].from-mean).Abs(), mean) > policy.PeriodSlack {
			return 0
		}
	}
	// Episodes start with the first request to be caught, so only two digits are good.
	return mean.Round(time.Duration(math.Pow(10, math.Floor(math.Log10(float64(mean)))-1)))
}

// An Estimate is the latency that the traced requests would have had.
type Estimate struct{ P50, P99 time.Duration }

// Without estimates the latency if an account cost nothing. Where its stalls come and go, the
// requests that came in between show that best: they also lack the burst that follows a stall.
func (l *Ledger) Without(a *Account) *Estimate {
	return l.estimate(func(r *critpath.Request) time.Duration { return l.Lost(r, a) }, true)
}

// Saving estimates the latency if each request were shorter by what saved says.
func (l *Ledger) Saving(saved func(*critpath.Request) time.Duration) *Estimate {
	return l.estimate(saved, false)
}

func (l *Ledger) estimate(saved func(*critpath.Request) time.Duration, bySpared bool) *Estimate {
	if served := l.ev.Requests.Served; served.Limit > 0 && served.TailShare < route.UsualTail {
		return nil // too few were slow to move a p99
	}
	var without critpath.Sample
	for _, r := range l.routes() {
		if r.Job {
			continue
		}
		from, scale := r.Finished, 1.0
		if spared := sparedOf(r, saved); bySpared && policy.Ratio(spared.Count(), from.Count()) >= policy.SparedShare {
			from, scale = spared, from.Count()/spared.Count()
		}
		for _, request := range from {
			without = append(without, &critpath.Request{Latency: max(request.Latency-saved(request), 0), Weight: request.Weight * scale})
		}
	}
	if without = critpath.Sorted(without); len(without) == 0 {
		return nil
	}
	e, now := Estimate{P50: without.Percentile(0.5), P99: without.Percentile(0.99)}, l.ev.Requests.Served.All
	if !policy.Gains(now.Percentile(0.5), e.P50) && !policy.Gains(now.Percentile(0.99), e.P99) {
		return nil // it is one route's, or hidden behind a larger cause
	}
	return &e
}

// sparedOf returns the requests that began while none was losing noticeable time.
func sparedOf(r *route.Route, lost func(*critpath.Request) time.Duration) critpath.Sample {
	noticeable := policy.Noticeable(r.Typical.MeanLatency())
	var hit []episode
	for _, request := range r.All {
		if lost(request) >= noticeable {
			hit = append(hit, episode{request.Start, request.End()})
		}
	}
	episodes := mergeEpisodes(hit)
	return r.Finished.Where(func(request *critpath.Request) bool {
		i := sort.Search(len(episodes), func(i int) bool { return episodes[i].to >= request.Start })
		return i == len(episodes) || episodes[i].from > request.Start
	})
}
