package collect

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCtrlCWaitsOnlyWhileEvidenceComes(t *testing.T) {
	for name, c := range map[string]struct {
		sendsFor, worksFor time.Duration
		least, most        time.Duration
	}{
		"frozen":                     {0, 0, silenceLimit / 2, silenceLimit},
		"an endpoint hangs":          {200 * time.Millisecond, 0, silenceLimit, time.Second},
		"a long reply":               {2 * time.Second, 0, 2 * time.Second, graceLimit},
		"a reply without end":        {time.Minute, 0, graceLimit, graceLimit},
		"starved, and about to send": {0, 2 * time.Second, 2 * time.Second, graceLimit},
	} {
		synctest.Test(t, func(t *testing.T) {
			target, start := new(Target), time.Now()
			target.graceWhile(func() bool {
				target.heard.Store(time.Since(start) < c.sendsFor)
				return time.Since(start) < c.worksFor
			})
			if waited := time.Since(start); waited < c.least || waited > c.most {
				t.Errorf("%s: waited %v", name, waited)
			}
		})
	}
}
