package loadresult

import (
	"time"
)

// Targets beyond the first maxTargets share one row.
const (
	maxTargets   = 100
	otherTargets = "(others)"
)

// A Recorder turns outcomes into a Result, in constant memory.
type Recorder struct {
	result                Result
	rows                  map[string]int
	firstReply, lastReply time.Duration
	replied               bool
}

// Row returns the number by which Record knows a target.
func (r *Recorder) Row(name string) int {
	if _, known := r.rows[name]; !known && len(r.rows) >= maxTargets {
		name = otherTargets
	}
	row, known := r.rows[name]
	if !known {
		if r.rows == nil {
			r.rows = map[string]int{}
		}
		row = len(r.rows)
		r.rows[name] = row
		r.result.Targets = append(r.result.Targets, TargetTally{Name: name})
	}
	return row
}

// Record counts a request to the target of a Row. Its times run from the start of the window.
func (r *Recorder) Record(row int, due, ended time.Duration, o *Outcome) {
	result, latency := &r.result, ended-due
	result.Targets[row].record(o, latency)
	result.Bytes += o.Bytes
	if o.Messages > 0 {
		result.Messages += o.Messages
		result.FirstMessage.Record(o.FirstMessage)
	}
	if o.Truncated {
		result.Truncated++
	}
	point := result.Series.at(due)
	point.Requests++
	if o.failed() {
		point.Errors++
	}
	if o.timed() {
		point.Latency.Record(latency)
	}
	if o.Failure == "" {
		if !r.replied {
			r.replied, r.firstReply, r.lastReply = true, ended, ended
		}
		r.firstReply, r.lastReply = min(r.firstReply, ended), max(r.lastReply, ended)
		result.Series.at(ended).Replies++
	}
}

// RecordArrival counts a reply that came in the window, to a request that was due before it.
func (r *Recorder) RecordArrival(at time.Duration) { r.result.Series.at(at).Replies++ }

// Partial returns the result so far, for the caller to add the figures that Record does not keep.
func (r *Recorder) Partial() *Result { return &r.result }

// AddTo adds the totals so far to tally.
func (r *Recorder) AddTo(tally *Tally) {
	for i := range r.result.Targets {
		tally.add(&r.result.Targets[i].Tally)
	}
}

// Absorb adds what another recorder saw in the same window.
func (r *Recorder) Absorb(other *Recorder) {
	r.addFigures(&other.result, other.result.Targets, 0)
	if !other.replied {
		return
	}
	if !r.replied {
		r.replied, r.firstReply, r.lastReply = true, other.firstReply, other.lastReply
	}
	r.firstReply, r.lastReply = min(r.firstReply, other.firstReply), max(r.lastReply, other.lastReply)
}

// addFigures adds the counts and histograms of a result that started later by shift.
func (r *Recorder) addFigures(from *Result, targets []TargetTally, shift time.Duration) {
	to := &r.result
	for i := range targets {
		row := r.Row(targets[i].Name)
		to.Targets[row].add(&targets[i].Tally)
	}
	to.Series.add(&from.Series, shift)
	to.FromSend.Add(&from.FromSend)
	to.Generator.Lag.Add(&from.Generator.Lag)
	to.Prompt += from.Prompt
	to.Bytes += from.Bytes
	to.Messages += from.Messages
	to.FirstMessage.Add(&from.FirstMessage)
	to.Truncated += from.Truncated
	to.Late += from.Late
	to.Stray += from.Stray
	to.Unmeasured += from.Unmeasured
	to.Abandoned += from.Abandoned
	to.Connections += from.Connections
}

// Finish returns the figures of a window of the given length. The recorder is then spent.
func (r *Recorder) Finish(window time.Duration) *Result {
	result := &r.result
	result.Format, result.Duration, result.ReplySpan = Format, window, r.lastReply-r.firstReply
	r.AddTo(&result.Tally)
	result.Series.trim(window)
	if len(result.Targets) == 1 {
		result.Target, result.Targets = result.Targets[0].Name, nil
	}
	return result
}
