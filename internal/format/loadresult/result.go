package loadresult

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// Format is the number of the layout that Encode writes.
const Format = 1

// A Mode says what paced the load.
type Mode string

// The modes.
const (
	ModeRate        Mode = "rate"        // latency runs from when a request was due
	ModeConcurrency Mode = "concurrency" // a closed loop
	ModeCommand     Mode = "command"     // the user's own tool: there are no request figures
	ModeImported    Mode = "imported"    // another tool's results: latency runs from the send
	ModeMixed       Mode = "mixed"       // merged from several of these
)

// A Result is what one run measured, or several merged.
type Result struct {
	Format   int    `json:"lagwhy_load"` // first, so that a file can be recognised
	Tool     string `json:"tool"`        // lagwhy, vegeta or hey
	Mode     Mode   `json:"mode"`
	Protocol string `json:"protocol,omitempty"`
	Target   string `json:"target,omitempty"`
	Merged   int    `json:"merged,omitempty"` // the number of runs, if more than one
	Shares   Shares `json:"shares,omitzero"`

	Start       time.Time     `json:"start,omitzero"` // of the window; zero if unknown
	Duration    time.Duration `json:"duration_ns"`
	Timeout     time.Duration `json:"timeout_ns,omitempty"`
	Offered     float64       `json:"offered_rate,omitempty"`
	DefaultRate bool          `json:"default_rate,omitempty"` // the user chose no pace
	Concurrency int           `json:"concurrency,omitempty"`
	Interrupted bool          `json:"interrupted,omitempty"`
	Seed        *uint64       `json:"seed,omitempty"` // of the random values in requests, which are not kept

	Tally
	ReplySpan    time.Duration `json:"reply_span_ns,omitempty"` // from the first reply to the last
	Prompt       int64         `json:"prompt,omitempty"`        // replies that arrived in the window, whenever they were due
	FromSend     Histogram     `json:"from_send,omitzero"`      // in ModeRate, latency without the wait to be sent
	Bytes        int64         `json:"bytes,omitempty"`
	Messages     int64         `json:"messages,omitempty"`     // in the replies of streaming calls
	FirstMessage Histogram     `json:"first_message,omitzero"` // latency up to the first of them
	Truncated    int64         `json:"truncated,omitempty"`
	Late         int64         `json:"late,omitempty"`        // replies to queries counted as lost
	Stray        int64         `json:"stray,omitempty"`       // datagrams that answered no query
	Unmeasured   int64         `json:"unmeasured,omitempty"`  // requests sent outside the window
	Abandoned    int64         `json:"abandoned,omitempty"`   // unanswered at an interruption, and in no other figure
	Connections  int64         `json:"connections,omitempty"` // opened, warm-up included
	Targets      []TargetTally `json:"targets,omitempty"`     // if there are several
	Series       Series        `json:"series,omitzero"`

	Generator Generator `json:"generator,omitzero"`
	Search    *Search   `json:"search,omitempty"`
	Warnings  []string  `json:"warnings,omitempty"`
}

// Generator is how the load generator itself fared.
type Generator struct {
	Lag     Histogram     `json:"lag,omitzero"`      // how late it sent requests for which there was room
	CPU     time.Duration `json:"cpu_ns,omitempty"`  // of the whole process, in the window
	Threads int           `json:"threads,omitempty"` // that it could use
	Limited bool          `json:"limited,omitempty"` // it shaped the figures, and a warning says how
}

// Encode returns the result as a capture holds it.
func (r *Result) Encode() []byte {
	saved := *r
	saved.Format = Format
	data, err := json.Marshal(&saved)
	if err != nil {
		panic(err) // rates are finite and times are in range
	}
	return append(data, '\n')
}

// End returns when the window closed.
func (r *Result) End() time.Time { return r.Start.Add(r.Duration) }

// Rate returns the replies a second. A backlog that was answered after the window does not add to it.
func (r *Result) Rate() float64 {
	if r.Duration <= 0 {
		return 0
	}
	// The first is too low after one straggler, and the second when latency is a good part of the window.
	return max(float64(r.Replies())/max(r.Duration, r.ReplySpan).Seconds(), float64(min(r.Prompt, r.Requests))/r.Duration.Seconds())
}

// A Tally counts how requests ended.
type Tally struct {
	Requests int64   `json:"requests"` // every one that was due, sent or not
	Errors   int64   `json:"errors"`   // failures and bad statuses
	Statuses []Count `json:"statuses,omitempty"`
	Failures []Count `json:"failures,omitempty"` // named by an Cause
	// Latency holds replies, and requests that were given up, at the time they had waited.
	// A quick failure such as a refused connection would flatter it, and is left out.
	Latency Histogram `json:"latency,omitzero"`
}

// A Count is the number of requests that ended in one way.
type Count struct {
	Name  string `json:"name"`
	Error bool   `json:"error,omitempty"`
	Count int64  `json:"count"`
}

// A TargetTally is the Tally of one target.
type TargetTally struct {
	Name string `json:"name"`
	Tally
}

// Replies returns the number of requests that were answered, well or badly.
func (t *Tally) Replies() (n int64) {
	for _, status := range t.Statuses {
		n += status.Count
	}
	return n
}

// Failed returns the number of requests that failed for a cause which matches.
func (t *Tally) Failed(matches func(Cause) bool) (n int64) {
	for _, failure := range t.Failures {
		if matches(Cause(failure.Name)) {
			n += failure.Count
		}
	}
	return n
}

func (t *Tally) record(o *Outcome, latency time.Duration) {
	t.Requests++
	if o.failed() {
		t.Errors++
	}
	if o.Failure == "" {
		t.Statuses = addCount(t.Statuses, Count{o.Status.Name, o.Status.Bad, 1})
	} else {
		t.Failures = addCount(t.Failures, Count{string(o.Failure), true, 1})
	}
	if o.timed() {
		t.Latency.Record(latency)
	}
}

func (t *Tally) add(other *Tally) {
	t.Requests += other.Requests
	t.Errors += other.Errors
	t.Latency.Add(&other.Latency)
	for _, status := range other.Statuses {
		t.Statuses = addCount(t.Statuses, status)
	}
	for _, failure := range other.Failures {
		t.Failures = addCount(t.Failures, failure)
	}
}

// addCount keeps counts in the order of their names.
func addCount(counts []Count, more Count) []Count {
	i, found := slices.BinarySearchFunc(counts, more.Name, func(c Count, name string) int { return cmp.Compare(c.Name, name) })
	if !found {
		return slices.Insert(counts, i, more)
	}
	counts[i].Count += more.Count
	return counts
}
