package report

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// Load is what the load generator measured.
type Load struct {
	Requests int64   `json:"requests"` // every one that was due, sent or not
	Errors   int64   `json:"errors"`
	Rate     float64 `json:"rate"` // replies a second
	P50      float64 `json:"p50_ms"`
	P90      float64 `json:"p90_ms"`
	P95      float64 `json:"p95_ms"`
	P99      float64 `json:"p99_ms"`
	P999     float64 `json:"p999_ms"`
	Max      float64 `json:"max_ms"`
	Min      float64 `json:"min_ms"`
	Mean     float64 `json:"mean_ms"`

	Tool        string          `json:"tool"`
	Mode        loadresult.Mode `json:"mode"`
	Protocol    string          `json:"protocol,omitempty"`
	Target      string          `json:"target,omitempty"`
	Start       time.Time       `json:"start,omitzero"`
	Seconds     float64         `json:"seconds"`
	Offered     float64         `json:"offered_rate,omitempty"`
	DefaultRate bool            `json:"default_rate,omitempty"`
	Concurrency int             `json:"concurrency,omitempty"`
	Merged      int             `json:"merged,omitempty"`
	Seed        *uint64         `json:"seed,omitempty"` // of the random values in requests
	Interrupted bool            `json:"interrupted,omitempty"`

	Replies     int64 `json:"replies"`
	Unsent      int64 `json:"unsent,omitempty"`
	GivenUp     int64 `json:"given_up,omitempty"` // in the percentiles, at the time they had waited
	Unmeasured  int64 `json:"unmeasured,omitempty"`
	Abandoned   int64 `json:"abandoned,omitempty"`
	Connections int64 `json:"connections,omitempty"`
	Bytes       int64 `json:"bytes,omitempty"`

	Statuses  map[string]int64 `json:"statuses,omitempty"`
	Causes    []LoadCause      `json:"errors_by_cause,omitempty"` // commonest first
	DNS       *LoadDNS         `json:"dns,omitempty"`
	Streams   *LoadStreams     `json:"streams,omitempty"`
	FromSend  *LoadLatency     `json:"from_send,omitempty"`
	Histogram []LoadBucket     `json:"histogram,omitempty"`
	Series    []LoadPoint      `json:"series,omitempty"`
	Targets   []LoadTarget     `json:"targets,omitempty"`
	Generator *LoadGenerator   `json:"generator,omitempty"`
	Search    *LoadSearch      `json:"search,omitempty"`
	Notes     []string         `json:"notes,omitempty"` // how to read the figures
	Warnings  []string         `json:"warnings,omitempty"`
}

// A LoadCause is one reason for errors: a bad status, or what happened instead of a reply.
type LoadCause struct {
	Cause     string `json:"cause"`
	Count     int64  `json:"count"`
	Generator bool   `json:"generator,omitempty"` // the fault is not the service's
}

// LoadDNS is what only DNS load has.
type LoadDNS struct {
	Lost      int64 `json:"lost"`
	Late      int64 `json:"late"` // lost, and then answered
	Truncated int64 `json:"truncated"`
	Stray     int64 `json:"stray"`
}

// LoadStreams is what only server-streaming gRPC calls have.
type LoadStreams struct {
	Calls    int64       `json:"calls"` // that got a message
	Messages int64       `json:"messages"`
	First    LoadLatency `json:"first_message"`
}

// LoadLatency is the latency of some of the requests. It is absent if none was timed.
type LoadLatency struct {
	P50 float64 `json:"p50_ms,omitempty"`
	P99 float64 `json:"p99_ms,omitempty"`
	Max float64 `json:"max_ms,omitempty"`
}

// A LoadBucket counts the requests that took longer than the bucket before, and at most UpTo.
type LoadBucket struct {
	UpTo  float64 `json:"up_to_ms"`
	Count int64   `json:"count"`
}

