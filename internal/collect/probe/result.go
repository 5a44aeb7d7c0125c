package probe

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Options describe a run.
type Options struct {
	Duration time.Duration
	Attached func()                                   // called once the probes are in place; may be nil
	Counted  func(calls int64, elapsed time.Duration) // called as the run goes on; may be nil
}

// A Result is what the probes saw. The JSON names are a contract.
type Result struct {
	Schema    int     `json:"schema"`
	Program   string  `json:"program"`
	PID       int     `json:"pid"`
	Function  string  `json:"function"`
	Instances int     `json:"instances"` // copies of its code: more than one for a generic function
	Seconds   float64 `json:"seconds"`
	Calls     int64   `json:"calls"`
	Rate      float64 `json:"rate"`
	// Unfinished calls panicked, ended their goroutine, or were still running. They are in no other figure.
	Unfinished int64     `json:"unfinished"`
	*Latency             // nil if no call returned
	Argument   *Argument `json:"argument,omitempty"`
	Warnings   []string  `json:"warnings"`
}

// Latency is how long the calls took, by the clock, waits included.
type Latency struct {
	Mean      float64         `json:"mean_ms"`
	P50       float64         `json:"p50_ms"`
	P90       float64         `json:"p90_ms"`
	P99       float64         `json:"p99_ms"`
	Max       float64         `json:"max_ms"`
	Histogram []LatencyBucket `json:"latency_histogram"`
	Slowest   []SlowCall      `json:"slowest"`
}

// A LatencyBucket counts calls from From up to, and not including, To.
type LatencyBucket struct {
	From  float64 `json:"from_ms"`
	To    float64 `json:"to_ms"`
	Count int64   `json:"count"`
}

// A SlowCall is one of the slowest.
type SlowCall struct {
	Latency  float64   `json:"latency_ms"`
	Start    time.Time `json:"start"`
	Argument *int64    `json:"argument,omitempty"`
	Caller   string    `json:"caller,omitempty"`
	File     string    `json:"file,omitempty"`
	Line     int       `json:"line,omitempty"`
}

// An Argument is the values that one argument had.
type Argument struct {
	Name      string           `json:"name"`
	Histogram []ArgumentBucket `json:"histogram"`
}

// An ArgumentBucket counts calls with a value from Min to Max, both included.
type ArgumentBucket struct {
	Min   int64   `json:"min"`
	Max   int64   `json:"max"`
	Count int64   `json:"count"`
	Mean  float64 `json:"mean_ms"` // of those calls
}

// costPerCall is about what the two probes of a call take. benchmarks/probe measures it.
const costPerCall = 10 * time.Microsecond

// Heat returns a warning if a function is called so often that the probes slow its program, and otherwise "".
func Heat(calls int64, elapsed time.Duration) string {
	const noticeable = 0.05 // of one CPU
	rate := float64(calls) / elapsed.Seconds()
	if elapsed <= 0 || rate*costPerCall.Seconds() < noticeable {
		return ""
	}
	return fmt.Sprintf("the function is hot: at %s calls a second the probes slow the program, by an estimated %s of one CPU; probe a caller that runs less often",
		units.Number(rate), units.Percent(rate*costPerCall.Seconds()))
}

type call struct {
	start    time.Time
	latency  time.Duration
	argument int64
	caller   uint64
}

type sum struct {
	count int64
	time  time.Duration
}

// A tally adds up calls in memory that does not grow with their number.
type tally struct {
	Result
	all        sum
	latencies  *hdrhistogram.Histogram
	byLatency  map[int]int64 // by the power of two
	byArgument map[int]sum   // likewise, and negative for negative values
	slowest    []call        // the slowest first
}

func newTally(p *Plan) *tally {
	t := &tally{
		Result: Result{
			Schema: 1, Program: p.target.Name, PID: p.target.PID, Function: p.Function, Instances: len(p.instances),
			Warnings: append([]string{}, p.Warnings...),
		},
		latencies: hdrhistogram.New(1, int64(longestCall), 3), byLatency: map[int]int64{}, byArgument: map[int]sum{},
	}
	if p.Argument != "" {
		t.Argument = &Argument{Name: p.Argument, Histogram: []ArgumentBucket{}}
	}
	return t
}

