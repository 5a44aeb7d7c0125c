package loadresult

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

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
			outcome := rapid.SampledFrom([]Outcome{
				{Status: Status{Name: "200"}, Bytes: 7}, {Status: Status{Name: "503", Bad: true}},
				{Failure: Timeout}, {Failure: Reset},
			}).Draw(t, "outcome")
			due := time.Duration(rapid.Int64Range(0, int64(window)-1).Draw(t, "due"))
			ended := due + anyLatency.Draw(t, "latency")
			for _, r := range []*Recorder{&whole, &machines[rapid.IntRange(0, len(machines)-1).Draw(t, "machine")]} {
				r.Record(r.Row("GET /"), due, ended, &outcome)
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
		r.Record(r.Row("GET /"), due, due+time.Millisecond, &Outcome{Status: HTTPStatus(200)})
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
