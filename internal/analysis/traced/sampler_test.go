package traced

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestABucketHoldsItsDurations(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ns := rapid.Int64Min(0).Draw(t, "ns")
		if off := math.Abs(float64(bucketMiddle(bucketOf(ns))) - float64(ns)); off > float64(ns)/32+1 {
			t.Fatalf("%d is in the bucket of %d", ns, bucketMiddle(bucketOf(ns)))
		}
	})
}

func TestManyRequestsKeepTheirCountPercentilesAndSlowest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := newScript()
	g := s.request()
	var latencies []time.Duration
	for range 5 * maxRequests {
		s.block(g, "network", idleRead)
		s.wake(g, 0, "")
		latency := time.Duration(1e5 * math.Exp(random.NormFloat64()))
		s.now += int64(latency)
		s.reply(g)
		latencies = append(latencies, latency)
	}
	slices.Sort(latencies)
	requests := s.analyze(t).Requests
	if len(requests) > maxRequests || math.Round(requests.Count()) != 5*maxRequests {
		t.Errorf("%d kept stand for %v requests", len(requests), requests.Count())
	}
	for _, share := range []float64{0.1, 0.5, 0.99, 0.999} {
		want := latencies[int(share*float64(len(latencies)))]
		if got := requests.Percentile(share); (got - want).Abs() > want/16 {
			t.Errorf("percentile %v is %v, want %v", share, got, want)
		}
	}
	for i := 1; i <= 100; i++ {
		if got, want := requests[len(requests)-i], latencies[len(latencies)-i]; got.Latency != want || got.Weight != 1 {
			t.Fatalf("slowest %d is %v with weight %v, want %v", i, got.Latency, got.Weight, want)
		}
	}
}
