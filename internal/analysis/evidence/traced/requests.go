package traced

import (
	"cmp"
	"slices"
	"time"
)

// Requests are weighted stories, fastest first.
type Requests []Request

func (rs Requests) sort() {
	slices.SortFunc(rs, func(a, b Request) int {
		return cmp.Or(cmp.Compare(a.Latency, b.Latency), cmp.Compare(a.Start, b.Start))
	})
}

// Count returns how many requests the stories stand for.
func (rs Requests) Count() float64 {
	count := 0.0
	for i := range rs {
		count += rs[i].Weight
	}
	return count
}

// InFlight returns how many of the requests were being served at a time.
func (rs Requests) InFlight(at time.Duration) float64 {
	count := 0.0
	for i := range rs {
		if r := &rs[i]; r.Start <= at && at <= r.Start+r.Latency {
			count += r.Weight
		}
	}
	return count
}

// Where returns the requests that keep accepts.
func (rs Requests) Where(keep func(*Request) bool) Requests {
	var kept Requests
	for i := range rs {
		if keep(&rs[i]) {
			kept = append(kept, rs[i])
		}
	}
	return kept
}

// Between returns the requests between two ranks, where 0 is the fastest and 1 the slowest.
func (rs Requests) Between(low, high float64) Requests {
	total, below := rs.Count(), 0.0
	first, last := len(rs), len(rs)
	for i := range rs {
		// A story counts as being where its middle is.
		middle := (below + rs[i].Weight/2) / total
		below += rs[i].Weight
		if middle >= low && first == len(rs) {
			first = i
		}
		if middle > high {
			last = i
			break
		}
	}
	if first >= last && len(rs) > 0 {
		first = min(first, len(rs)-1)
		last = first + 1
	}
	return rs[first:last]
}

// Percentile returns the latency that the given share of the requests do not exceed.
func (rs Requests) Percentile(share float64) time.Duration {
	remaining := share * rs.Count()
	for i := range rs {
		if remaining -= rs[i].Weight; remaining <= 1e-9 || i == len(rs)-1 {
			return rs[i].Latency
		}
	}
	return 0
}

// Mean returns the mean of a time that each request has.
func (rs Requests) Mean(of func(*Request) time.Duration) time.Duration {
	if len(rs) == 0 {
		return 0
	}
	sum := 0.0
	for i := range rs {
		sum += rs[i].Weight * float64(of(&rs[i]))
	}
	return time.Duration(sum / rs.Count())
}

// MeanLatency returns the mean latency.
func (rs Requests) MeanLatency() time.Duration {
	return rs.Mean(func(r *Request) time.Duration { return r.Latency })
}

// Breakdown returns the mean time in each activity.
func (rs Requests) Breakdown() Breakdown {
	var mean Breakdown
	for activity := range Activities {
		mean[activity] = rs.Mean(func(r *Request) time.Duration { return r.Time[activity] })
	}
	return mean
}

// Without returns the requests as they would have been without the given causes.
func (rs Requests) Without(removed func(*Cause) bool) Requests {
	shorter := slices.Clone(rs)
	for i := range shorter {
		shorter[i].Latency -= shorter[i].Lost(removed)
	}
	shorter.sort()
	return shorter
}

// Lost returns the request's time that went to the given causes.
func (r *Request) Lost(to func(*Cause) bool) time.Duration {
	var lost time.Duration
	for _, s := range r.Spans {
		if to(s.Cause) {
			lost += s.Duration
		}
	}
	return lost
}
