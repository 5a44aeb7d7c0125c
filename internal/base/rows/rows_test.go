package rows

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestRowsComeBackAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(1, 64).Draw(t, "width")
		value := rapid.OneOf(rapid.Int64(), rapid.Int64Range(0, 1))
		want := rapid.SliceOf(rapid.SliceOfN(value, width, width)).Draw(t, "rows")
		table := Pack(len(want), width, func(i int, row []int64) { copy(row, want[i]) })
		var got [][]int64
		for _, row := range table.All() {
			got = append(got, slices.Clone(row))
		}
		if table.Len() != len(want) || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestLikeRowsTakeLittleRoom(t *testing.T) {
	table := Pack(1000, 12, func(i int, row []int64) { row[0], row[11] = 1<<40+int64(i), 1<<60 })
	if table.Size() > 3*table.Len() {
		t.Errorf("%d bytes for %d rows", table.Size(), table.Len())
	}
}
