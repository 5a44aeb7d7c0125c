package exectrace

import (
	"slices"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

func TestReadingAheadGivesTheSameEvents(t *testing.T) {
	whole := tracetest.Record(t, "stream")
	for _, data := range [][]byte{whole, whole[:len(whole)-100]} {
		want, warnings := readAll(t, data, false)
		for i := range want {
			want[i].wall = time.Time{}
		}
		r, err := NewReader(tracetest.File(data))
		if err != nil {
			t.Fatal(err)
		}
		ahead := r.Ahead()
		requireSame(t, spell(t, ahead), want)
		if ahead.Close(); !slices.Equal(ahead.Warnings(), warnings) {
			t.Errorf("it warns %q, want %q", ahead.Warnings(), warnings)
		}
	}
}
