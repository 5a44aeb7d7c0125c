package load

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// An SLO is what a service must achieve for a rate to count as met.
type SLO struct {
	text       string
	latencies  []latencyGoal
	errorShare float64
}

type latencyGoal struct {
	name    string
	percent float64
	limit   time.Duration
}

// keepingUp is the share of the offered rate that a service must answer.
const keepingUp = 0.9

var sloTerm = regexp.MustCompile(`^(p[0-9.]+|max|errors)<=?(.+)$`)

// ParseSLO reads terms such as "p99<50ms,errors<0.1%". Unless it says otherwise, 1% of requests may fail.
func ParseSLO(text string) (SLO, error) {
	slo := SLO{text: strings.ToLower(strings.Join(strings.Fields(text), "")), errorShare: 0.01}
	errForm := errors.New("--slo is written 'p99<50ms', or 'p50<10ms,p99.9<200ms,errors<0.1%', in quotes")
	for term := range strings.SplitSeq(slo.text, ",") {
		match := sloTerm.FindStringSubmatch(term)
		if match == nil {
			return SLO{}, errForm
		}
		name, limit := match[1], match[2]
		if name == "errors" {
			number, isPercent := strings.CutSuffix(limit, "%")
			percent, err := strconv.ParseFloat(number, 64)
			if inRange := percent >= 0 && percent < 100; err != nil || !isPercent || !inRange {
				return SLO{}, errForm
			}
			slo.errorShare = percent / 100
			continue
		}
		percent, percentErr := strconv.ParseFloat(strings.Replace(name, "max", "p100", 1)[1:], 64)
		duration, durationErr := time.ParseDuration(limit)
		if percentErr != nil || durationErr != nil || percent <= 0 || percent > 100 || duration <= 0 {
			return SLO{}, errForm
		}
		slo.latencies = append(slo.latencies, latencyGoal{name, percent, duration})
	}
	return slo, nil
}

// missedBy returns the figure with which a result misses the SLO, or "".
func (s SLO) missedBy(result *loadresult.Result) string {
	if float64(result.Errors) > s.errorShare*float64(result.Requests) {
		return units.Percent(float64(result.Errors)/float64(result.Requests)) + " errors"
	}
	for _, goal := range s.latencies {
		if latency := result.Latency.Percentile(goal.percent); latency > goal.limit {
			return goal.name + " " + units.Duration(latency)
		}
	}
	// A backlog that grows would miss any goal in a longer step.
	if result.Errors == 0 && result.Duration >= time.Second && result.Requests >= 20 && result.Rate() < keepingUp*result.Offered {
		return "only " + units.Number(result.Rate()) + " replies/s"
	}
	return ""
}
