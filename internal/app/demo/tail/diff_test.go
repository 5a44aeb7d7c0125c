package tail

import (
	"testing"

	"pgregory.net/rapid"
)

func TestDistanceAgreesWithItsDefinition(t *testing.T) {
	revision := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *line {
		return &line{text: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "text")}
	}), 0, 12)
	makers := []rowMaker{freshRows{}, new(twoRows)} // shared by all trials, so that reused rows hold old values
	rapid.Check(t, func(t *rapid.T) {
		before, after := revision.Draw(t, "before"), revision.Draw(t, "after")
		want := len(before) + len(after) - 2*longestCommon(before, after)
		for _, rows := range makers {
			if got := distance(before, after, rows); got != want {
				t.Fatalf("distance with %T is %d, want %d", rows, got, want)
			}
		}
	})
}

func longestCommon(a, b []*line) int {
	switch {
	case len(a) == 0 || len(b) == 0:
		return 0
	case a[0].text == b[0].text:
		return 1 + longestCommon(a[1:], b[1:])
	}
	return max(longestCommon(a[1:], b), longestCommon(a, b[1:]))
}