// A LoadPoint is one step of the series over time.
type LoadPoint struct {
	Second   float64 `json:"second"`   // at which it starts
	Requests int64   `json:"requests"` // that were due in it
	Errors   int64   `json:"errors"`
	Rate     float64 `json:"rate"` // of the replies that arrived in it
	LoadLatency
}

// A LoadTarget is the figures of one target among several.
type LoadTarget struct {
	Name     string      `json:"name"`
	Requests int64       `json:"requests"`
	Errors   int64       `json:"errors"`
	Causes   []LoadCause `json:"errors_by_cause,omitempty"`
	LoadLatency
}

// LoadGenerator is how the generator itself fared.
type LoadGenerator struct {
	CPUs    float64 `json:"cpus"` // that its process kept busy
	Threads int     `json:"threads"`
	LagP99  float64 `json:"lag_p99_ms,omitempty"`
	Limited bool    `json:"limited"`
}

// LoadSearch is the outcome of a ramp.
type LoadSearch struct {
	SLO   string               `json:"slo"`
	Rate  float64              `json:"highest_rate"` // 0 if no rate met it
	Limit loadresult.SearchEnd `json:"limit"`
	Steps []LoadStep           `json:"steps"`
}

// A LoadStep is one rate that a ramp tried.
type LoadStep struct {
	Rate   float64 `json:"rate"`
	Met    bool    `json:"met"`
	Missed string  `json:"missed,omitempty"`
	LoadLatency
}

// NewLoad returns the section for a result, or nil for none.
func NewLoad(r *loadresult.Result) *Load {
	if r == nil {
		return nil
	}
	at := func(percent float64) float64 { return units.Milliseconds(r.Latency.Percentile(percent)) }
	l := &Load{
		Requests: r.Requests, Errors: r.Errors, Rate: hundredths(r.Rate()),
		P50: at(50), P90: at(90), P95: at(95), P99: at(99), P999: at(99.9),
		Max: units.Milliseconds(r.Latency.Max()), Min: units.Milliseconds(r.Latency.Min()), Mean: units.Milliseconds(r.Latency.Mean()),
		Tool: r.Tool, Mode: r.Mode, Protocol: r.Protocol, Target: r.Target, Start: r.Start, Seconds: r.Duration.Seconds(),
		Offered: r.Offered, DefaultRate: r.DefaultRate, Concurrency: r.Concurrency, Merged: r.Merged, Interrupted: r.Interrupted, Seed: r.Seed,
		Replies: r.Replies(), Unsent: r.Failed(loadresult.Cause.Unsent), GivenUp: r.Failed(loadresult.Cause.GivenUp),
		Unmeasured: r.Unmeasured, Abandoned: r.Abandoned, Connections: r.Connections, Bytes: r.Bytes,
		Histogram: loadBuckets(&r.Latency), Series: loadSeries(r), Search: loadSearch(r.Search), Warnings: r.Warnings,
	}
	l.addOutcomes(r)
	if r.FromSend.Count() > 0 {
		l.FromSend = new(loadLatency(&r.FromSend))
	}
	if r.Messages > 0 {
		l.Streams = &LoadStreams{r.FirstMessage.Count(), r.Messages, loadLatency(&r.FirstMessage)}
	}
	for _, target := range r.Targets {
		l.Targets = append(l.Targets, LoadTarget{target.Name, target.Requests, target.Errors, loadCauses(&target.Tally), loadLatency(&target.Latency)})
	}
	if g := r.Generator; g.Threads > 0 && r.Duration > 0 {
		l.Generator = &LoadGenerator{hundredths(g.CPU.Seconds() / r.Duration.Seconds()), g.Threads, units.Milliseconds(g.Lag.Percentile(99)), g.Limited}
	}
	l.Notes = l.notes(r)
	return l
}

func loadCauses(t *loadresult.Tally) (causes []LoadCause) {
	for _, c := range t.Causes() {
		causes = append(causes, LoadCause{c.Name, c.Count, loadresult.Cause(c.Name).Ours()})
	}
	return causes
}

