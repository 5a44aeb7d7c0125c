package load

import (
	"cmp"
	"context"
	"math"
	"time"
)

// searchPrecision is how close the highest rate met and the lowest missed must come.
const searchPrecision = 1.05

// A Search is the course of a ramp towards the highest rate that meets an SLO.
type Search struct {
	SLO   string    `json:"slo"`
	Rate  float64   `json:"rate"` // the highest that met it, or 0
	Limit SearchEnd `json:"limit"`
	Steps []Step    `json:"steps"`
}

// A SearchEnd says what kept a search from going higher.
type SearchEnd string

// The ends of a search. After any but the first, the service may take more.
const (
	EndService     SearchEnd = "service"
	EndGenerator   SearchEnd = "generator"
	EndMaxRate     SearchEnd = "max-rate"
	EndInterrupted SearchEnd = "interrupted"
)

// A Step is one rate that a search tried.
type Step struct {
	Rate    float64       `json:"rate"`
	P50     time.Duration `json:"p50_ns"`
	P99     time.Duration `json:"p99_ns"`
	Missed  string        `json:"missed,omitempty"`  // the figure that missed the SLO
	Limited bool          `json:"limited,omitempty"` // the generator shaped the step's figures
}

// FindRate runs plan at doubling rates from plan.Rate up to maxRate, and then
// halves the gap between the highest rate that met slo and the lowest that
// missed it. It returns the result of the former, or of the last step if none
// met it. It calls stepped after each step.
func FindRate(ctx context.Context, plan Plan, slo SLO, maxRate float64, progress func(Snapshot), stepped func(Step)) (*Result, error) {
	return search(cmp.Or(plan.Rate, DefaultRate), maxRate, slo, stepped, func(rate float64) (*Result, error) {
		plan.Rate = rate
		return Run(ctx, plan, Hooks{Progress: progress})
	})
}

func search(rate, maxRate float64, slo SLO, stepped func(Step), try func(rate float64) (*Result, error)) (*Result, error) {
	found := &Search{SLO: slo.text, Limit: EndMaxRate}
	var shown *Result
	missed := math.Inf(1)
	for rate = min(rate, maxRate); rate > found.Rate && rate < missed && missed > found.Rate*searchPrecision; {
		result, err := try(rate)
		if err != nil && shown == nil {
			return nil, err
		} else if err != nil { // the ramp may have brought the service down
			found.Limit, shown.Warnings = EndService, append(shown.Warnings, "the ramp ended early: "+err.Error())
			break
		}
		if result.Interrupted {
			found.Limit, shown = EndInterrupted, cmp.Or(shown, result)
			break
		}
		step := Step{rate, result.Latency.Percentile(50), result.Latency.Percentile(99), slo.missedBy(result), result.Generator.Limited}
		found.Steps = append(found.Steps, step)
		stepped(step)
		if step.Missed == "" || found.Rate == 0 {
			shown = result
		}
		if step.Missed == "" {
			found.Rate = rate
		} else if missed, found.Limit = rate, EndService; step.Limited {
			found.Limit = EndGenerator
		}
		if rate = math.Floor((found.Rate + missed) / 2); math.IsInf(missed, 1) {
			rate = min(2*found.Rate, maxRate)
		}
	}
	shown.Search = found
	return shown, nil
}
