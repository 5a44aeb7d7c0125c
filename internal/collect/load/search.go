package load

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// searchPrecision is how close the highest rate met and the lowest missed must come.
const searchPrecision = 1.05

// FindRate runs plan at doubling rates from plan.Rate up to maxRate, and then
// halves the gap between the highest rate that met slo and the lowest that
// missed it. It returns the result of the former, or of the last step if none
// met it. It calls stepped after each step.
func FindRate(ctx context.Context, plan Plan, slo SLO, maxRate float64, progress func(Snapshot), stepped func(loadresult.Step)) (*loadresult.Result, error) {
	return search(cmp.Or(plan.Rate, DefaultRate), maxRate, slo, stepped, func(rate float64) (*loadresult.Result, error) {
		plan.Rate = rate
		return Run(ctx, plan, Hooks{Progress: progress})
	})
}

func search(rate, maxRate float64, slo SLO, stepped func(loadresult.Step), try func(rate float64) (*loadresult.Result, error)) (*loadresult.Result, error) {
	found := &loadresult.Search{SLO: slo.text, Limit: loadresult.EndMaxRate}
	var shown *loadresult.Result
	missed := math.Inf(1)
	for rate = min(rate, maxRate); rate > found.Rate && rate < missed && missed > found.Rate*searchPrecision; {
		result, err := try(rate)
		if err != nil && shown == nil {
			return nil, err
		} else if err != nil { // the ramp may have brought the service down
			found.Limit, shown.Warnings = loadresult.EndService, append(shown.Warnings, "the ramp ended early: "+err.Error())
			break
		}
		if result.Interrupted {
			found.Limit, shown = loadresult.EndInterrupted, cmp.Or(shown, result)
			break
		}
		if result.Requests == 0 && shown == nil {
			return nil, errors.New("the ramp's first step is too short to hold a request: raise --rate or --duration")
		} else if result.Requests == 0 { // such a step would meet any goal
			break
		}
		step := loadresult.Step{
			Rate: rate, P50: result.Latency.Percentile(50), P99: result.Latency.Percentile(99),
			Missed: slo.missedBy(result), Limited: result.Generator.Limited,
		}
		found.Steps = append(found.Steps, step)
		stepped(step)
		if step.Missed == "" || found.Rate == 0 {
			shown = result
		}
		if step.Missed == "" {
			found.Rate = rate
		} else if missed, found.Limit = rate, loadresult.EndService; step.Limited {
			found.Limit = loadresult.EndGenerator
		}
		if rate = math.Floor((found.Rate + missed) / 2); math.IsInf(missed, 1) {
			rate = min(2*found.Rate, maxRate)
		}
	}
	shown.Search = found
	return shown, nil
}
