package check

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

func calls(functions string) stack.Stack {
	var s stack.Stack
	for name := range strings.FieldsSeq(functions) {
		s = append(s, stack.Frame{Function: name})
	}
	return s
}

// served returns evidence of 1,000 requests, one every 10 ms, each of which
// waits 5 ms for a call. extra gives the time that each loses to cause besides.
func served(cause *traced.Cause, extra func(i int) time.Duration) *evidence.Evidence {
	call := &traced.Cause{Activity: traced.Network, At: calls("main.call main.serve")}
	var all traced.Requests
	for i := range 1000 {
		r := traced.Request{Start: time.Duration(i) * 10 * time.Millisecond, Weight: 1, Latency: 5*time.Millisecond + extra(i)}
		r.Spans = []traced.Span{{Duration: 5 * time.Millisecond, Cause: call, Count: 1}, {Duration: extra(i), Cause: cause, Count: 1}}
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b traced.Request) int { return int(a.Latency - b.Latency) })
	cohort := evidence.Cohort{Count: 1000, All: all, Typical: all.Between(0.4, 0.6), Slowest: all.Between(0.99, 1), TailShare: 0.01}
	return &evidence.Evidence{
		Window: 10 * time.Second, Procs: 2, Trace: &traced.Summary{Duration: 10 * time.Second},
		Requests: &evidence.Requests{Cohort: cohort, Handlers: []evidence.Cohort{cohort}},
		GC:       &evidence.GC{}, Scheduler: &evidence.Scheduler{},
	}
}

func problems(ev *evidence.Evidence) string {
	var names []string
	for _, f := range Run(ev).Findings {
		if f.Problem {
			names = append(names, f.Check+" at "+f.Culprit.Function)
		}
	}
	return strings.Join(names, ", ")
}

func TestWhatMakesAWaitAProblem(t *testing.T) {
	lock := &traced.Cause{Activity: traced.Lock, Blocker: traced.Holder, At: calls("main.serve"), By: calls("main.sweep")}
	retry := &traced.Cause{Activity: traced.Timer, At: calls("time.Sleep main.retry main.serve")}
	host := &traced.Cause{Activity: traced.Processor}
	// stall holds up the requests that arrive in its length, once in each period. Both count requests.
	stall := func(length, period int) func(int) time.Duration {
		return func(i int) time.Duration { return time.Duration(max(length-i%period, 0)) * 10 * time.Millisecond }
	}
	always := func(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }
	for name, c := range map[string]struct {
		cause *traced.Cause
		extra func(int) time.Duration
		want  string
	}{
		"a lock that every request waits for":     {lock, always(5 * time.Millisecond), "lock-contention at main.sweep"},
		"a lock that costs each request little":   {lock, always(500 * time.Microsecond), ""},
		"a short stall that comes back":           {lock, stall(3, 200), "lock-contention at main.sweep"},
		"one short stall, as a busy host makes":   {lock, stall(4, 1000), ""},
		"one long stall":                          {lock, stall(30, 1000), "lock-contention at main.sweep"},
		"a timer that every request pays":         {retry, always(100 * time.Millisecond), ""},
		"a timer that only the slow requests pay": {retry, stall(8, 200), "slow-wait at main.retry"},
		"waits beside an idle processor":          {host, stall(8, 200), ""},
	} {
		if got := problems(served(c.cause, c.extra)); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}

	f := Run(served(lock, stall(10, 200))).Findings[0]
	if f.Estimate.P99 != 5*time.Millisecond || f.Cost.Of != Tail || !strings.Contains(f.Evidence[0], "50 of 1,000") || !strings.Contains(f.Evidence[0], "every 2 s") {
		t.Errorf("%+v, estimate %+v", f, f.Estimate)
	}
}

func TestABusyHostDoesNotHideWaste(t *testing.T) {
	for waitingFor, want := range map[traced.Activity]bool{traced.Processor: true, traced.Network: false} {
		// Each request computes for 1 ms, 0.6 ms of it waste, and waits for 3 ms.
		request := traced.Request{Weight: 1, Latency: 4 * time.Millisecond}
		request.Time[traced.Running], request.Time[waitingFor] = time.Millisecond, 3*time.Millisecond
		ev := served(nil, func(int) time.Duration { return 0 })
		ev.Requests.Typical, ev.Requests.All = traced.Requests{request}, traced.Requests{request}
		ev.CPU = &evidence.CPU{Total: time.Second, Span: ev.Window, Count: 1000, Busy: 0.2}
		var f Finding
		if judgeWaste(ev, &f, float64(600*time.Millisecond), wasteFloor); f.Problem != want {
			t.Errorf("beside a wait for %v: %+v", waitingFor, f)
		}
	}
}

