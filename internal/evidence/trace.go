package evidence

import (
	"context"
	"errors"
	"time"

	"github.com/lagwhy/lagwhy/internal/capture"
	"github.com/lagwhy/lagwhy/internal/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/mmu"
	"github.com/lagwhy/lagwhy/internal/read/exectrace"
)

var utilisationWindows = []time.Duration{time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Second}

func (g *gathering) readTrace(ctx context.Context, part capture.Part) error {
	if g.Trace != nil {
		return errors.New("one trace is diagnosed at a time, and this is a second")
	}
	reader, err := exectrace.NewReader(part.Open())
	if err != nil {
		return err
	}
	utilisation := mmu.New(reader.String, mmu.GC, utilisationWindows...)
	summary, err := traced.Analyze(ctx, reader, func(events []exectrace.Event) {
		for i := range events {
			utilisation.Add(&events[i])
		}
	})
	if err != nil {
		return err
	}
	for _, point := range utilisation.Points() {
		if point.Window <= summary.Duration && len(summary.GC.Cycles) > 0 {
			g.mmu = append(g.mmu, Utilisation{point.Window, point.Utilization})
		}
	}
	g.Trace, g.Procs = summary, summary.Procs
	g.warnOf(part, summary.Warnings)
	return nil
}
