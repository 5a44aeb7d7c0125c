package check

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var (
	lock  = lockHeldBy("main.sweep")
	sleep = cause(critpath.Timer, "time.Sleep main.retry main.serve")
	query = cause(critpath.Network, "net.(*conn).Read database/sql.(*DB).Query main.search main.serve")
	idle  = critpath.Cause{Activity: critpath.Processor}
)

func TestWhatMakesAWaitAProblem(t *testing.T) {
	everyOther := func(d time.Duration) func(int) time.Duration {
		return func(i int) time.Duration { return ms + time.Duration(i%3/2)*d }
	}
	for name, c := range map[string]struct {
		cause critpath.Cause
		extra func(int) time.Duration
		want  string
	}{
		"a lock that every request waits for":     {lock, always(5 * ms), "lock-contention at main.sweep"},
		"a lock that costs each request little":   {lock, always(ms / 2), ""},
		"a short stall that comes back":           {lock, stall(3, 200), "lock-contention at main.sweep"},
		"one short stall, as a busy host makes":   {lock, stall(4, 1000), ""},
		"one long stall":                          {lock, stall(30, 1000), "lock-contention at main.sweep"},
		"a sleep that every request pays":         {sleep, always(20 * ms), "slow-wait at main.retry"},
		"a sleep that only the slow requests pay": {sleep, stall(8, 200), "slow-wait at main.retry"},
		"one necessary query":                     {query, always(60 * ms), ""},
		"the same, over --slow":                   {query, always(120 * ms), "slow-wait at main.search"},
		"a query with two modes":                  {query, everyOther(60 * ms), "slow-wait at main.search"},
		"two modes that are close":                {query, everyOther(8 * ms), ""},
		"waits beside an idle processor":          {idle, stall(8, 200), ""},
	} {
		if got := problems(served(c.cause, c.extra)); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestAStallIsCountedAndItsFixEstimated(t *testing.T) {
	f := Run(served(lock, stall(10, 200)), defaults).Findings[0]
	if f.Estimate.P99 != 5*ms || f.Cost.Of != policy.Tail || !strings.Contains(f.Evidence[0], "50 of 1,000") || !strings.Contains(f.Evidence[0], "every 2 s") {
		t.Errorf("%+v, estimate %+v", f, f.Estimate)
	}
}

func TestWithNoFaultTheFirstFindingSaysWhereTheTimeGoes(t *testing.T) {
	ev := served(query, always(45*ms))
	if f := Run(ev, defaults).Findings[0]; f.Level != policy.Answer || f.Culprit.Function != "main.search" || !strings.HasPrefix(f.Summary, "90% of main.serve") {
		t.Errorf("%+v", f)
	}
	if f := Run(ev, policy.Policy{Slow: 40 * ms}).Findings[0]; !f.IsProblem() || f.Culprit.Function != "main.search" {
		t.Errorf("with --slow 40ms: %+v", f)
	}
}

func TestABacklogThatClearsIsNoOverload(t *testing.T) {
	for name, c := range map[string]struct {
		extra func(i int) time.Duration
		want  bool
	}{
		"a stall that comes back":       {stall(100, 200), false},
		"a queue that only gets longer": {func(i int) time.Duration { return time.Duration(i) * ms }, true},
		"a queue that begins late":      {func(i int) time.Duration { return time.Duration(max(i-700, 0)) * 5 * ms }, true},
	} {
		ev := served(lock, c.extra)
		counts := []int{0, 20, 45, 70, 90}
		ev.Goroutines = &evidence.Goroutines{Phases: make([]capture.Phase, 5), Totals: counts, Places: []*evidence.Place{
			{Stack: lock.At, Counts: counts, InRequest: true, State: "runnable"},
		}}
		if got := problems(ev); strings.Contains(got, "overload") != c.want || !strings.HasPrefix(got, "lock-contention") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestMoreTimeLostNeverMakesAProblemGoAway(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom([]critpath.Cause{lock, sleep, query}).Draw(t, "cause")
		lost := time.Duration(rapid.IntRange(1, 200).Draw(t, "ms")) * ms
		period := rapid.SampledFrom([]int{1, 20, 50}).Draw(t, "one request in")
		judge := func(lost time.Duration) []Finding {
			return Run(served(c, func(i int) time.Duration { return lost * time.Duration(1-min(i%period, 1)) }), defaults).Findings
		}
		less, more := judge(lost), judge(2*lost)
		if len(less) == 0 || (less[0].IsProblem() && !more[0].IsProblem()) {
			t.Fatalf("%+v, and with twice the time %+v", less, more)
		}
		if !slices.IsSortedFunc(more, func(a, b Finding) int { return policy.Compare(a.Grade, b.Grade) }) {
			t.Fatalf("out of order: %+v", more)
		}
	})
}

func TestAbsentEvidenceRulesNothingOut(t *testing.T) {
	verdict := Run(&evidence.Evidence{}, defaults)
	if len(verdict.RuledOut) > 0 || len(verdict.Findings) > 0 || len(verdict.Unmet) == 0 {
		t.Errorf("%+v", verdict)
	}
}
