package route

import (
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
)

func TestWhichRequestsAreTheTail(t *testing.T) {
	for name, c := range map[string]struct{ requests, slow, want int }{
		"the slowest 1% of many":                 {5000, 20, 50},
		"widened to ten of a few":                {200, 30, 10},
		"not padded once three are slow":         {200, 3, 3},
		"padded around a stall or two":           {200, 2, 10},
		"never under 1%, however few are slow":   {800, 5, 16},
		"widened all the same when none is slow": {200, 0, 10},
	} {
		var all critpath.Sample
		for i := range c.requests {
			r := &critpath.Request{Weight: 1, Latency: 25*time.Millisecond + time.Duration(i)}
			if i >= c.requests-c.slow {
				r.Latency *= 3
			}
			all = append(all, r)
		}
		cohort := NewCohort(all)
		if len(cohort.Slowest) != c.want || cohort.TailShare != float64(c.want)/float64(c.requests) {
			t.Errorf("%s: %d requests, a share of %g; want %d", name, len(cohort.Slowest), cohort.TailShare, c.want)
		}
	}
}
