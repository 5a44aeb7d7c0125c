package evidence

import (
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// An Inspection is what was read from the process's memory at one instant.
type Inspection struct {
	*inspection.Inspection
	Taken time.Time
}

func (g *gathering) readInspection(part capture.Part) error {
	return readWith(g, part, inspection.Read, func(in *inspection.Inspection) []string {
		g.Inspections = append(g.Inspections, Inspection{in, part.Taken})
		slices.SortStableFunc(g.Inspections, func(a, b Inspection) int { return a.Taken.Compare(b.Taken) })
		return nil
	})
}
