package check

import (
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// inUse says what the heap is made of, where none of it is seen to grow. followed says that growth would have shown.
func (p *Pass) inUse(followed bool) []Finding {
	// Where lagwhy chose the evidence itself, nobody has asked about memory.
	if command := p.Manifest.Command; command != "" && command != "inspect" {
		return nil
	}
	asked := p.CPU == nil && p.Trace == nil
	if p.Holders != nil {
		return p.largestHolders(asked, followed)
	} else if p.Heap != nil {
		return p.largestSites(asked && !p.Heap.OfAllocations, followed)
	}
	return nil
}

func (p *Pass) largestHolders(asked, followed bool) (findings []Finding) {
	all := p.Holders
	for i, h := range all.Holders[:min(len(all.Holders), policy.MostLeaks)] {
		grade := policy.InUse(float64(h.Bytes), float64(all.Reachable), asked, i == 0)
		if grade.Level == policy.Nothing {
			break
		}
		site := h.Allocated.Heaviest()
		r := p.retainerOf(&h, site)
		f := holderFinding(r, site, findings)
		f.Grade, f.Summary = grade, allocatedAndKept(units.Bytes(float64(h.Bytes)), &f, r)
		f.shows(fmt.Sprintf("That is %s of the %s that is reachable%s.", units.Percent(grade.Cost.Share), units.Bytes(float64(all.Reachable)), contents(&h)), waste(&h))
		switch f.relatesRetainer(r); {
		case h.InRequest:
			f.shows("It belongs to requests that have not finished, and goes when they do.")
		case followed:
			f.shows("It has not been growing.")
		default:
			f.shows(r.why, "To see whether it grows, inspect again later, and give both captures to lagwhy analyze.")
		}
		if waste(&h) != "" {
			f.Fix = r.fix
		}
		findings = append(findings, f)
	}
	return findings
}

func (p *Pass) largestSites(asked, followed bool) (findings []Finding) {
	heap := p.Heap
	whole, functions := heap.InUse.Total(), stack.GroupBy(heap.InUse, func(s stack.Stack) (string, bool) { return s.Culprit().Function, len(s) > 0 })
	state := "in use"
	if heap.Change {
		state = "gained"
	}
	for i, g := range functions[:min(len(functions), policy.MostLeaks)] {
		f := Finding{Grade: policy.InUse(g.Weight, whole, asked, i == 0)}
		if f.Level == policy.Nothing {
			break
		}
		f.blames("allocated by", g.Samples.Heaviest())
		f.Summary = fmt.Sprintf("What %s allocated is %s of the %s %s", f.Culprit.Short(), units.Bytes(g.Weight), units.Bytes(whole), state)
		r := p.retainerInSource(f.Stack)
		f.shows(p.lifetime(g, followed), r.why)
		f.relatesRetainer(r)
		if f.relatesCaller(); !followed && !heap.Change {
			f.shows("One heap profile cannot show growth. Take another some minutes later, and give both to lagwhy analyze.")
		}
		if f.shows("To see who keeps it: " + p.inspectCommand()); !followed && f.Culprit.Standard() {
			f.Fix = p.knownCauseFix(evidence.HeapSite{Frame: f.Culprit, Stack: f.Stack})
		}
		findings = append(findings, f)
	}
	return findings
}

// lifetime says how many objects a function has in use, and how much of all that it allocated they are.
func (p *Pass) lifetime(g stack.Group[string], followed bool) string {
	own := func(s stack.Stack) bool { return s.Culprit().Function == g.Key }
	var clauses []string
	if n := p.Heap.InUseObjects.Where(own).Total(); n == 1 {
		clauses = append(clauses, "it is one object")
	} else if n > 0 {
		clauses = append(clauses, fmt.Sprintf("it is about %s of %s each", objects(count(n)), units.Bytes(g.Weight/n)))
	}
	switch allocated := p.Heap.Bytes.Where(own).Total(); {
	case followed:
		clauses = append(clauses, "it is not growing steadily")
	case p.Heap.Change:
	case policy.NoneFreed(g.Weight, allocated):
		clauses = append(clauses, "none was freed")
	case allocated > 0:
		clauses = append(clauses, fmt.Sprintf("the rest of the %s that it allocated was freed", units.Bytes(allocated)))
	}
	if len(clauses) == 0 {
		return ""
	}
	return upperFirst(strings.Join(clauses, ", and ")) + "."
}
