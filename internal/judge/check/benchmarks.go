package check

import (
	"fmt"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// runEachBenchmark judges every benchmark by itself. Among ten, even the whole
// cost of one would be too small a share to name.
func runEachBenchmark(each []*evidence.Evidence, rules policy.Policy) Verdict {
	var all Verdict
	var names [][]string // of the benchmarks that have each finding
	index := map[identity]int{}
	for n, ev := range each {
		verdict := Run(ev, rules)
		if n == 0 {
			all.RuledOut = slices.Clone(verdict.RuledOut)
		}
		all.RuledOut = slices.DeleteFunc(all.RuledOut, func(r RuledOut) bool {
			return !slices.ContainsFunc(verdict.RuledOut, func(here RuledOut) bool { return here.Check == r.Check })
		})
		for _, f := range verdict.Findings {
			id := f.identity()
			i, seen := index[id]
			if !seen {
				i, index[id] = len(all.Findings), len(all.Findings)
				all.Findings, names = append(all.Findings, f), append(names, nil)
			}
			if kept := &all.Findings[i]; seen && policy.Compare(f.Grade, kept.Grade) >= 0 {
				names[i] = append(names[i], ev.Subject.Name)
			} else {
				*kept, names[i] = f, slices.Insert(names[i], 0, ev.Subject.Name)
			}
		}
	}
	for i := range all.Findings {
		all.Findings[i].showsBenchmarks(names[i])
	}
	all.Findings = rank(all.Findings)
	all.Findings = all.Findings[:min(len(all.Findings), policy.MostNotes)]
	if len(each) > 1 {
		for i := range all.RuledOut {
			all.RuledOut[i].Why = "no problem in any of " + units.Plural(len(each), "benchmark")
		}
	}
	return all
}

// showsBenchmarks says which benchmark the figures are from, and how many more share the finding.
func (f *Finding) showsBenchmarks(names []string) {
	switch len(names) {
	case 1:
		f.shows(fmt.Sprintf("The figures are from %s.", names[0]))
	case 2:
		f.shows(fmt.Sprintf("The figures are from %s. %s has it too.", names[0], names[1]))
	default:
		f.shows(fmt.Sprintf("The figures are from %s. %d other benchmarks have it too.", names[0], len(names)-1))
	}
}
