// Package comparison diagnoses the runs of two sides, has them judged, and assembles the report.
package comparison

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/judge/compare"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A Gate says what counts as a regression.
type Gate struct {
	Threshold float64  // a share of each figure before
	Ignore    []string // findings by ID or check, metrics by name, and benchmarks
}

// Of compares two sides, each of at least one run. gate may be nil.
func Of(before, after Side, gate *Gate) (*report.Comparison, error) {
	before, beforeCopies := before.withoutCopies()
	after, afterCopies := after.withoutCopies()
	judged, err := compare.Sides(before.measured(), after.measured())
	if err != nil {
		return nil, err
	}
	c := &report.Comparison{
		Schema: report.Schema, Before: before.described(), After: after.described(), Summary: judged.Summary,
		Metrics: judged.Metrics, Geomeans: judged.Geomeans, Findings: fates(judged.Fates, before, after), Moved: judged.Moved,
		Interleaved: judged.Interleaved, Trust: judged.Trust,
		Warnings: append([]string{}, slices.Concat(beforeCopies, afterCopies, judged.Warnings, before.warnings(), after.warnings())...),
	}
	if c.FewestRuns, c.MostRuns = judged.Runs(); gate != nil {
		c.Gate = judged.Check(gate.Threshold, gate.Ignore)
	}
	return c, nil
}

func fates(all []compare.Fate, before, after Side) report.Fates {
	sorted := report.Fates{Gone: []report.Fate{}, New: []report.Fate{}, Remaining: []report.Fate{}}
	for _, judged := range all {
		var f report.Fate
		presence := func(p *compare.Presence, on Side) *report.Presence {
			if p == nil {
				return nil
			}
			findings := on.Runs[p.Run].Report.Findings
			f.Finding = findings[slices.IndexFunc(findings, func(f report.Finding) bool { return f.ID == p.ID })]
			return &report.Presence{Runs: p.Runs, Severity: f.Severity, Cost: f.Cost}
		}
		f.Before = presence(judged.Before, before)
		switch f.After = presence(judged.After, after); {
		case f.After == nil:
			sorted.Gone = append(sorted.Gone, f)
		case f.Before == nil:
			sorted.New = append(sorted.New, f)
		default:
			sorted.Remaining = append(sorted.Remaining, f)
		}
	}
	return sorted
}

func (s Side) described() report.Side {
	side := report.Side{Name: s.Name, Runs: len(s.Runs), GoVersion: s.Runs[0].goVersion(), Procs: s.Runs[0].procs()}
	if len(s.Runs) == 1 {
		side.Capture = s.Runs[0].Report.Capture
	}
	return side
}

var numbers = regexp.MustCompile(`[\d.,]+`)

// warnings returns those of the side's own reports, once each.
func (s Side) warnings() []string {
	const most = 5
	var all []string
	seen := map[string]bool{}
	for _, run := range s.Runs {
		for _, warning := range run.Report.Warnings {
			if !strings.HasPrefix(warning, s.Name) {
				warning = s.Name + ": " + warning
			}
			// Repeats warn of the same things, with other figures.
			if gist := numbers.ReplaceAllString(warning, ""); !seen[gist] {
				all, seen[gist] = append(all, warning), true
			}
		}
	}
	if len(all) > most+1 {
		all = append(all[:most], fmt.Sprintf("%s has %d more warnings: lagwhy analyze shows those of each run.", s.Name, len(all)-most))
	}
	return all
}
