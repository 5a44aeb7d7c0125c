package evidence

import (
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/evidence/traced"
)

const ms = time.Millisecond

// arrive returns n requests, one in each step from start.
func arrive(n int, start, step, latency time.Duration) (requests traced.Requests) {
	for i := range n {
		requests = append(requests, traced.Request{Start: start + time.Duration(i)*step, Latency: latency, Weight: 1})
	}
	return requests
}

func TestASilenceIsAFreezeOnlyIfRequestsPiledUpOutside(t *testing.T) {
	const from, length = 2000 * ms, 600 * ms
	steady := arrive(400, 0, 5*ms, 2*ms)
	caught := func(n int) traced.Requests { return arrive(n, from-ms, 0, length+2*ms) }
	var batches traced.Requests
	for i := range 3 {
		batches = append(batches, arrive(120, time.Duration(i)*(from-10*ms)/2, 0, 2*ms)...)
	}
	for name, c := range map[string]struct {
		before, in, after traced.Requests
		want              bool
	}{
		"steady traffic, and then all that it missed at once": {steady, caught(1), arrive(150, from+length, 0, 20*ms), true},
		"the same with none in flight":                        {steady, nil, arrive(150, from+length, 0, 20*ms), true},
		"traffic that pauses":                                 {steady, nil, arrive(400, from+length, 5*ms, 2*ms), false},
		"clients that all wait, and go on at their old pace":  {steady, caught(8), arrive(400, from+length+ms, 5*ms, 2*ms), false},
		"a pool of connections that fills, and catches up":    {steady, caught(32), arrive(150, from+length+ms, ms/10, 3*ms), false},
		"a client that sends batches":                         {batches, caught(1), arrive(120, from+length+ms, 0, 2*ms), false},
		"too little traffic to tell":                          {arrive(20, 0, 100*ms, 2*ms), caught(1), arrive(8, from+length, 0, 20*ms), false},
	} {
		g := &gathering{Evidence: &Evidence{Trace: &traced.Summary{Silences: []traced.Silence{{Start: from, Duration: length}}}}}
		g.Trace.Requests = append(append(append(g.Trace.Requests, c.before...), c.in...), c.after...)
		if g.joinFreezes(); (len(g.Freezes) > 0) != c.want {
			t.Errorf("%s: %+v", name, g.Freezes)
		}
	}
}
