package traced

import (
	"math/bits"
	"time"
)

// Durations fall in buckets a sixteenth of an octave wide, about 4%.
const (
	bucketBits = 4
	buckets    = (64 - bucketBits) << bucketBits
)

func bucketOf(ns int64) int {
	if ns < 1<<bucketBits {
		return int(max(ns, 0))
	}
	shift := bits.Len64(uint64(ns)) - bucketBits - 1
	return shift<<bucketBits + int(ns>>shift)
}

func bucketMiddle(bucket int) time.Duration {
	shift := bucket>>bucketBits - 1
	if shift <= 0 {
		return time.Duration(bucket)
	}
	return time.Duration(bucket-shift<<bucketBits)<<shift + 1<<(shift-1)
}

// A histogram counts durations. It is on the path of every event, where a
// general one would cost as much as the rest of the analysis.
type histogram struct {
	counts            [buckets]int64
	count, sum, worst int64
}

func (h *histogram) add(ns int64) {
	h.counts[bucketOf(ns)]++
	h.count++
	h.sum += ns
	h.worst = max(h.worst, ns)
}

func (h *histogram) percentile(share float64) time.Duration {
	remaining := share * float64(h.count)
	for bucket, count := range &h.counts {
		if remaining -= float64(count); count > 0 && remaining <= 0 {
			return min(bucketMiddle(bucket), time.Duration(h.worst))
		}
	}
	return 0
}

// A timeline counts events by when they happened, to the tenth of a second.
type timeline []int32

const (
	timelineStep     = 100 * time.Millisecond
	maxTimelineSteps = 36_000
)

func (t *timeline) add(at time.Duration) {
	step := int(min(at/timelineStep, maxTimelineSteps))
	for step >= len(*t) {
		*t = append(*t, 0)
	}
	(*t)[step]++
}

func (t *timeline) since(at time.Duration) int {
	count := 0
	for _, n := range (*t)[min(int(at/timelineStep), len(*t)):] {
		count += int(n)
	}
	return count
}
