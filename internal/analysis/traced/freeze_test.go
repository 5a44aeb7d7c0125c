package traced

import (
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

func TestASilenceIsAFreezeIfTheTracerMissesItsBeat(t *testing.T) {
	for name, c := range map[string]struct {
		beats []float64
		procs uint64
		want  time.Duration
	}{
		"an idle program":                     {[]float64{1, 101, 202, 340, 441}, 2, 0},
		"a beat that is missed":               {[]float64{1, 101, 202, 802}, 2, 600 * time.Millisecond},
		"a tracer that does not beat":         {[]float64{1, 1001, 2001}, 2, 0},
		"one processor, which some code kept": {[]float64{1, 101, 202, 802}, 1, 0},
	} {
		s := newScript()
		s.add(exectrace.Event{Kind: exectrace.Gomaxprocs, Value: c.procs})
		tracer := s.spawn(0, "", heartbeatFunction)
		for _, at := range c.beats {
			s.block(tracer, "chan receive", heartbeatFunction)
			s.at(at).wake(tracer, 0, "")
		}
		var got time.Duration
		for _, freeze := range s.analyze(t).Freezes {
			got += freeze.Duration
		}
		if got != c.want {
			t.Errorf("%s: frozen for %v, want %v", name, got, c.want)
		}
	}
}
