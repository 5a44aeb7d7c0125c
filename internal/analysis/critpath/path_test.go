package critpath

import (
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func totals(p Path) map[*Cause]time.Duration {
	all := map[*Cause]time.Duration{}
	for _, s := range p {
		all[s.Cause] += s.Duration
	}
	return all
}

func TestFoldingKeepsEachCausesTimeFromEveryCut(t *testing.T) {
	causes := []*Cause{{ID: 0}, {ID: 1, Activity: Timer}, {ID: 2, Activity: Network}}
	rapid.Check(t, func(t *rapid.T) {
		var whole Path
		var end time.Duration
		for _, c := range rapid.SliceOfN(rapid.SampledFrom(causes), 1, 60).Draw(t, "causes") {
			whole = append(whole, Segment{Start: end, Duration: time.Duration(rapid.IntRange(1, 9).Draw(t, "time")), Cause: c, Count: 1})
			end = whole[len(whole)-1].End()
		}
		moment := rapid.Map(rapid.Int64Range(0, int64(end)-1), func(n int64) time.Duration { return time.Duration(n) })
		cuts := slices.Sorted(slices.Values(rapid.SliceOfN(moment, 0, 4).Draw(t, "cuts")))
		var folder Folder
		folded := folder.Fold(slices.Clone(whole), rapid.IntRange(0, len(whole)).Draw(t, "first"), cuts)
		folded = folder.Fold(folded, len(folded), cuts)
		if most := (2*len(cuts) + 1) * len(causes); len(folded) > most {
			t.Fatalf("%d segments are left, want at most %d", len(folded), most)
		}
		for _, from := range append(cuts, 0) {
			if got, want := totals(slices.Collect(folded.Between(from, end))), totals(slices.Collect(whole.Between(from, end))); !maps.Equal(got, want) {
				t.Fatalf("from %v: %v, want %v", from, got, want)
			}
		}
		// From any other moment, what is no longer known is given without a cause, and never shared out.
		at := moment.Draw(t, "from")
		exact := totals(slices.Collect(whole.Between(at, end)))
		got := slices.Collect(folded.Between(at, end+5))
		for c, d := range totals(got) {
			if c != nil && d > exact[c] {
				t.Fatalf("cause %d has %v, and had %v", c.ID, d, exact[c])
			}
		}
		for _, s := range got {
			if s.Start != at {
				t.Fatalf("a gap or an overlap at %v in %v", at, got)
			}
			at = s.End()
		}
		if at != end+5 {
			t.Fatalf("ends at %v, want %v", at, end+5)
		}
	})
}
