package check

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var connectionChurn = &Check{
	Name: "connection-churn",
	Doc: Doc{
		Title:    "Dials and handshakes that reuse would save",
		LooksFor: `A service that keeps opening connections to its backends. A pool that fills at the start of the window is not churn.`,
		Measures: `The connect calls in the second half of the trace, by the code that needed the connection, and the time
			and CPU of dials and TLS handshakes. It is a problem from 10 connections a second, if one request in five opens
			one or they take 15% of the requests' time or the CPU.`,
		Fixes: []string{
			"Share one http.Client, and raise its Transport's MaxIdleConnsPerHost from the default of 2.",
			"Read each response body to its end and close it, or its connection cannot be used again.",
			"For database/sql, raise SetMaxIdleConns from the default of 2.",
		},
	},
	Needs: []*Need{needTrace},
	Run:   findChurn,
}

func findChurn(ev *evidence.Evidence) ([]Finding, string) {
	var late stack.Samples
	total := 0
	for _, d := range ev.Trace.Dials {
		total += d.Count
		late = append(late, stack.Sample{Stack: d.Stack, Weight: float64(d.Late)})
	}
	ruledOut := units.Plural(total, "connection") + " opened"
	groups := late.ByCulprit()
	if len(groups) == 0 || ev.Window < time.Second {
		return nil, ruledOut
	}
	perSecond := groups[0].Weight / (ev.Window.Seconds() / 2)
	if perSecond < 10 {
		return nil, ruledOut
	}
	dial := groups[0].Samples.Heaviest()
	f := Finding{Fix: churnFix(dial), marks: inHandshakes}
	f.blames("dialled by", dial)
	f.relatesCallers()
	f.Summary = f.Culprit.Short() + " keeps opening new connections"
	sentence := "It opens " + units.Number(perSecond) + " a second"
	if ev.Serves() {
		perRequest := perSecond / ev.Rate()
		sentence += ", " + units.Number(100*perRequest) + " for every 100 requests"
		f.Problem = perRequest >= 0.2
		opening := func(c *traced.Cause) bool {
			// An HTTP call that is dialling takes whichever comes first: its new connection, or one that another call gives back.
			return c.Traits.Any(known.Dial|known.DialHelper|known.Handshake) || c.Place().Has("net/http.(*Transport).getConn")
		}
		m := measure(&ev.Requests.Cohort, memoise(opening))
		f.Cost = Cost{Latency, m.meanShare}
		f.shows(sentence+".", fmt.Sprintf("Dials and handshakes take %s of the requests' time.", units.Percent(m.meanShare)))
		f.Problem = f.Problem || m.meanShare >= 0.15
	} else {
		f.shows(sentence + ".")
	}
	if ev.CPU != nil && ev.CPU.Count >= fewestSamples {
		if share := ev.CPU.Share(ev.CPU.Samples.Where(with(known.Dial | known.Handshake))); share >= 0.05 {
			f.shows(fmt.Sprintf("They take %s of the CPU time.", units.Percent(share)))
			f.Problem = f.Problem || (share >= 0.15 && cpuShortage(ev) != "")
			if share > f.Cost.Share {
				f.Cost = Cost{CPU, share}
			}
		}
	}
	return []Finding{f}, ruledOut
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
