package compare

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/report"
)

// sightings are one finding's appearances in a side's runs.
type sightings []report.Finding

// typical returns the middle appearance, by severity and then by cost.
func (s sightings) typical() report.Finding {
	sorted := slices.SortedStableFunc(slices.Values(s), func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(weight(a.Severity), weight(b.Severity)), cmp.Compare(a.Cost.Share, b.Cost.Share))
	})
	return sorted[len(sorted)/2]
}

func weight(severity report.Severity) int {
	if severity == report.Problem {
		return 1
	}
	return 0
}

func (s sightings) presence() *Presence {
	if len(s) == 0 {
		return nil
	}
	typical := s.typical()
	return &Presence{Runs: len(s), Severity: typical.Severity, Cost: typical.Cost}
}

// sight returns a side's findings by ID, and their IDs in rank order.
func sight(side Side) (map[string]sightings, []string) {
	byID := map[string]sightings{}
	var ids []string
	for _, run := range side.Runs {
		for _, f := range run.Report.Findings {
			if byID[f.ID] == nil {
				ids = append(ids, f.ID)
			}
			byID[f.ID] = append(byID[f.ID], f)
		}
	}
	return byID, ids
}

// sortFindings says what became of each finding. One that fewer than half of
// the runs on either side report comes and goes by itself, and is left out.
func sortFindings(before, after Side) Findings {
	findings := Findings{Gone: []Finding{}, New: []Finding{}, Remaining: []Finding{}}
	was, wasIDs := sight(before)
	is, isIDs := sight(after)
	steady := func(id string) bool { return 2*len(was[id]) >= len(before.Runs) || 2*len(is[id]) >= len(after.Runs) }
	for _, id := range wasIDs {
		if steady(id) && is[id] == nil {
			findings.Gone = append(findings.Gone, Finding{Finding: was[id].typical(), Before: was[id].presence()})
		}
	}
	for _, id := range isIDs {
		f := Finding{Finding: is[id].typical(), Before: was[id].presence(), After: is[id].presence()}
		switch {
		case !steady(id):
		case f.Before == nil:
			findings.New = append(findings.New, f)
		default:
			findings.Remaining = append(findings.Remaining, f)
		}
	}
	return findings
}
