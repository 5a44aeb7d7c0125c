package check

import (
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

const (
	ms     = time.Millisecond
	window = 10 * time.Second
)

var defaults = policy.Policy{Slow: policy.DefaultSlow}

func calls(functions string) stack.Stack {
	var s stack.Stack
	for name := range strings.FieldsSeq(functions) {
		s = append(s, stack.Frame{Function: name, File: "main.go", Line: 1})
	}
	return s
}

func cause(activity critpath.Activity, at string) critpath.Cause {
	s := calls(at)
	return critpath.Cause{Activity: activity, At: s, Site: s, Traits: known.Of(s), Reply: activity == critpath.Network}
}

func lockHeldBy(holder string) critpath.Cause {
	c := cause(critpath.Lock, "sync.(*Mutex).Lock main.serve")
	c.Blocker, c.By = critpath.Holder, calls(holder)
	return c
}

// served returns evidence of 1,000 requests, one every 10 ms, each of which waits
// 5 ms for a call. extra gives the time that each loses to the cause besides.
func served(c critpath.Cause, extra func(i int) time.Duration) *evidence.Evidence {
	call := cause(critpath.Network, "net.(*conn).Read main.call main.serve")
	c.ID = 1
	var all critpath.Sample
	for i := range 1000 {
		start := time.Duration(i) * 10 * ms
		r := &critpath.Request{Handler: "main.serve", Protocol: "HTTP/1", Start: start, Latency: 5*ms + extra(i), Weight: 1}
		if r.Path = (critpath.Path{{Start: start, Duration: 5 * ms, Cause: &call, Count: 1}}); extra(i) > 0 {
			r.Path = append(r.Path, critpath.Segment{Start: start + 5*ms, Duration: extra(i), Cause: &c, Count: 1})
		}
		all = append(all, r)
	}
	ev := &evidence.Evidence{
		Window: window, Procs: 2, GC: &evidence.GC{}, Scheduler: &evidence.Scheduler{},
		Trace: &traced.Summary{Duration: window, Requests: critpath.Sorted(all), Causes: []*critpath.Cause{&call, &c}},
	}
	sortRequests(ev)
	return ev
}

func sortRequests(ev *evidence.Evidence) {
	ev.Requests = route.New(ev.Trace.Requests, nil, ev.Trace.Causes, route.Options{Limit: ev.Manifest.Incident.LatencyLimit()})
}

func always(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }

// stall holds up the requests that arrive in its length, once in each period. Both count requests.
func stall(length, period int) func(int) time.Duration {
	return func(i int) time.Duration { return time.Duration(max(length-i%period, 0)) * 10 * ms }
}

func problems(ev *evidence.Evidence) string {
	var names []string
	for _, f := range Run(ev, defaults).Findings {
		if f.IsProblem() {
			names = append(names, strings.TrimSuffix(f.Check+" at "+f.Culprit.Function, " at "))
		}
	}
	return strings.Join(names, ", ")
}
