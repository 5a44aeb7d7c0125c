// Code generated from agent/metrics.go. DO NOT EDIT.

package agent

import (
	"encoding/json"
	"math"
	"net/http"
	"runtime/metrics"
	"strings"
	"time"
)

// A reading is one line of the metrics stream.
type reading struct {
	Time       time.Time               `json:"time"`
	Values     map[string]float64      `json:"values"`
	Histograms map[string][][3]float64 `json:"histograms"` // low edge, high edge and count of each bucket in use
}

// serveMetrics sends one reading. With "seconds" it goes on sending one every
// "interval" seconds, and a last one at the end.
func (a *Agent) serveMetrics(w http.ResponseWriter, r *http.Request) {
	const shortest = 10 * time.Millisecond
	rec := a.newRecording(r, 0)
	interval := seconds(r, "interval", time.Second)
	if interval < shortest {
		interval = shortest
	}
	var samples []metrics.Sample
	for _, description := range metrics.All() {
		if !strings.HasPrefix(description.Name, "/godebug/") {
			samples = append(samples, metrics.Sample{Name: description.Name})
		}
	}
	out := json.NewEncoder(newStream(w))
	end := time.Now().Add(rec.length)
	for more := rec.length > 0; out.Encode(read(samples)) == nil && more; {
		if left := time.Until(end); left <= interval {
			rec.pause(left)
			more = false
		} else {
			more = rec.pause(interval)
		}
	}
}

func read(samples []metrics.Sample) reading {
	metrics.Read(samples)
	now := reading{time.Now(), make(map[string]float64, len(samples)), map[string][][3]float64{}}
	for _, sample := range samples {
		switch sample.Value.Kind() {
		case metrics.KindUint64:
			now.Values[sample.Name] = float64(sample.Value.Uint64())
		case metrics.KindFloat64:
			now.Values[sample.Name] = sample.Value.Float64()
		case metrics.KindFloat64Histogram:
			now.Histograms[sample.Name] = bucketsInUse(sample.Value.Float64Histogram())
		}
	}
	return now
}

// bucketsInUse gives an open-ended bucket its one finite edge twice: JSON has no infinity.
func bucketsInUse(h *metrics.Float64Histogram) [][3]float64 {
	buckets := [][3]float64{}
	for i, count := range h.Counts {
		if count == 0 {
			continue
		}
		low, high := h.Buckets[i], h.Buckets[i+1]
		if math.IsInf(low, 0) {
			low = high
		}
		if math.IsInf(high, 0) {
			high = low
		}
		buckets = append(buckets, [3]float64{low, high, float64(count)})
	}
	return buckets
}
