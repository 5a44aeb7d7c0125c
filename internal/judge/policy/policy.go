// Package policy decides what is a problem, and in which order findings come. It
// holds every threshold of the judgement, each with its reason.
// A check measures a cost, and asks here what that cost amounts to.
package policy

import (
	"cmp"
	"time"
)

// DefaultSlow is about where a person notices a wait.
const DefaultSlow = 100 * time.Millisecond

// A Policy is the part of the judgement that users can set.
type Policy struct {
	// Slow is the latency from which a request is a problem, whatever the reason.
	Slow time.Duration
	// Triggered says that Slow is the limit of a watch's trigger, so the question is why some requests passed it.
	Triggered bool
}

// A Measure is something that users pay.
type Measure string

// The measures.
const (
	Errors  Measure = "errors"
	Latency Measure = "latency" // of all requests together
	Tail    Measure = "tail"    // the latency of the slowest requests
	CPU     Measure = "cpu"
	Time    Measure = "time" // of goroutines that serve no request, or of the whole process
	Growth  Measure = "growth"
	Memory  Measure = "memory" // the bytes or objects allocated
	Limit   Measure = "limit"  // of a quota
)

// weights make shares of different measures comparable. What every request pays
// now comes before what a few pay, and that before what will hurt later.
var weights = map[Measure]float64{Errors: 1, Latency: 1, CPU: 1, Limit: 1, Time: 0.9, Tail: 0.85, Growth: 0.6, Memory: 0.1}

// A Cost is a finding's share, from 0 to 1, of something that users pay.
type Cost struct {
	Of    Measure
	Share float64
}

func (c Cost) score() float64 {
	if c.Of == Errors {
		return 0.5 + c.Share // a request that fails costs its user more than one that is slow
	}
	return weights[c.Of] * c.Share
}

// A Level is how much a finding matters. Findings are ranked by level, and then by cost.
type Level uint8

// The levels.
const (
	Nothing  Level = iota // not worth a finding
	Detail                // a note that only the long report shows
	Note                  // worth reading
	Answer                // a note that says where the slowest route's time goes
	Watch                 // a note on growth that has not stopped, though it may
	Symptom               // a problem that some other one makes, if there is another
	Problem               // hurts now, and the evidence proves it
	Decisive              // the user asked about it, or it makes every other figure moot
)

// A Grade is what a cost amounts to.
type Grade struct {
	Level Level
	Cost  Cost
}

// IsProblem reports whether the finding hurts now.
func (g Grade) IsProblem() bool { return g.Level >= Symptom }

// Compare puts the grade that matters more first.
func Compare(a, b Grade) int {
	return cmp.Or(cmp.Compare(b.Level, a.Level), cmp.Compare(b.Cost.score(), a.Cost.score()))
}

// Worst returns the grade that matters most.
func Worst(grades ...Grade) (worst Grade) {
	for _, g := range grades {
		if Compare(g, worst) < 0 {
			worst = g
		}
	}
	return worst
}

// AtMost returns g, at no more than the given level.
func (g Grade) AtMost(level Level) Grade { return Grade{min(g.Level, level), g.Cost} }

// AtLeast returns g, at no less than the given level.
func (g Grade) AtLeast(level Level) Grade { return Grade{max(g.Level, level), g.Cost} }

// grade returns a problem, a note or nothing.
func grade(of Measure, share float64, problem, note bool) Grade {
	g := Grade{Nothing, Cost{of, min(max(share, 0), 1)}}
	if problem {
		g.Level = Problem
	} else if note {
		g.Level = Note
	}
	return g
}

// Ratio returns part/whole, or 0 for an empty whole.
func Ratio[T ~int | ~int64 | ~float64](part, whole T) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Most reports whether part is over half of whole.
func Most[T ~int | ~int64 | ~float64](part, whole T) bool { return part > whole/2 }
