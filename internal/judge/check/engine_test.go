package check

import (
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

func TestADatabaseInTheProcessIsChargedToTheQuery(t *testing.T) {
	const through = " modernc.org/sqlite.(*conn).query database/sql.withLock database/sql.(*DB).queryDC main.tagsOf main.serve"
	stepping := cause(critpath.Running, "modernc.org/sqlite/lib._sqlite3VdbeExec"+through)
	// Each request computes for 10 ms, which is one sample.
	computing := func() *evidence.Evidence {
		ev := served(stepping, always(10*ms))
		ev.Trace.Samples = stack.Samples{{Stack: stepping.At, Weight: 1000}}
		ev.CPU = &evidence.CPU{Samples: stack.Samples{{Stack: stepping.At, Weight: float64(window)}}, Total: window, Span: window, Count: 1000, Busy: 0.5}
		return ev
	}
	if f := Run(computing(), defaults).Findings[0]; f.Culprit.Function != "main.tagsOf" || f.Summary != "67% of main.serve is the database's work on the queries of main.tagsOf" {
		t.Errorf("with no call in the trace: %q at %s", f.Summary, f.Culprit.Function)
	}

	// The trace sees only the file lock of each of 50 queries, which takes next to no time.
	ev, locking := computing(), cause(critpath.Syscall, "syscall.Syscall"+through)
	locking.ID, locking.Reply = 2, true
	ev.Trace.Causes = append(ev.Trace.Causes, &locking)
	for _, r := range ev.Trace.Requests {
		r.Path = append(r.Path, critpath.Segment{Start: r.End(), Duration: 50 * time.Microsecond, Cause: &locking, Count: 50})
		r.Latency += 50 * time.Microsecond
	}
	if sortRequests(ev); problems(ev) != "repeated-calls at main.tagsOf" {
		t.Errorf("the problems are %q", problems(ev))
	}
}
