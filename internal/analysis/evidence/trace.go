package evidence

import (
	"context"
	"errors"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/analysis/mmu"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

var utilisationWindows = []time.Duration{time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Second}

func (g *gathering) readTrace(ctx context.Context, part capture.Part) error {
	// The traces that lagwhy collected are pieces of one window. Loose ones could be of anything.
	if g.Trace != nil && g.Manifest.Start.IsZero() {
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
	for i, point := range utilisation.Points() {
		switch {
		case point.Window > summary.Duration || len(summary.GC.Cycles) == 0:
		case i < len(g.mmu):
			g.mmu[i].Share = min(g.mmu[i].Share, point.Utilization)
		default:
			g.mmu = append(g.mmu, Utilisation{point.Window, point.Utilization})
		}
	}
	if g.Trace == nil {
		g.Trace, g.Procs = summary, summary.Procs
	} else {
		g.Trace.Append(summary)
	}
	g.warnOf(part, summary.Warnings)
	return nil
}
