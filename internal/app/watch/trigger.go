package watch

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A Trigger is a figure and the limit above which the moment is saved.
type Trigger struct {
	Figure Figure
	Limit  float64
	text   string
}

func (t Trigger) String() string { return t.text }

// onRequests reports whether only a streamed trace can tell that t fires.
func (t Trigger) onRequests() bool { return capture.OfRequests(string(t.Figure)) }

// witness returns the figure that is known whenever t can fire. An idle service has no percentile.
func (t Trigger) witness() Figure {
	if t.onRequests() {
		return Latency
	}
	return t.Figure
}

// TriggerExamples has a trigger on each figure that can have one.
var TriggerExamples = []string{
	"latency>300ms", "p99>100ms", "pause>10ms", "scheduler>20ms", "goroutines>10000", "threads>500",
	"heap>2GB", "allocation>500MB/s", "cpu>150%",
}

// ParseTrigger reads a condition such as "latency>300ms".
func ParseTrigger(text string) (Trigger, error) {
	name, limit, compares := strings.Cut(strings.Join(strings.Fields(text), ""), ">")
	name = strings.ToLower(name)
	i := slices.IndexFunc(TriggerExamples, func(example string) bool { return strings.HasPrefix(example, name+">") })
	switch {
	case i < 0:
		return Trigger{}, fmt.Errorf("%q is not a trigger: write it as one of %s", text, strings.Join(TriggerExamples, ", "))
	case !compares:
		return Trigger{}, fmt.Errorf("the trigger %q has no limit: put it in quotes, as in '%s', or the shell takes > for a redirection", text, TriggerExamples[i])
	}
	t := Trigger{Figure: Figure(name), text: name + ">" + limit}
	var err error
	if t.Limit, err = parseLimit(limit, figures[t.Figure].unit); err != nil || t.Limit <= 0 || math.IsInf(t.Limit, 0) {
		return Trigger{}, fmt.Errorf("the trigger %q has no usable limit: write it as in '%s'", text, TriggerExamples[i])
	}
	return t, nil
}

var numberAndUnit = regexp.MustCompile(`^(\d+(?:\.\d+)?)(.*)$`)

// Sizes are binary however they are spelt, as lagwhy prints them.
var sizes = map[string]float64{
	"b": 1, "kb": 1 << 10, "kib": 1 << 10, "mb": 1 << 20, "mib": 1 << 20, "gb": 1 << 30, "gib": 1 << 30, "tb": 1 << 40, "tib": 1 << 40,
}

func parseLimit(text string, in unit) (float64, error) {
	if in == seconds {
		d, err := time.ParseDuration(text)
		return d.Seconds(), err
	}
	match := numberAndUnit.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, errors.New("not a number")
	}
	scale := 0.0
	switch suffix := match[2]; in {
	case bytesInUse:
		scale = sizes[suffix]
	case bytesPerSecond:
		scale = sizes[strings.TrimSuffix(suffix, "/s")]
	case cores:
		scale = map[string]float64{"%": 0.01}[suffix]
	default:
		scale = map[string]float64{"": 1, "k": 1000}[suffix]
	}
	number, err := strconv.ParseFloat(match[1], 64)
	return number * scale, err
}
