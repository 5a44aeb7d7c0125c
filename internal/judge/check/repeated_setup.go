package check

import (
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var repeatedSetup = &Check{
	Name: "repeated-setup",
	Doc: Doc{
		Title: "Work done per call that belongs at start-up or in a pool",
		LooksFor: `Compiling a regular expression, parsing a template, building a compressor, loading a time zone or a
			key, or calling a dependency's New, Must or Compile function, again and again.`,
		Measures: `The CPU time under those calls, with their share of the collector's, and the bytes that they
			allocate. It is judged as needless computing.`,
		Fixes: []string{
			"Do it once, at start-up or under a sync.OnceValue, and share the result.",
			"Keep encoders and compressors in a sync.Pool, and Reset one for each use.",
		},
	},
	Needs: []*Need{needCPU, needHeap},
	Run:   findRepeatedSetup,
}

func findRepeatedSetup(p *Pass) (findings []Finding, ruledOut string) {
	for _, a := range p.Ledger.Of(blame.Setup) {
		g, name := a.Garbage, a.Spot.Frame.Short()
		f, c := p.weigh(a, policy.Repeated, "set-up that is repeated in "+name)
		f.Summary, f.Fix = fmt.Sprintf("%s %s on every call", name, g.Setup.Does), upperFirst(g.Setup.Remedy)+"."
		f.blamesSpot("set up by", a.Spot)
		if caller, ok := f.Caller(p.Program); ok && strings.HasSuffix(g.Setup.Does, name) {
			f.Summary = fmt.Sprintf("%s %s every time", caller.Short(), g.Setup.Does)
		}
		// It is easy to mend, and so worth reading even while it costs little.
		f.Grade = policy.Worst(f.Grade, policy.Grade{Cost: policy.Cost{Of: policy.Memory, Share: g.Share}}).AtLeast(policy.Note)
		if g.Share >= policy.SetupShare {
			f.shows(p.amount(g), p.garbageCPU(a))
		} else if p.CPU != nil {
			f.shows(fmt.Sprintf("That takes %s of the CPU time.", units.Percent(p.cpuShare(a))))
		}
		if f.shows(p.cpuSentences(&f, c)...); f.IsProblem() && a == p.Ledger.Collector {
			f.shows(p.gcSentence())
		}
		findings = append(findings, f)
	}
	switch {
	case p.CPU == nil:
		return findings, ""
	case len(findings) > 0:
		return findings, p.cpuRoom()
	}
	return nil, "little time in compiling, parsing or building encoders"
}