func (l *Load) addOutcomes(r *loadresult.Result) {
	l.Statuses, l.Causes = map[string]int64{}, loadCauses(&r.Tally)
	for _, status := range r.Statuses {
		l.Statuses[status.Name] = status.Count
	}
	if strings.HasPrefix(r.Protocol, "DNS") {
		lost := r.Failed(func(c loadresult.Cause) bool { return c == loadresult.Lost })
		l.DNS = &LoadDNS{Lost: lost, Late: r.Late, Truncated: r.Truncated, Stray: r.Stray}
	}
}

func loadLatency(h *loadresult.Histogram) LoadLatency {
	return LoadLatency{units.Milliseconds(h.Percentile(50)), units.Milliseconds(h.Percentile(99)), units.Milliseconds(h.Max())}
}

// loadBuckets groups latencies under round bounds: 1, 2, 5, 10 and so on.
func loadBuckets(h *loadresult.Histogram) []LoadBucket {
	var buckets []LoadBucket
	bound, step := 10*time.Microsecond, 0
	for latency, count := range h.Buckets() {
		for len(buckets) == 0 || latency > bound {
			if latency > bound {
				bound, step = bound*[]time.Duration{4, 5, 4}[step%3]/2, step+1
			}
			if len(buckets) > 0 || latency <= bound {
				buckets = append(buckets, LoadBucket{UpTo: units.Milliseconds(bound)})
			}
		}
		buckets[len(buckets)-1].Count += count
	}
	return buckets
}

func loadSeries(r *loadresult.Result) []LoadPoint {
	var series []LoadPoint
	for i, point := range r.Series.Points {
		start := time.Duration(i) * r.Series.Step
		// Replies go on arriving in a last step that the window only partly covers, so its rate is rough.
		length := min(r.Series.Step, max(r.Duration-start, r.Series.Step/10))
		series = append(series, LoadPoint{start.Seconds(), point.Requests, point.Errors,
			hundredths(float64(point.Replies) / length.Seconds()), loadLatency(&point.Latency)})
	}
	return series
}

func loadSearch(s *loadresult.Search) *LoadSearch {
	if s == nil {
		return nil
	}
	search := &LoadSearch{SLO: s.SLO, Rate: s.Rate, Limit: s.Limit, Steps: []LoadStep{}}
	for _, step := range s.Steps {
		latency := LoadLatency{P50: units.Milliseconds(step.P50), P99: units.Milliseconds(step.P99)}
		search.Steps = append(search.Steps, LoadStep{step.Rate, step.Missed == "", step.Missed, latency})
	}
	return search
}

// Verdict says in a sentence or two what the ramp found.
func (s *LoadSearch) Verdict() string {
	if s.Rate == 0 {
		return fmt.Sprintf("No rate that was tried met %s.", s.SLO)
	}
	rate := units.Number(s.Rate)
	switch s.Limit {
	case loadresult.EndGenerator:
		return fmt.Sprintf("At least %s req/s meets %s. Above that the load generator could not keep up, so the service may take more.", rate, s.SLO)
	case loadresult.EndMaxRate:
		return fmt.Sprintf("At least %s req/s meets %s. The ramp stopped at --max-rate.", rate, s.SLO)
	case loadresult.EndInterrupted:
		return fmt.Sprintf("At least %s req/s meets %s. The ramp was interrupted.", rate, s.SLO)
	}
	return fmt.Sprintf("%s req/s is the highest rate that meets %s.", rate, s.SLO)
}

func hundredths(x float64) float64 { return math.Round(x*100) / 100 }

// HasFigures reports whether requests were counted. They are not when the user's own command makes the load.
func (l *Load) HasFigures() bool { return l != nil && l.Mode != loadresult.ModeCommand }

// HasLatency reports whether any request was timed. If none was, the percentiles mean nothing.
func (l *Load) HasLatency() bool { return l != nil && len(l.Histogram) > 0 }

