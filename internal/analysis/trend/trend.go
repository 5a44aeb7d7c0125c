// Package trend says how a quantity moved over time: a count of goroutines, the
// bytes in use from one line, resident memory, or open descriptors.
package trend

import (
	"cmp"
	"slices"
)

// A Point is one reading. At is any measure of progress that never decreases, such as time.
type Point struct{ At, Value float64 }

// Evenly returns readings that were taken at equal steps.
func Evenly[T ~int | ~float64](values []T) []Point {
	points := make([]Point, len(values))
	for i, value := range values {
		points[i] = Point{float64(i), float64(value)}
	}
	return points
}

// A Shape is the way in which a quantity rose.
type Shape uint8

// The shapes.
const (
	Flat      Shape = iota // it did not rise, or it fell back on the way
	Step                   // nearly all at once
	Levelling              // and had slowed or stopped by the end
	Steady                 // all the way, as a leak does
)

// A Trend is how a quantity moved.
type Trend struct {
	Gain  float64 // from the first reading to the last
	Shape Shape
}

const (
	// parts is how many stretches a long series is cut into. Each is taken at its
	// least, since what work in flight holds comes and goes above the floor that matters.
	parts = 4
	// A fall of this share of the gain makes the rise an ebb and flow.
	largestFall = 0.25
	// A rise is a step if one stretch has this share of it, and not merely for being the longest.
	oneStep = 0.85
	// It levels off if its later half is slower than this share of its earlier,
	slowing = 0.4
	// or its last stretch than this share of the whole.
	stopping = 0.2
)

// Of returns the trend of readings that are in order. Two readings that differ are steady, for all that they show.
func Of(points []Point) Trend {
	if len(points) < 2 {
		return Trend{}
	}
	t := Trend{Gain: points[len(points)-1].Value - points[0].Value}
	floors := floorsOf(points)
	last := len(floors) - 1
	gain := floors[last].Value - floors[0].Value
	if t.Gain <= 0 || gain <= 0 {
		return t
	}
	rate := func(from, to int) float64 {
		return (floors[to].Value - floors[from].Value) / max(floors[to].At-floors[from].At, 1e-9)
	}
	largest, length, middle := 0.0, 0.0, 0
	for i := 1; i <= last; i++ {
		rise := floors[i].Value - floors[i-1].Value
		if rise < -largestFall*gain {
			return t
		} else if rise > largest {
			largest, length = rise, floors[i].At-floors[i-1].At
		}
		if i < last && (middle == 0 || floors[i].At <= (floors[0].At+floors[last].At)/2) {
			middle = i
		}
	}
	switch {
	case middle > 0 && rate(middle, last) < slowing*rate(0, middle), last >= parts && rate(last-1, last) < stopping*rate(0, last):
		t.Shape = Levelling
	case last >= parts-1 && largest >= oneStep*gain && (gain-largest)*length <= slowing*largest*(floors[last].At-floors[0].At-length):
		t.Shape = Step
	default:
		t.Shape = Steady
	}
	return t
}

// floorsOf returns of a long series the least of each part, and its end. Of a short one it leaves
// out a reading that the last follows closely, since so short a stretch has no rate worth the name.
func floorsOf(points []Point) []Point {
	if n := len(points); n < 2*parts {
		if end := points[n-1].At; n > 2 && end-points[n-2].At < (end-points[0].At)/(2*parts) {
			return append(slices.Clone(points[:n-2]), points[n-1])
		}
		return points
	}
	byValue := func(a, b Point) int { return cmp.Compare(a.Value, b.Value) }
	var floors []Point
	for i := range parts {
		part := points[i*len(points)/parts : (i+1)*len(points)/parts]
		floors = append(floors, Point{part[0].At, slices.MinFunc(part, byValue).Value})
	}
	return append(floors, points[len(points)-1])
}
