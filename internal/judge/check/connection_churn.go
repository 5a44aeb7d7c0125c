package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/code/syntax"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var connectionChurn = &Check{
	Name: "connection-churn",
	Doc: Doc{
		Title:    "Dials and handshakes that reuse would save",
		LooksFor: `A service that keeps opening connections to its backends. A pool that fills at the start of the window is not churn.`,
		Measures: `The connect calls in the second half of the trace, by the code that needed the connection, and the time and CPU of dials
			and TLS handshakes, judged as waste. From 10 connections a second it is a problem anyway if one request in five opens one.`,
		Fixes: []string{
			"Share one http.Client, and raise its Transport's MaxIdleConnsPerHost from the default of 2.",
			"Read each response body to its end and close it, or its connection cannot be used again.",
			"For database/sql, raise SetMaxIdleConns from the default of 2.",
		},
	},
	Needs: []*Need{needTrace},
	Run:   findChurn,
}

func findChurn(p *Pass) ([]Finding, string) {
	var late stack.Samples
	total := 0
	for _, d := range p.Trace.Dials {
		total += d.Count
		late = append(late, stack.Sample{Stack: d.Stack, Weight: float64(d.Late)})
	}
	ruledOut := units.Plural(total, "connection") + " opened"
	groups := late.ByCulprit()
	if len(groups) == 0 || p.Window < time.Second {
		return nil, ruledOut
	}
	a, dial := p.Ledger.The(blame.Dial), groups[0].Samples.Heaviest()
	perSecond := groups[0].Weight / (p.Window.Seconds() / 2)
	f, c := p.weigh(a, policy.Queue, "opening connections")
	// A pool that grows now and then costs a few requests a dial, and is no churn.
	if often := policy.Dials(perSecond, p.Rate()); often.Level > policy.Nothing {
		f.Grade = f.AtLeast(often.Level)
	} else if c.harm != policy.InTypical && c.harm != policy.OverTheSlow {
		f.Grade = f.AtMost(policy.Detail)
	}
	f.blamesFrame("dialled by", dial, known.CallSite(dial, p.Program))
	f.relatesCaller()
	f.Summary, f.Fix = f.Culprit.Short()+" keeps opening new connections", churnFix(dial)
	p.blameClosing(&f, dial)
	if sentence := "It opens " + units.Number(perSecond) + " a second"; p.Serves() && p.Rate() > 0 {
		f.shows(sentence+", "+units.Number(100*perSecond/p.Rate())+" for every 100 requests.", p.took(c, "Dials and handshakes take"))
		f.estimates("With the connections kept open", p.Ledger.Saving(func(r *critpath.Request) time.Duration { return p.Ledger.Lost(r, a) }))
	} else {
		f.shows(sentence + ".")
	}
	if p.CPU != nil && policy.CPUTime(p.Evidence, p.cpuShare(a), policy.Queue).Level > policy.Nothing {
		f.shows(fmt.Sprintf("They take %s of the CPU time.", units.Percent(p.cpuShare(a))))
	}
	return []Finding{f}, ruledOut
}

// blameClosing names the line on the way to a dial that gives up the connection, or makes a pool for one call.
func (p *Pass) blameClosing(f *Finding, dial stack.Stack) {
	perCall := p.Serves()
	for _, frame := range dial {
		if known.Dispatches(frame) {
			return
		} else if !known.Application(frame) {
			continue
		}
		function, at := syntax.At(p.Source, frame), frame
		perCall = perCall && function.RunsOnce(frame.Line) // a pool that is made outside a loop serves all its turns
		role, fix := "closed by", "That line has the connection closed after one call. Remove it."
		if at.Line = function.TurnsOn(known.ClosingFields...); at.Line == 0 && perCall {
			role, fix = "pool made in", "That line makes a pool of connections for one call. Make it once, and share it."
			at.Line = function.Makes(known.PoolMakers...)
		}
		if at.Line > 0 {
			site := slices.Index(dial, f.Culprit)
			f.Role, f.Culprit, f.Related, f.Fix = role, at, nil, fix
			f.Summary = at.Short() + " keeps opening new connections"
			f.relatesFrame("dialled by", dial, site)
			return
		}
	}
}

func churnFix(dial stack.Stack) string {
	switch {
	case dial.Has("database/sql.(*DB).conn"):
		return "Open one sql.DB for the whole process, and raise db.SetMaxIdleConns to the number of queries in flight: the default keeps 2."
	case dial.Has("net/http.(*Transport).getConn"):
		return "Share one http.Client and Transport, raise MaxIdleConnsPerHost (the default keeps 2), and read each body to its end before closing it."
	}
	return "Keep the connections open and use them again: share one client, and let its pool keep as many idle as there are calls in flight."
}