// MarshalJSON leaves out the figures that were not measured, because absent is not zero.
func (l Load) MarshalJSON() ([]byte, error) {
	if l.Mode != loadresult.ModeCommand {
		type plain Load
		return json.Marshal(plain(l))
	}
	return json.Marshal(struct {
		Mode     loadresult.Mode `json:"mode"`
		Start    time.Time       `json:"start,omitzero"`
		Seconds  float64         `json:"seconds"`
		Notes    []string        `json:"notes,omitempty"`
		Warnings []string        `json:"warnings,omitempty"`
	}{l.Mode, l.Start, l.Seconds, l.Notes, l.Warnings})
}

// Headline says what load it was: "10 s at 500 req/s".
func (l *Load) Headline() string {
	window := units.Duration(time.Duration(l.Seconds * float64(time.Second)))
	switch l.Mode {
	case loadresult.ModeCommand:
		return window + " under --load-command"
	case loadresult.ModeConcurrency:
		return fmt.Sprintf("%s with %s, %s req/s", window, units.Plural(l.Concurrency, "client"), units.Number(l.Rate))
	case loadresult.ModeRate:
		headline := fmt.Sprintf("%s at %s req/s", window, units.Number(l.Offered))
		if l.DefaultRate {
			headline += " (the default rate)"
		}
		if l.Rate < 0.95*l.Offered && float64(l.Requests) > 20 {
			headline += fmt.Sprintf(", %s/s answered", units.Number(l.Rate))
		}
		return headline
	}
	return fmt.Sprintf("%s at %s req/s from %s", window, units.Number(l.Rate), l.Tool)
}

// MostlyFailed reports whether more than half the requests failed, so that the
// figures describe failing and not serving. If so, why is two sentences: the
// commonest cause, and what to do.
func (l *Load) MostlyFailed() (why string, failed bool) {
	if l == nil || 2*l.Errors <= l.Requests || len(l.Causes) == 0 {
		return "", false
	}
	top, mostly := l.Causes[0], ""
	if top.Count < l.Errors {
		mostly = "mostly "
	}
	return fmt.Sprintf("%s of %s failed (%s%s). %s", units.Count(l.Errors), units.Plural(l.Requests, "request"), mostly, top.Cause, loadresult.Cause(top.Cause).Advice()), true
}

func (l *Load) notes(r *loadresult.Result) []string {
	var notes []string
	switch l.Mode {
	case loadresult.ModeCommand:
		notes = append(notes, "Your own command made the load, so the request figures are in its output and not here.")
	case loadresult.ModeConcurrency:
		notes = append(notes, "Each client waited for its reply, so a slow service was sent less, and the queue that real users "+
			"would have met is hidden. For their latency, use --rate.")
	case loadresult.ModeImported:
		notes = append(notes, fmt.Sprintf("Latency runs from when %s sent each request, not from when it was due, so a stall hides its queue.", l.Tool))
	}
	if l.GivenUp > 0 {
		notes = append(notes, fmt.Sprintf("The percentiles include %s at the time waited before giving up: the true latency is higher.",
			units.Plural(l.GivenUp, "unanswered request")))
	}
	// Early results left the requests that timed out out of FromSend, so the gap may be theirs and not a queue's.
	whole := r.FromSend.Count() >= r.Latency.Count()-l.Unsent
	if whole && !r.Generator.Limited && l.FromSend != nil && l.P99 > 2*l.FromSend.P99 && l.P99 > l.FromSend.P99+20 {
		notes = append(notes, fmt.Sprintf("Requests queued while every connection was busy, and that wait counts. Timed from the send, p99 is %s.", units.Duration(time.Duration(l.FromSend.P99*float64(time.Millisecond)))))
	}
	if l.Seed != nil {
		notes = append(notes, fmt.Sprintf("The requests had random values. To send the same again, add --seed %d.", *l.Seed))
	}
	if l.Merged > 1 {
		notes = append(notes, fmt.Sprintf("Merged from %d runs.", l.Merged))
	}
	return notes
}
