package evidence

import (
	"context"
	"errors"

	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

func (g *gathering) readTrace(ctx context.Context, part capture.Part) error {
	// The traces that lagwhy collected are pieces of one window. Loose ones could be of anything.
	if g.Trace != nil && g.Manifest.Start.IsZero() {
		return errors.New("one trace is diagnosed at a time, and this is a second")
	}
	reader, err := exectrace.NewReader(part.Open())
	if err != nil {
		return err
	}
	events := reader.Ahead()
	defer events.Close()
	summary, err := traced.Analyze(ctx, events)
	if err != nil {
		return err
	}
	if g.Trace == nil {
		g.Trace, g.Procs = summary, summary.Procs
	} else {
		g.Trace.Append(summary)
	}
	g.warnOf(part, summary.Warnings)
	return nil
}
