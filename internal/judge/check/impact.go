package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A selector picks causes.
type selector func(*traced.Cause) bool

// An impact is what some causes cost a cohort of requests.
type impact struct {
	cohort  *evidence.Cohort
	selects selector

	// The mean time lost, and the mean latency, of the typical and of the slowest requests.
	typical, typicalLatency time.Duration
	tail, tailLatency       time.Duration
	meanShare               float64 // of all the requests' time

	affected float64 // requests that lost a noticeable time
	worst    time.Duration
	// Times at which requests were held up. Waits that overlap are one episode.
	episodes []episode
	// recurrences counts the held-up requests that did not overlap: one stall, however many it caught, is one.
	recurrences int
}

type episode struct{ from, to time.Duration }

func measure(cohort *evidence.Cohort, selects selector) impact {
	lost := func(r *traced.Request) time.Duration { return r.Lost(selects) }
	m := impact{
		cohort: cohort, selects: selects,
		typical: cohort.Typical.Mean(lost), typicalLatency: cohort.Typical.MeanLatency(),
		tail: cohort.Slowest.Mean(lost), tailLatency: cohort.Slowest.MeanLatency(),
		meanShare: ratio(cohort.All.Mean(lost), cohort.All.MeanLatency()),
	}
	noticeable := noticeableIn(m.typicalLatency)
	var long []episode
	for i := range cohort.All {
		r := &cohort.All[i]
		d := lost(r)
		if d < noticeable {
			continue
		}
		m.affected += r.Weight
		m.worst = max(m.worst, d)
		if d-m.typical >= m.excess()/4 {
			long = append(long, episode{r.Start, r.Start + r.Latency})
		}
	}
	m.episodes, m.recurrences = mergeEpisodes(long), countDisjoint(long)
	return m
}

// noticeableIn returns the least lost time that counts, in a request of the given latency.
func noticeableIn(latency time.Duration) time.Duration {
	return min(max(latency/20, 50*time.Microsecond), time.Millisecond)
}

func mergeEpisodes(all []episode) []episode {
	const gap = 5 * time.Millisecond
	slices.SortFunc(all, func(a, b episode) int { return cmp.Compare(a.from, b.from) })
	var merged []episode
	for _, e := range all {
		if n := len(merged) - 1; n >= 0 && e.from <= merged[n].to+gap {
			merged[n].to = max(merged[n].to, e.to)
		} else {
			merged = append(merged, e)
		}
	}
	return merged
}

// countDisjoint takes episodes in the order of their starts.
func countDisjoint(all []episode) int {
	n, busyUntil := 0, time.Duration(-1)
	for _, e := range all {
		if e.from > busyUntil {
			n, busyUntil = n+1, e.to
		}
	}
	return n
}

// excess returns how much more the slowest requests lose than the typical.
func (m impact) excess() time.Duration { return max(m.tail-m.typical, 0) }

// met returns how many requests lost any time at all.
func (m impact) met() float64 {
	return m.cohort.All.Where(func(r *traced.Request) bool { return r.Lost(m.selects) > 0 }).Count()
}

func (m impact) typicalShare() float64 { return ratio(m.typical, m.typicalLatency) }
func (m impact) tailShare() float64    { return ratio(m.excess(), m.tailLatency) }

const goodPartOfTypical = 0.25

// hurtsTypical reports whether the typical request loses a good part of its time, and at least floor.
func (m impact) hurtsTypical(floor time.Duration) bool {
	return m.typicalShare() >= goodPartOfTypical && m.typical >= floor
}

// hurtsTail reports whether the causes are a good part of why the slowest
// requests are slow, by at least floor. A busy host can stall any goroutine once,
// so a short stall must come back to count, unless it passed the user's own limit.
func (m impact) hurtsTail(floor time.Duration) bool {
	if m.excess() < floor || m.tailShare() < 0.3 {
		return false
	}
	return m.cohort.Limit > 0 || (m.recurrences >= 3 && m.affected >= 5) || (m.recurrences == 2 && m.excess() >= 2*floor) ||
		(m.worst >= 8*floor && m.affected >= 3)
}

