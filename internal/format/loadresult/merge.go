package loadresult

import (
	"slices"
	"time"
)

// Merge joins results, such as those of several load machines. Counts and
// percentiles are exactly those of one run that saw every request. Windows
// are placed by their clocks: rates add up where they overlap, and the gaps
// between them are left out. It returns nil for no results, and changes none.
func Merge(results ...*Result) *Result {
	if len(results) == 0 {
		return nil
	} else if len(results) == 1 {
		return results[0]
	}
	results = slices.Clone(results)
	slices.SortStableFunc(results, func(a, b *Result) int { return a.Start.Compare(b.Start) })
	results = slices.CompactFunc(results, sameShare)

	var recorder Recorder
	var covered, overrun time.Duration
	var edge time.Time // where the windows so far end
	for i, r := range results {
		if i == 0 || r.Start.After(edge) {
			edge = r.Start
		}
		targets := r.Targets
		if len(targets) == 0 && r.Mode != ModeCommand {
			targets = []TargetTally{{r.Target, r.Tally}}
		}
		recorder.addFigures(r, targets, covered-edge.Sub(r.Start))
		if r.End().After(edge) {
			covered, edge = covered+r.End().Sub(edge), r.End()
		}
		overrun = max(overrun, r.ReplySpan-r.Duration)
	}
	merged := recorder.Finish(covered)
	merged.ReplySpan = covered + overrun
	describeMerged(merged, results)
	mergeShares(merged, results)
	return merged
}

// describeMerged fills in all that is not a count.
func describeMerged(merged *Result, results []*Result) {
	first := results[0]
	merged.Start, merged.Tool, merged.Mode, merged.Protocol = first.Start, first.Tool, first.Mode, first.Protocol
	var clients float64
	for _, r := range results {
		merged.Merged += max(r.Merged, 1)
		if r.Mode != first.Mode {
			merged.Mode = ModeMixed
		}
		if r.Tool != first.Tool {
			merged.Tool = "several tools"
		}
		if r.Protocol != first.Protocol {
			merged.Protocol = ""
		}
		if merged.Duration > 0 {
			share := float64(r.Duration) / float64(merged.Duration)
			merged.Offered += r.Offered * share
			clients += float64(r.Concurrency) * share
		}
		merged.Timeout = max(merged.Timeout, r.Timeout)
		merged.Interrupted = merged.Interrupted || r.Interrupted
		merged.Generator.CPU += r.Generator.CPU
		merged.Generator.Threads += r.Generator.Threads
		merged.Generator.Limited = merged.Generator.Limited || r.Generator.Limited
		for _, warning := range r.Warnings {
			if !slices.Contains(merged.Warnings, warning) {
				merged.Warnings = append(merged.Warnings, warning)
			}
		}
	}
	merged.Concurrency = int(clients + 0.5)
	if merged.Mode == ModeMixed {
		merged.Offered, merged.Concurrency = 0, 0
		merged.Warnings = append(merged.Warnings, "the merged load results were paced in different ways, so their latencies do not mean the same")
	}
}
