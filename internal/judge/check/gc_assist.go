package check

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var gcAssist = &Check{
	Name: "gc-assist",
	Doc: Doc{
		Title: "Requests made to do the collector's marking, and the allocation that earned it",
		LooksFor: `A goroutine that allocates during a collection must help to mark, in proportion to what it takes. On an
			idle machine this shows in no average: GC is a small share of the CPU, and its pauses are short.`,
		Measures: `Each request's time in assists and sweeping, in the collector's pauses, and waiting for a processor that the collector
			had, where CPU samples bear the collector's work out. It is judged as waste in the slowest requests. The culprit is the code that
			makes most of the garbage. Cycles that recording caused are left out.`,
		Fixes: []string{
			"Reuse the memory that the culprit allocates, in a sync.Pool or a buffer that the caller owns.",
			"Raise GOGC, or set GOMEMLIMIT, so that fewer requests meet a cycle.",
		},
	},
	Needs: []*Need{needRequests},
	Run:   findAssists,
}

func findAssists(p *Pass) (findings []Finding, ruledOut string) {
	for _, a := range p.Ledger.Of(blame.Assisted) {
		f, c := p.weigh(a, policy.Churn, "the collector's work")
		f.Summary, f.Allocates = "Requests are made to do the garbage collector's work", true
		f.Fix = "Allocate less on this path, or raise GOGC so that fewer requests meet a cycle."
		f.blamesSpot("allocated by", a.Spot)
		f.relatesCaller()
		if f.shows(p.met(c, "lost time to it")); a.Garbage != nil {
			advice := p.adviseOnGarbage(a)
			f.Summary, f.Fix = "Garbage from "+f.Culprit.Short()+" makes requests do the collector's work", "It "+advice.does+". "+advice.fix
			f.shows(p.amount(a.Garbage))
		}
		if assisting, ok := p.Trace.GC.Assists.Hotspot(); ok {
			f.shows(fmt.Sprintf("%s of the time in mark assists is in %s.", units.Percent(assisting.Weight/p.Trace.GC.Assists.Total()), place(assisting.Frame)))
		}
		f.shows(p.gcSentence())
		f.estimates("Without this garbage", p.Ledger.Without(a))
		findings = append(findings, f)
	}
	slowest := p.Requests.Served.Slowest
	collecting := slowest.Mean(func(r *critpath.Request) time.Duration { return r.Lost((*critpath.Cause).Collecting) })
	return findings, cmp.Or(p.gcIdle(), fmt.Sprintf("%s of the slowest requests' %s", units.Duration(collecting), units.Duration(slowest.MeanLatency())))
}