// cost returns the larger of the two costs. Where the typical request loses
// little and many others lose much, the share of all requests' time stands for it.
func (m impact) cost() Cost {
	typical, tail := Cost{Latency, m.typicalShare()}, Cost{Tail, m.tailShare()}
	if m.typicalShare() >= 0.1 {
		typical.Share = max(typical.Share, m.meanShare)
	}
	if tail.score() > typical.score() {
		return tail
	}
	return typical
}

// sentence says who lost how much: "290 of 5,000 requests waited for it, up to 122 ms."
func (m impact) sentence(verb string) string {
	text := fmt.Sprintf("%s of %s requests%s %s, up to %s", count(m.affected), count(m.cohort.Count), m.scope(), verb, units.Duration(m.worst))
	if m.cost().Of == Latency && m.typicalShare() >= min(goodPartOfTypical, m.tailShare()) {
		return fmt.Sprintf("%s: %s of the typical request's %s.", text, units.Duration(m.typical), units.Duration(m.typicalLatency))
	}
	text = fmt.Sprintf("%s: %s of the slowest requests' %s.", text, units.Duration(m.tail), units.Duration(m.tailLatency))
	if period := m.period(); period > 0 {
		text += " It comes back every " + units.Duration(period) + "."
	}
	return text
}

// tooLittle says why the causes do not hurt.
func (m impact) tooLittle() string {
	text := fmt.Sprintf("%s of the slowest requests' %s", units.Duration(m.tail), units.Duration(m.tailLatency))
	if m.tailShare() >= 0.3 && m.excess() >= tailQueueFloor && m.recurrences < 3 {
		text += ", in a stall that did not keep coming back"
	}
	return text
}

func (m impact) scope() string {
	if m.cohort.Handler == "" {
		return ""
	}
	return " to " + shortName(m.cohort.Handler)
}

// period returns the time between episodes if it is regular, and otherwise 0.
func (m impact) period() time.Duration {
	n := len(m.episodes)
	if n < 3 {
		return 0
	}
	mean := (m.episodes[n-1].from - m.episodes[0].from) / time.Duration(n-1)
	for i := 1; i < n; i++ {
		if (m.episodes[i].from - m.episodes[i-1].from - mean).Abs() > mean/5 {
			return 0
		}
	}
	// Episodes start with the first request to be caught, so only two digits are good.
	unit := time.Duration(math.Pow(10, math.Floor(math.Log10(float64(mean)))-1))
	return mean.Round(unit)
}

// fewestForHandler is the least requests for which one handler is judged by itself.
const fewestForHandler = 30

// handlers returns the cohorts of requests that are alike.
func handlers(ev *evidence.Evidence) []*evidence.Cohort {
	if len(ev.Requests.Handlers) == 1 {
		return []*evidence.Cohort{&ev.Requests.Cohort}
	}
	var cohorts []*evidence.Cohort
	for i := range ev.Requests.Handlers {
		if cohort := &ev.Requests.Handlers[i]; cohort.Count >= fewestForHandler || cohort.Limit > 0 {
			cohorts = append(cohorts, cohort)
		}
	}
	return cohorts
}

// everyone returns all the requests together, and then each handler's.
func everyone(ev *evidence.Evidence) []*evidence.Cohort {
	if len(ev.Requests.Handlers) == 1 {
		return handlers(ev)
	}
	return append([]*evidence.Cohort{&ev.Requests.Cohort}, handlers(ev)...)
}

// worstHit returns the impact on the first cohort that it hurts, or failing that on the first cohort.
func worstHit(cohorts []*evidence.Cohort, selects selector, hurts func(impact) bool) (impact, bool) {
	var first impact
	for i, cohort := range cohorts {
		m := measure(cohort, selects)
		if hurts(m) {
			return m, true
		}
		if i == 0 {
			first = m
		}
	}
	return first, false
}

func shortName(function string) string { return stack.Frame{Function: function}.Short() }