func TestGrowthThatWillNotStop(t *testing.T) {
	for _, c := range []struct {
		counts []int
		want   bool
	}{
		{[]int{0, 100}, true},
		{[]int{200, 400, 610, 790, 1000}, true},
		{[]int{50_000, 50_500, 51_000, 51_500, 52_000}, true},
		{[]int{5000, 5000, 5000, 5000, 5000}, false},
		{[]int{100, 300, 500, 500, 500}, false},
		{[]int{100, 250, 400, 550, 550}, false},
		{[]int{10, 10, 10, 10, 300}, false},
		{[]int{10, 200, 20, 180, 250}, false},
		{[]int{1, 4, 8, 12, 16}, false},
	} {
		if got := keepsGrowing(c.counts); got != c.want {
			t.Errorf("%v: %v", c.counts, got)
		}
	}
	moments := []evidence.Moment{{Progress: 0}, {Progress: 0.25}, {Progress: 0.5}, {Progress: 1}}
	if levelsOff(moments, []float64{10, 20, 30, 50}) || !levelsOff(moments, []float64{10, 35, 46, 50}) {
		t.Error("a steady leak and a warming cache were confused")
	}
}

func TestABacklogThatClearsIsNoOverload(t *testing.T) {
	for name, c := range map[string]struct {
		extra func(i int) time.Duration
		want  bool
	}{
		"a stall that comes back":       {func(i int) time.Duration { return time.Duration(max(100-i%200, 0)) * 10 * time.Millisecond }, true},
		"a queue that only gets longer": {func(i int) time.Duration { return time.Duration(i) * time.Millisecond }, false},
		"a queue that begins late":      {func(i int) time.Duration { return time.Duration(max(i-700, 0)) * 5 * time.Millisecond }, false},
	} {
		ev := served(&traced.Cause{Activity: traced.Lock}, c.extra)
		ev.Trace.Requests = ev.Requests.All
		if got := caughtUp(ev, 90); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestGarbageAndItsEffectsAreOneFinding(t *testing.T) {
	at := func(check, function string, cost Cost, cpu float64) Finding {
		s := calls(function + " main.serve")
		return Finding{Check: check, Summary: check, Problem: true, Cost: cost, cpu: cpu, Stack: s, Culprit: s[0]}
	}
	got := rank(fold([]Finding{
		at("cpu-hotspot", "main.render", Cost{CPU, 0.5}, 0.5),
		at("cpu-hotspot", "main.hash", Cost{CPU, 0.3}, 0.3),
		at("gc-assist", "main.render", Cost{Tail, 0.9}, 0),
		at("allocation", "main.render", Cost{CPU, 0.25}, 0.25),
	}))
	if len(got) != 2 || got[0].Check != "allocation" || got[0].Cost != (Cost{Tail, 0.9}) || len(got[0].Evidence) != 1 || got[1].Culprit.Function != "main.hash" {
		t.Errorf("%+v", got)
	}
}

func TestFoldingNeverHidesThatThereIsAProblem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		findings := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Finding {
			s := calls(rapid.SampledFrom([]string{"main.a", "main.b main.a", "main.c", ""}).Draw(t, "stack"))
			return Finding{
				Check: rapid.SampledFrom(All).Draw(t, "check").Name, Problem: rapid.Bool().Draw(t, "problem"), Stack: s, Culprit: s.Culprit(),
				Cost: Cost{Latency, rapid.Float64Range(0, 1).Draw(t, "share")}, marks: marks(rapid.Uint16().Draw(t, "marks")),
			}
		}), 1, 8).Draw(t, "findings")
		hadProblem := slices.ContainsFunc(findings, func(f Finding) bool { return f.Problem })
		ranked := rank(fold(findings))
		if ranked[0].Problem != hadProblem || !slices.IsSortedFunc(ranked, func(a, b Finding) int { return b.tier() - a.tier() }) {
			t.Fatalf("%+v", ranked)
		}
	})
}

func TestRulesNameChecksThatExist(t *testing.T) {
	for _, r := range rules {
		for name := range strings.FieldsSeq(r.effects + " " + r.causes) {
			if !slices.ContainsFunc(All, func(c *Check) bool { return c.Name == name }) {
				t.Errorf("there is no check %s", name)
			}
		}
	}
}

func TestAbsentEvidenceRulesNothingOut(t *testing.T) {
	verdict := Run(&evidence.Evidence{})
	unmet := 0
	for _, u := range verdict.Unmet {
		unmet += len(u.Checks)
	}
	if len(verdict.RuledOut) > 0 || len(verdict.Findings) > 0 || unmet != len(All) {
		t.Errorf("%+v", verdict)
	}
}
