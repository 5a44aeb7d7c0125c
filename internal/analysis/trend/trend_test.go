package trend

import (
	"testing"

	"pgregory.net/rapid"
)

func TestShapes(t *testing.T) {
	for want, series := range map[Shape][][]int{
		Steady:    {{0, 100}, {200, 400, 610, 790, 1000}, {50_000, 50_500, 51_000, 51_500, 52_000}},
		Flat:      {{}, {7}, {5000, 5000, 5000, 5000, 5000}, {10, 200, 20, 180, 250}, {90, 70, 50}},
		Levelling: {{100, 300, 500, 500, 500}, {100, 250, 400, 550, 550}, {10, 35, 46, 48, 50}},
		Step:      {{10, 10, 10, 10, 300}, {10, 10, 12, 300, 340}},
	} {
		for _, values := range series {
			if got := Of(Evenly(values)).Shape; got != want {
				t.Errorf("%v has shape %d, want %d", values, got, want)
			}
		}
	}
}

func TestWorkInFlightNeitherHidesALeakNorMakesOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, slope := rapid.IntRange(16, 200).Draw(t, "readings"), rapid.SampledFrom([]int{0, 1, 50}).Draw(t, "slope")
		values := make([]int, n)
		for i := range values {
			// Every other reading may catch a burst. The last is taken at rest.
			if values[i] = 1000 + slope*i; (n-i)%2 == 0 && i > 0 {
				values[i] += rapid.IntRange(0, 5000).Draw(t, "burst")
			}
		}
		if got := Of(Evenly(values)).Shape; (got == Steady) != (slope > 0) {
			t.Fatalf("%v has shape %d", values, got)
		}
	})
}

// Heap profiles trail the collector, so the last one, which forces a cycle, has most of the rise.
func TestALongStretchIsNoStep(t *testing.T) {
	if got := Of([]Point{{0, 7}, {0.05, 8.7}, {0.14, 11.8}, {1, 41}}); got.Shape != Steady {
		t.Errorf("it is %+v", got)
	}
}
