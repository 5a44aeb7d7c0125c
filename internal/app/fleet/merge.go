package fleet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/fleet"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A merger joins the instances' reports as they are made.
type merger struct {
	members               []*member
	judged                []*fleet.Member // of each member
	findings              []*merged
	ruledOut              []report.RuledOut // by every member so far
	warnings, notMeasured remarks
}

// A merged finding is told as the instance that it hurts most tells it.
type merged struct {
	report.Finding
	teller    string
	position  int // in the teller's report
	instances []string
	hurt      []string // those on which it is a problem
}

func newMerger() *merger { return &merger{ruledOut: []report.RuledOut{}} }

func (m *merger) add(member *member, r *report.Report) {
	m.judged = append(m.judged, member.judged)
	if m.members = append(m.members, member); len(m.members) == 1 {
		m.ruledOut = append(m.ruledOut, r.RuledOut...)
	}
	m.ruledOut = slices.DeleteFunc(m.ruledOut, func(ours report.RuledOut) bool {
		return !slices.ContainsFunc(r.RuledOut, func(theirs report.RuledOut) bool { return theirs.Check == ours.Check })
	})
	for _, warning := range r.Warnings {
		m.warnings.add(member, "", warning)
	}
	for _, n := range r.NotMeasured {
		m.notMeasured.add(member, n.What, n.How)
	}
	for position, f := range r.Findings {
		i := slices.IndexFunc(m.findings, func(known *merged) bool { return known.ID == f.ID })
		if i < 0 {
			i, m.findings = len(m.findings), append(m.findings, &merged{Finding: f, teller: member.Name, position: position})
		}
		known := m.findings[i]
		if cmp.Or(cmp.Compare(tier(f), tier(known.Finding)), cmp.Compare(position, known.position), cmp.Compare(known.Cost.Share, f.Cost.Share)) < 0 {
			known.Finding, known.teller, known.position = f, member.Name, position
		}
		known.instances = append(known.instances, member.Name)
		if f.Severity == report.Problem {
			known.hurt = append(known.hurt, member.Name)
		}
	}
}

func tier(f report.Finding) int {
	if f.Severity == report.Problem {
		return 0
	}
	return 1
}

func (m *merger) report() *report.Report {
	n := len(m.members)
	r := &report.Report{
		Schema: report.Schema, Service: m.service(), Fleet: section(m.members, m.judged), RuledOut: m.ruledOut,
		Warnings: []string{}, NotMeasured: []report.NotMeasured{}, Findings: []report.Finding{},
	}
	for _, member := range m.members {
		r.Inputs = append(r.Inputs, report.Input{Name: member.Capture, Kind: "capture"})
	}
	if n > 1 {
		for i := range r.RuledOut {
			r.RuledOut[i].Why = "on every instance"
		}
	}
	for _, w := range m.warnings {
		r.Warnings = append(r.Warnings, w.who(n)+": "+w.text)
	}
	for _, missing := range m.notMeasured {
		r.NotMeasured = append(r.NotMeasured, report.NotMeasured{What: missing.subject + ", on " + missing.who(n), How: missing.text})
	}
	// Each instance has ranked causes before their effects. Among those of one rank, what costs the fleet most comes first.
	costs := fleet.Costs(m.judged)
	slices.SortStableFunc(m.findings, func(a, b *merged) int {
		return cmp.Or(cmp.Compare(tier(a.Finding), tier(b.Finding)), cmp.Compare(a.position, b.position), cmp.Compare(costs[b.ID], costs[a.ID]))
	})
	r.Fleet.Tellers = map[string]string{}
	for _, f := range m.findings {
		r.Fleet.Tellers[f.ID] = f.teller
		finding := f.Finding
		finding.Instances, finding.Evidence = f.instances, append([]string{f.where(n)}, f.Evidence...)
		r.Findings = append(r.Findings, finding)
	}
	if !slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Problem }) {
		if r.Verdict = m.commonestVerdict(); r.Verdict == report.NoFault && len(r.Fleet.Outliers) > 0 {
			r.Verdict = "Apart from these differences, no fault was found."
		}
	}
	return r
}

// commonestVerdict lets most instances speak for the fleet: one that was idle or gave little evidence does not.
func (m *merger) commonestVerdict() (commonest string) {
	counts := map[string]int{}
	for _, member := range m.members {
		// Each says where its own time goes, in figures that differ.
		verdict := member.verdict
		if strings.HasPrefix(verdict, report.NoFault) {
			verdict = report.NoFault
		}
		if counts[verdict]++; counts[verdict] > counts[commonest] {
			commonest = verdict
		}
	}
	return commonest
}

func (f *merged) where(all int) string {
	where := fmt.Sprintf("On %s of %s: %s.", units.Count(len(f.instances)), units.Plural(all, "instance"), report.SomeNames(f.instances))
	if len(f.instances) == 1 {
		return where
	} else if len(f.instances) == all {
		where = "On all " + units.Plural(all, "instance") + "."
	}
	if len(f.hurt) > 0 && len(f.hurt) < len(f.instances) {
		where += " It is a problem only on " + report.SomeNames(f.hurt) + "."
	}
	return where + " The figures are those of " + f.teller + "."
}

// service gives what the instances have in common.
func (m *merger) service() *report.Service {
	first := m.members[0]
	s := &report.Service{Name: cmp.Or(fleet.Program(m.judged), "fleet"), GoVersion: first.GoVersion, Procs: first.Procs, Seconds: fleet.Window(m.judged)}
	for _, member := range m.members {
		if member.GoVersion != s.GoVersion {
			s.GoVersion = ""
		}
		if member.Procs != s.Procs {
			s.Procs = 0
		}
	}
	return s
}

// A remark is a warning, or a gap in the evidence, that instances share but for its figures.
type remark struct {
	shape, subject, text string
	instances            []string
}

type remarks []*remark

var figure = regexp.MustCompile(`[0-9][0-9.,]*( (ns|µs|ms|s|[kMG]?B)\b)?`)

func (all *remarks) add(m *member, subject, text string) {
	shape := subject + figure.ReplaceAllString(strings.ReplaceAll(text, m.Target, ""), "")
	i := slices.IndexFunc(*all, func(r *remark) bool { return r.shape == shape })
	if i < 0 {
		i, *all = len(*all), append(*all, &remark{shape: shape, subject: subject, text: text})
	}
	if r := (*all)[i]; !slices.Contains(r.instances, m.Name) {
		r.instances = append(r.instances, m.Name)
	}
}

// who names the first instance, since the text has its figures.
func (r *remark) who(all int) string {
	switch n := len(r.instances); {
	case n == 1:
		return r.instances[0]
	case n == all && !figure.MatchString(r.text):
		return "every instance"
	default:
		return r.instances[0] + " and " + units.Plural(n-1, "other")
	}
}
