package check

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/code/holding"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/code/syntax"
)

// This file finds who took a database's connections and never gave them back, for pool-starvation.

// describeLostConnections blames the code that leaves rows or a transaction open, and reports whether it found any.
func (p *Pass) describeLostConnections(f *Finding, waiter stack.Stack) bool {
	queries, watched := p.queryStacks(waiter)
	ran := slices.Concat(append(queries, watched)...)
	var leaks []holding.Leak
	reader, read := holding.NewReader(p.Source), map[string]bool{}
	for _, frame := range ran {
		if p.Program.Owns(frame) && !read[frame.Package()] {
			read[frame.Package()] = true
			leaks = append(leaks, reader.Leaks(frame, func(h holding.Hold) bool { return !h.Kind.IsLock() })...)
		}
	}
	// What is still open is surer than what was seen to run, and that than what only could.
	i := slices.IndexFunc(leaks, func(l holding.Leak) bool { return slices.Contains(watched, l.At) })
	if i < 0 && len(watched) == 0 {
		i = slices.IndexFunc(leaks, func(l holding.Leak) bool { return slices.Contains(ran, l.At) })
	}
	starved, waiting := f.Culprit, f.Stack
	switch {
	case i >= 0 || len(leaks) > 0 && len(watched) == 0:
		leak := leaks[max(i, 0)]
		f.Related = nil
		f.blames("opened at", stack.Stack{leak.At})
		f.relatesFrame("left open", stack.Stack{leak.Exit}, 0)
		switch leak.Kind {
		case holding.Transaction:
			f.Summary, f.Fix = leak.At.Short()+" leaves its transaction open, and the pool has run dry", "Defer tx.Rollback as soon as the transaction has begun. After a Commit it does nothing."
		case holding.Connection:
			f.Summary, f.Fix = leak.At.Short()+" keeps its connection, and the pool has run dry", "Defer giving the connection back as soon as it has been taken."
		default:
			f.Summary, f.Fix = leak.At.Short()+" leaves its rows open, and the pool has run dry", "Defer rows.Close as soon as the query has succeeded. Rows close themselves only if Next is called to their end."
		}
		if i < 0 {
			f.shows("Source shows this path. The evidence does not show that it ran.")
		}
	case len(watched) > 0:
		f.Related = nil
		f.blamesFrame("opened at", watched, known.CallSite(watched, p.Program))
		f.Summary, f.Fix = "Rows or transactions of "+f.Culprit.Short()+" stay open, and the pool has run dry", "Defer rows.Close or tx.Rollback as soon as the call has succeeded."
	default:
		return false
	}
	for _, text := range syntax.At(p.Source, f.Culprit).Strings(f.Culprit.Line) {
		if source.IsSQL(text) {
			f.Call = Call{callKinds[known.SQL], strings.Join(strings.Fields(text), " ")}
		}
	}
	f.relatesFrame("starved", waiting, slices.Index(waiting, starved))
	f.explains = append(f.explains, starved)
	return true
}

// queryStacks returns the stacks that are known to use a database. watched is the one that opened the
// most rows or transactions which are still open: database/sql has a goroutine watch the context of each.
func (p *Pass) queryStacks(waiter stack.Stack) (queries []stack.Stack, watched stack.Stack) {
	queries = append(queries, waiter)
	if p.Trace != nil {
		for _, c := range p.Trace.Causes {
			if known.Of(c.Site).Any(known.CallsDriver) {
				queries = append(queries, c.Site)
			}
		}
	}
	if p.Goroutines != nil {
		for _, place := range p.Goroutines.Places {
			open := place.Stack.Has("database/sql.(*Rows).awaitDone") || place.Stack.Has("database/sql.(*Tx).awaitDone")
			if open && watched == nil && place.Count() > 0 && place.Creator.CulpritIndex() >= 0 {
				watched = place.Creator
			}
		}
	}
	return queries, watched
}

// usesDatabase reports whether any goroutine in the last snapshot is at work with a connection.
func (p *Pass) usesDatabase() bool {
	return p.Goroutines != nil && slices.ContainsFunc(p.Goroutines.Places, func(place *evidence.Place) bool {
		return place.Count() > 0 && place.Stack.Has("database/sql.withLock")
	})
}
