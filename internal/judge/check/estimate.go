package check

import (
	"slices"
	"sort"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
)

// Estimate is the latency that the traced requests would have had without a wait.
type Estimate struct{ P50, P99 time.Duration }

// estimate works out each handler's requests without the selected causes. Where
// the causes come and go, the requests that came in between show best what
// that would be: they also lack the burst that follows a stall. Where nearly all
// requests pay, the lost time is taken out of each.
func estimate(ev *evidence.Evidence, selects selector) *Estimate {
	if ev.Requests.Limit > 0 && ev.Requests.TailShare < 0.01 {
		return nil // too few were slow to move a p99
	}
	var without traced.Requests
	for _, cohort := range ev.Requests.Handlers {
		spared := spared(cohort, selects)
		if share := spared.Count() / cohort.Count; share >= 0.3 {
			for _, r := range spared {
				r.Weight /= share
				without = append(without, r)
			}
		} else {
			without = append(without, cohort.All...)
		}
	}
	without = without.Without(selects)
	return &Estimate{P50: without.Percentile(0.5), P99: without.Percentile(0.99)}
}

// spared returns the requests that began while no request was losing noticeable time to the causes.
func spared(cohort evidence.Cohort, selects selector) traced.Requests {
	noticeable := noticeableIn(cohort.Typical.MeanLatency())
	var hit []episode
	for i := range cohort.All {
		if r := &cohort.All[i]; r.Lost(selects) >= noticeable {
			hit = append(hit, episode{r.Start, r.Start + r.Latency})
		}
	}
	episodes := mergeEpisodes(hit)
	return slices.DeleteFunc(slices.Clone(cohort.All), func(r traced.Request) bool {
		i := sort.Search(len(episodes), func(i int) bool { return episodes[i].to >= r.Start })
		return i < len(episodes) && episodes[i].from <= r.Start
	})
}
