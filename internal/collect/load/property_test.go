package load

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

func TestThreadsShareOneEvenSchedule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.Float64Range(0.01, MaxRate).Draw(t, "rate")
		threads := rapid.Int64Range(1, 8).Draw(t, "threads")
		first := rapid.Int64Range(0, int64(rate*86400)).Draw(t, "first")
		var before time.Duration
		for turn := first; turn < first+50; turn++ {
			due := pacer{origin: time.Hour, rate: rate, thread: turn % threads, threads: threads}.due(turn / threads)
			early := float64(time.Hour) + float64(turn)/rate*1e9 - float64(due)
			allowed := 2.0
			if rate > 4000 {
				allowed += float64(beat)
			}
			if due < before || early < -2 || early > allowed {
				t.Fatalf("turn %d is due at %v: %v ns early, and after %v", turn, due, early, before)
			}
			before = due
		}
	})
}

func TestAWindowHoldsRateTimesDuration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate, warmup, window := rapid.IntRange(1, 30_000).Draw(t, "rate"), rapid.IntRange(0, 2).Draw(t, "warmup"), rapid.IntRange(1, 3).Draw(t, "window")
		p, count := pacer{rate: float64(rate), threads: 1, sways: rapid.Bool().Draw(t, "sways")}, 0
		for n := int64(0); p.due(n) < time.Duration(warmup+window)*time.Second; n++ {
			if p.due(n) >= time.Duration(warmup)*time.Second {
				count++
			}
		}
		if count != rate*window {
			t.Fatalf("%d requests are due", count)
		}
	})
}

func TestRoundRatesDoNotKeepStepWithTheKernelsTick(t *testing.T) {
	const parts = 10
	for _, rate := range []int64{100, 250, 500, 1000, 20_000} {
		p := pacer{rate: float64(rate), threads: 1, sways: true}
		var dueInPart [parts]int64
		for n := range rate {
			dueInPart[p.due(n)%kernelTick*parts/kernelTick]++
			if late := p.due(n) - time.Duration(n)*time.Second/time.Duration(rate); late > kernelTick || p.due(n+1) < p.due(n) {
				t.Fatalf("at %d a second, request %d is due %v late, at %v, and the next at %v", rate, n, late, p.due(n), p.due(n+1))
			}
		}
		for _, count := range dueInPart {
			if count < rate/parts/2 {
				t.Errorf("at %d a second, the requests fall within a tick as %v", rate, dueInPart)
				break
			}
		}
	}
}

func TestSharesAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total, threads, sum := rapid.IntRange(0, 1e6).Draw(t, "total"), rapid.IntRange(1, 64).Draw(t, "threads"), 0
		for thread := range threads {
			part := share(total, thread, threads)
			if sum += part; part < total/threads || part > total/threads+1 {
				t.Fatalf("thread %d has %d", thread, part)
			}
		}
		if sum != total {
			t.Fatalf("the shares add up to %d", sum)
		}
	})
}

func TestSearchFindsTheKnee(t *testing.T) {
	slo, err := ParseSLO("p99 < 50ms")
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		capacity, first := rapid.Float64Range(0.5, 2e5).Draw(t, "capacity"), rapid.IntRange(1, 1e5).Draw(t, "first")
		generatorsFault := rapid.Bool().Draw(t, "generator")
		result, err := search(float64(first), 1e5, slo, func(loadresult.Step) {}, func(rate float64) (*loadresult.Result, error) {
			result := &loadresult.Result{Offered: rate, Tally: loadresult.Tally{Requests: 1}}
			if result.Latency.Record(time.Millisecond); rate > capacity {
				result.Latency.Record(time.Second)
				result.Generator.Limited = generatorsFault
			}
			return result, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		found, limit := result.Search, map[bool]loadresult.SearchEnd{false: loadresult.EndService, true: loadresult.EndGenerator}[generatorsFault]
		if capacity >= 1e5 {
			capacity, limit = 1e5, loadresult.EndMaxRate
		}
		if found.Rate > capacity || found.Rate < capacity/searchPrecision-1 || found.Limit != limit || len(found.Steps) > 25 || found.Rate > 0 && result.Offered != found.Rate {
			t.Fatalf("found %+v", found)
		}
	})
}

func TestSLOTerms(t *testing.T) {
	result := &loadresult.Result{Tally: loadresult.Tally{Requests: 1000, Errors: 5}}
	result.Latency.Record(20 * time.Millisecond)
	for text, want := range map[string]string{"p99<50ms": "", "P50<=1s, max<10ms": "max 20 ms", "p99.9<1s,errors<0.1%": "0.5% errors"} {
		if slo, err := ParseSLO(text); err != nil || slo.missedBy(result) != want {
			t.Errorf("%s: missed by %q, %v", text, slo.missedBy(result), err)
		}
	}
	lagging := &loadresult.Result{Offered: 10, Duration: 3 * time.Second, ReplySpan: 4 * time.Second}
	lagging.Requests, lagging.Statuses = 30, []loadresult.Count{{Name: "200", Count: 30}}
	if missed := (SLO{}).missedBy(lagging); missed != "only 7.5 replies/s" {
		t.Errorf("a growing backlog: missed by %q", missed)
	}
	for _, text := range []string{"", "p99", "p99<50", "p101<1s", "p99>1s", "errors<1", "errors<NaN%"} {
		if _, err := ParseSLO(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
