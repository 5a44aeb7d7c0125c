package check

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
)

// A Verdict is what all the checks make of the evidence.
type Verdict struct {
	Findings []Finding // in rank order
	RuledOut []RuledOut
	Unmet    []Unmet
}

// RuledOut is a check that had its evidence and found no problem.
type RuledOut struct{ Check, Why string }

// Unmet is evidence for want of which checks did not run.
type Unmet struct {
	Need   *Need
	Checks []string
}

// Run runs every check that has its evidence.
func Run(ev *evidence.Evidence) Verdict {
	if len(ev.EachBenchmark) > 0 {
		return runEachBenchmark(ev.EachBenchmark)
	}
	var verdict Verdict
	for _, check := range All {
		if !slices.ContainsFunc(check.Needs, func(n *Need) bool { return n.Met(ev) }) {
			verdict.addUnmet(check)
			continue
		}
		findings, ruledOut := check.Run(ev)
		for _, f := range findings {
			f.Check, f.Cost.Share = check.Name, min(max(f.Cost.Share, 0), 1)
			verdict.Findings = append(verdict.Findings, f)
		}
		switch {
		case slices.ContainsFunc(findings, func(f Finding) bool { return f.Problem }):
		case ruledOut != "":
			verdict.RuledOut = append(verdict.RuledOut, RuledOut{check.Name, ruledOut})
		case !check.Needs[0].Met(ev):
			verdict.addUnmet(check) // lesser evidence can show a cause, but not rule it out
		}
	}
	verdict.Findings = answerTrigger(ev, rank(fold(verdict.Findings)))
	if anyProblem(verdict.Findings) {
		verdict.RuledOut = slices.DeleteFunc(verdict.RuledOut, func(r RuledOut) bool { return r.Check == verdict.Findings[0].Check })
	}
	return verdict
}

func (v *Verdict) addUnmet(check *Check) {
	i := slices.IndexFunc(v.Unmet, func(u Unmet) bool { return u.Need == check.Needs[0] })
	if i < 0 {
		i, v.Unmet = len(v.Unmet), append(v.Unmet, Unmet{Need: check.Needs[0]})
	}
	v.Unmet[i].Checks = append(v.Unmet[i].Checks, check.Name)
}
