package terminal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLongWorkShowsInALog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		progress := NewProgress(&log)
		for _, length := range []time.Duration{3 * time.Second, 35 * time.Second} {
			done := progress.While("Reading")
			time.Sleep(length)
			done()
		}
		if want := "Reading: 12 s\nReading: 27 s\n"; log.String() != want {
			t.Errorf("got %q, want %q", &log, want)
		}
	})
}
