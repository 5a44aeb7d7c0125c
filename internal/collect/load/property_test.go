package load

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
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

var anyLatency = rapid.Custom(func(t *rapid.T) time.Duration {
	return time.Duration(math.Pow(10, rapid.Float64Range(2, 12).Draw(t, "magnitude")))
})

func TestPercentilesAreWithinAThousandth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		latencies := rapid.SliceOfN(anyLatency, 1, 300).Draw(t, "latencies")
		var h Histogram
		for _, latency := range latencies {
			h.Record(latency)
		}
		slices.Sort(latencies)
		if h.Min() != latencies[0] || h.Max() != latencies[len(latencies)-1] || h.Count() != int64(len(latencies)) {
			t.Fatalf("%d from %v to %v", h.Count(), h.Min(), h.Max())
		}
		rank := rapid.IntRange(1, len(latencies)).Draw(t, "rank")
		got, want := h.Percentile(100*(float64(rank)-0.25)/float64(len(latencies))), latencies[rank-1]
		if (got - want).Abs() > want/1000+time.Microsecond {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestMergingSavedResultsLosesNothing(t *testing.T) {
	start := time.Unix(1e9, 0).UTC()
	rapid.Check(t, func(t *rapid.T) {
		window := time.Duration(rapid.IntRange(1, 5000).Draw(t, "seconds")) * time.Second
		machines := make([]Recorder, rapid.IntRange(2, 4).Draw(t, "machines"))
		var whole Recorder
		for range rapid.IntRange(1, 100).Draw(t, "requests") {
			outcome := rapid.SampledFrom([]exchange.Outcome{
				{Status: exchange.Status{Name: "200"}, Bytes: 7}, {Status: exchange.Status{Name: "503", Bad: true}},
				{Failure: exchange.Timeout}, {Failure: exchange.Reset},
			}).Draw(t, "outcome")
			outcome.Due = time.Duration(rapid.Int64Range(0, int64(window)-1).Draw(t, "due"))
			ended := outcome.Due + anyLatency.Draw(t, "latency")
			for _, r := range []*Recorder{&whole, &machines[rapid.IntRange(0, len(machines)-1).Draw(t, "machine")]} {
				outcome.Target = r.Row("GET /")
				r.Record(&outcome, ended)
			}
		}
		var saved []*Result
		for i := range machines {
			machines[i].Row("GET /")
			result, read := machines[i].Finish(window), new(Result)
			result.Start, result.Offered = start, 10
			if err := json.Unmarshal(result.Encode(), read); err != nil {
				t.Fatal(err)
			}
			saved = append(saved, read)
		}
		got, want := Merge(saved...), whole.Finish(window)
		gotTally, _ := json.Marshal(got.Tally)
		wantTally, _ := json.Marshal(want.Tally)
		if string(gotTally) != string(wantTally) || got.Bytes != want.Bytes || got.Duration != window || got.Offered != 10*float64(len(machines)) {
			t.Fatalf("merged %s, want %s", got.Encode(), want.Encode())
		}
		var inSeries int64
		for _, point := range got.Series.Points {
			inSeries += point.Requests
		}
		if inSeries != want.Requests || len(got.Series.Points) > maxPoints {
			t.Fatalf("%d points hold %d of %d requests", len(got.Series.Points), inSeries, want.Requests)
		}
	})
}

func steady(start time.Time, seconds int) *Result {
	var r Recorder
	for i := range 10 * seconds {
		due := time.Duration(i) * 100 * time.Millisecond
		r.Record(&exchange.Outcome{Request: exchange.Request{Due: due, Target: r.Row("GET /")}, Status: exchange.Status{Name: "200"}}, due+time.Millisecond)
	}
	result := r.Finish(time.Duration(seconds) * time.Second)
	result.Start, result.Mode, result.Offered = start, ModeRate, 10
	return result
}

func TestMergePlacesWindowsByTheirClocks(t *testing.T) {
	start := time.Unix(1e9, 0)
	for later, want := range map[time.Duration][]int64{0: {20, 20}, time.Second: {10, 20, 10}, time.Hour: {10, 10, 10, 10}} {
		merged := Merge(steady(start.Add(later), 2), steady(start, 2))
		var got []int64
		for _, point := range merged.Series.Points {
			got = append(got, point.Requests)
		}
		if rate := 40 / float64(len(want)); !reflect.DeepEqual(got, want) || math.Abs(merged.Rate()-rate) > 0.01 || math.Abs(merged.Offered-rate) > 0.01 {
			t.Errorf("%v later: series %v at %g of %g a second, want %v", later, got, merged.Rate(), merged.Offered, want)
		}
	}
}

func TestAResultDoesNotGrowWithItsRun(t *testing.T) {
	short, long := steady(time.Time{}, maxPoints), steady(time.Time{}, 86400)
	if len(long.Encode()) > 2*len(short.Encode()) || short.Series.Step != time.Second {
		t.Errorf("a day takes %d bytes, and five minutes %d in steps of %v", len(long.Encode()), len(short.Encode()), short.Series.Step)
	}
}

func TestSearchFindsTheKnee(t *testing.T) {
	slo, err := ParseSLO("p99 < 50ms")
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		capacity, first := rapid.Float64Range(0.5, 2e5).Draw(t, "capacity"), rapid.IntRange(1, 1e5).Draw(t, "first")
		generatorsFault := rapid.Bool().Draw(t, "generator")
		result, err := search(float64(first), 1e5, slo, func(Step) {}, func(rate float64) (*Result, error) {
			result := &Result{Offered: rate}
			if result.Latency.Record(time.Millisecond); rate > capacity {
				result.Latency.Record(time.Second)
				result.Generator.Limited = generatorsFault
			}
			return result, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		found, limit := result.Search, map[bool]SearchEnd{false: EndService, true: EndGenerator}[generatorsFault]
		if capacity >= 1e5 {
			capacity, limit = 1e5, EndMaxRate
		}
		if found.Rate > capacity || found.Rate < capacity/searchPrecision-1 || found.Limit != limit || len(found.Steps) > 25 || found.Rate > 0 && result.Offered != found.Rate {
			t.Fatalf("found %+v", found)
		}
	})
}

func TestSLOTerms(t *testing.T) {
	result := &Result{Tally: Tally{Requests: 1000, Errors: 5}}
	result.Latency.Record(20 * time.Millisecond)
	for text, want := range map[string]string{"p99<50ms": "", "P50<=1s, max<10ms": "max 20 ms", "p99.9<1s,errors<0.1%": "0.5% errors"} {
		if slo, err := ParseSLO(text); err != nil || slo.missedBy(result) != want {
			t.Errorf("%s: missed by %q, %v", text, slo.missedBy(result), err)
		}
	}
	lagging := steady(time.Time{}, 3)
	lagging.ReplySpan = 4 * time.Second
	if missed := (SLO{}).missedBy(lagging); missed != "only 7.5 replies/s" {
		t.Errorf("a growing backlog: missed by %q", missed)
	}
	for _, text := range []string{"", "p99", "p99<50", "p101<1s", "p99>1s", "errors<1", "errors<NaN%"} {
		if _, err := ParseSLO(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
