package blame

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// This file charges a database that runs in the process, such as SQLite, to those who query it.

// claimQueries opens an account for each function on whose queries such a database computes.
func (l *Ledger) claimQueries(rest stack.Samples) stack.Samples {
	querier := func(s stack.Stack) (string, bool) {
		if known.InEngine(s) {
			if site := known.CallSite(s, l.ev.Program); site >= 0 {
				return s[site].Function, true
			}
		}
		return "", false
	}
	for _, g := range stack.GroupBy(rest, querier) {
		a, spot := l.open(accountKey{root: Compute, name: g.Key}), g.Samples.SpotAt(g.Key)
		a.Spot.Frame, a.Spot.Stack, a.InEngine = spot.Frame, spot.Stack, true
		rest = l.claim(a, rest, func(s stack.Stack) bool { function, ok := querier(s); return ok && function == g.Key })
	}
	return rest
}

// joinQueries makes that computing a part of the function's call, where the trace shows one: it then has a count.
func (l *Ledger) joinQueries() {
	for _, computing := range slices.Clone(l.accounts) {
		if !computing.InEngine || computing.Root != Compute {
			continue
		}
		var call *Account
		for _, a := range l.accounts {
			if a.Root == Call && a.Step != nil && a.Step.Frame().Function == computing.Spot.Frame.Function && (call == nil || a.Total() > call.Total()) {
				call = a
			}
		}
		if call == nil {
			continue
		}
		call.Spot, call.InEngine = computing.Spot, true
		l.accounts = slices.DeleteFunc(l.accounts, func(a *Account) bool { return a == computing })
		delete(l.byKey, accountKey{root: Compute, name: computing.Spot.Frame.Function})
		l.cpu.transfer(computing, call)
	}
}
