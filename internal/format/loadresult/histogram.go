package loadresult

import (
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	longestLatency = 24 * time.Hour
	fineDigits     = 3
	seriesDigits   = 2
	// maxCount is beyond any run, and small enough for sums never to overflow.
	maxCount = 1 << 48
)

// A Histogram counts latencies to three significant digits, from a microsecond
// to a day. Histograms merge without further loss. The zero value is empty.
type Histogram struct {
	counts   *hdrhistogram.PackedHistogram // in microseconds
	digits   int                           // 0 for fineDigits
	min, max time.Duration
}

// Record adds one latency.
func (h *Histogram) Record(latency time.Duration) {
	latency = min(max(latency, 0), longestLatency)
	h.widen(latency, latency)
	_ = h.counts.RecordValue(latency.Microseconds()) // it is in range
}

// widen makes the histogram ready for values from low to high.
func (h *Histogram) widen(low, high time.Duration) {
	if h.counts == nil {
		if h.digits == 0 {
			h.digits = fineDigits
		}
		h.counts, h.min = hdrhistogram.NewPacked(1, longestLatency.Microseconds(), h.digits), low
	}
	h.min, h.max = min(h.min, low), max(h.max, high)
}

// Add adds every latency of other.
func (h *Histogram) Add(other *Histogram) {
	if other.Count() == 0 {
		return
	}
	if h.counts == nil {
		h.digits = other.digits
	}
	h.widen(other.min, other.max)
	h.counts.Merge(other.counts)
}

// Count returns the number of latencies.
func (h *Histogram) Count() int64 {
	if h.counts == nil {
		return 0
	}
	return h.counts.TotalCount()
}

// Min returns the shortest latency, exactly.
func (h *Histogram) Min() time.Duration { return h.min }

// Max returns the longest latency, exactly.
func (h *Histogram) Max() time.Duration { return h.max }

// Mean returns the average latency.
func (h *Histogram) Mean() time.Duration {
	if h.Count() == 0 {
		return 0
	}
	return h.within(time.Duration(h.counts.Mean() * float64(time.Microsecond)))
}

// Percentile returns the latency that percent of the requests did not exceed.
func (h *Histogram) Percentile(percent float64) time.Duration {
	if h.Count() == 0 {
		return 0
	}
	return h.within(time.Duration(h.counts.ValueAtPercentile(percent)) * time.Microsecond)
}

func (h *Histogram) within(latency time.Duration) time.Duration {
	return min(max(latency, h.min), h.max)
}

// Buckets yields each latency that occurred and its count, shortest first.
func (h *Histogram) Buckets() iter.Seq2[time.Duration, int64] {
	return func(yield func(time.Duration, int64) bool) {
		if h.counts != nil {
			h.counts.ForEachBucket(func(value, count int64) bool {
				return yield(h.within(time.Duration(value)*time.Microsecond), count)
			})
		}
	}
}

type savedHistogram struct {
	Digits  int           `json:"digits"`
	Min     time.Duration `json:"min_ns"`
	Max     time.Duration `json:"max_ns"`
	Buckets [][2]int64    `json:"us_count"`
}

// IsZero lets encoding/json leave out an empty histogram.
func (h Histogram) IsZero() bool { return h.Count() == 0 }

// MarshalJSON writes the buckets as pairs of microseconds and a count.
func (h Histogram) MarshalJSON() ([]byte, error) {
	saved := savedHistogram{Digits: h.digits, Min: h.min, Max: h.max}
	for latency, count := range h.Buckets() {
		saved.Buckets = append(saved.Buckets, [2]int64{latency.Microseconds(), count})
	}
	return json.Marshal(saved)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (h *Histogram) UnmarshalJSON(data []byte) error {
	var saved savedHistogram
	if err := json.Unmarshal(data, &saved); err != nil || len(saved.Buckets) == 0 {
		return err
	}
	errRange := errors.New("a histogram holds figures that are out of range")
	if saved.Digits < 1 || saved.Digits > fineDigits || saved.Min < 0 || saved.Max < saved.Min || saved.Max > longestLatency {
		return errRange
	}
	*h = Histogram{digits: saved.Digits}
	h.widen(saved.Min, saved.Max)
	for _, bucket := range saved.Buckets {
		if bucket[1] > maxCount-h.Count() || h.counts.RecordValues(bucket[0], bucket[1]) != nil {
			return errRange
		}
	}
	return nil
}