const (
	longestCall = 24 * time.Hour
	keptSlowest = 10
)

func (t *tally) add(c call) {
	t.all = sum{t.all.count + 1, t.all.time + c.latency}
	_ = t.latencies.RecordValue(int64(min(c.latency, longestCall))) // it is within range
	t.byLatency[bits.Len64(uint64(c.latency))]++
	power := bits.Len64(uint64(c.argument))
	if c.argument < 0 {
		power = -bits.Len64(uint64(-c.argument))
	}
	t.byArgument[power] = sum{t.byArgument[power].count + 1, t.byArgument[power].time + c.latency}
	if len(t.slowest) < keptSlowest || c.latency > t.slowest[keptSlowest-1].latency {
		t.slowest = append(t.slowest, c)
		slices.SortStableFunc(t.slowest, func(a, b call) int { return cmp.Compare(b.latency, a.latency) })
		t.slowest = t.slowest[:min(len(t.slowest), keptSlowest)]
	}
}

// bounds returns the least and the greatest value that take so many bits.
func bounds(power int) (least, greatest int64) {
	switch {
	case power == 0:
		return 0, 0
	case power == -64:
		return math.MinInt64, math.MinInt64
	case power < 0:
		least, greatest = bounds(-power)
		return -greatest, -least
	}
	return 1 << (power - 1), int64(uint64(1)<<power - 1)
}

func (s sum) mean() float64 { return units.Milliseconds(s.time / time.Duration(s.count)) }

func (t *tally) result(calls, returns int64, elapsed time.Duration, caller func(uint64) stack.Frame) *Result {
	r := &t.Result
	r.Seconds, r.Calls, r.Unfinished, r.Rate = elapsed.Seconds(), calls, calls-returns, float64(calls)/elapsed.Seconds()
	if heat := Heat(calls, elapsed); heat != "" {
		r.Warnings = append(r.Warnings, heat)
	}
	if lost := returns - t.all.count; lost > 0 {
		r.Warnings = append(r.Warnings, units.Plural(lost, "call")+" came faster than lagwhy could read them, and are counted but not timed")
	}
	if t.all.count == 0 {
		return r
	}
	longest := t.slowest[0].latency
	at := func(percentile float64) float64 {
		return units.Milliseconds(min(time.Duration(t.latencies.ValueAtPercentile(percentile)), longest))
	}
	r.Latency = &Latency{Mean: t.all.mean(), P50: at(50), P90: at(90), P99: at(99), Max: units.Milliseconds(longest)}
	if r.P50 < units.Milliseconds(10*costPerCall) {
		r.Warnings = append(r.Warnings, "these calls are short, and each time includes the probes' own, typically "+units.Duration(costPerCall/2))
	}
	powers := slices.Sorted(maps.Keys(t.byLatency))
	for power := powers[0]; power <= powers[len(powers)-1]; power++ {
		from, to := bounds(power)
		r.Histogram = append(r.Histogram, LatencyBucket{units.Milliseconds(time.Duration(from)), units.Milliseconds(time.Duration(to + 1)), t.byLatency[power]})
	}
	for _, c := range t.slowest {
		from := caller(c.caller)
		slow := SlowCall{Latency: units.Milliseconds(c.latency), Start: c.start.Round(time.Microsecond), Caller: from.Function, File: from.File, Line: from.Line}
		if r.Argument != nil {
			slow.Argument = &c.argument
		}
		r.Slowest = append(r.Slowest, slow)
	}
	if r.Argument != nil {
		for _, power := range slices.Sorted(maps.Keys(t.byArgument)) {
			least, greatest := bounds(power)
			r.Argument.Histogram = append(r.Argument.Histogram, ArgumentBucket{least, greatest, t.byArgument[power].count, t.byArgument[power].mean()})
		}
	}
	return r
}
