package check

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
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
func Run(ev *evidence.Evidence, rules policy.Policy) Verdict {
	if len(ev.EachBenchmark) > 0 {
		return runEachBenchmark(ev.EachBenchmark, rules)
	}
	if limit := ev.Manifest.Incident.LatencyLimit(); limit > 0 {
		rules = policy.Policy{Slow: limit, Triggered: true}
	}
	p := &Pass{Evidence: ev, Ledger: blame.New(ev, rules), Policy: rules}
	var verdict Verdict
	for _, check := range All {
		if !slices.ContainsFunc(check.Needs, func(n *Need) bool { return n.Met(ev) }) {
			verdict.addUnmet(check)
			continue
		}
		findings, ruledOut := check.Run(p)
		for _, f := range findings {
			f.Check = check.Name
			verdict.Findings = append(verdict.Findings, f)
		}
		switch {
		case slices.ContainsFunc(findings, Finding.IsProblem):
		case ruledOut != "":
			verdict.RuledOut = append(verdict.RuledOut, RuledOut{check.Name, ruledOut})
		case !check.Needs[0].Met(ev):
			verdict.addUnmet(check) // lesser evidence can show a cause, but not rule it out
		}
	}
	verdict.Findings = rank(answerTrigger(p, rank(answer(withoutParts(withoutVictims(verdict.Findings))))))
	verdict.RuledOut = slices.DeleteFunc(verdict.RuledOut, func(r RuledOut) bool {
		return slices.ContainsFunc(verdict.Findings, func(f Finding) bool { return f.Check == r.Check && f.IsProblem() })
	})
	return verdict
}

func (v *Verdict) addUnmet(check *Check) {
	if check.Needs[0].How == "" {
		return
	}
	i := slices.IndexFunc(v.Unmet, func(u Unmet) bool { return u.Need == check.Needs[0] })
	if i < 0 {
		i, v.Unmet = len(v.Unmet), append(v.Unmet, Unmet{Need: check.Needs[0]})
	}
	v.Unmet[i].Checks = append(v.Unmet[i].Checks, check.Name)
}

// withoutParts leaves out what a blocker does while others wait for it, where their wait is a problem that already says so.
func withoutParts(findings []Finding) []Finding {
	problems := map[*blame.Account]bool{}
	for _, f := range findings {
		problems[f.account] = f.account != nil && (problems[f.account] || f.IsProblem())
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.account != nil && problems[f.account.Within] })
}

// answer makes sure that, with no fault found, a finding says where the slowest route's time goes.
func answer(findings []Finding) []Finding {
	i := slices.IndexFunc(findings, func(f Finding) bool { return f.account != nil && f.account.Answers && f.answer != "" })
	if i >= 0 && !slices.ContainsFunc(findings, Finding.IsProblem) {
		findings[i].Level, findings[i].Summary = policy.Answer, findings[i].answer
	}
	return findings
}

// rank orders the findings, and keeps one for each check and function.
func rank(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int { return policy.Compare(a.Grade, b.Grade) })
	seen, notes := map[identity]bool{}, 0
	return slices.DeleteFunc(findings, func(f Finding) bool {
		repeated := seen[f.identity()]
		if seen[f.identity()] = true; !f.IsProblem() && !repeated {
			notes++
		}
		return repeated || f.Level == policy.Nothing || (!f.IsProblem() && notes > policy.MostNotes)
	})
}

type identity struct{ check, function string }

func (f *Finding) identity() identity { return identity{f.Check, f.Culprit.Function} }
