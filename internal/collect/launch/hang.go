package launch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/collect/inspect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// This file reads the memory of a program that seems to hang, which shows what it waits for.

// inspectIfHung adds an inspection of a program that is about to be stopped, if
// it never came up, left requests unanswered, or is a batch job that does nothing.
func (r *run) inspectIfHung(ctx context.Context, c *capture.Capture, failure error) {
	if c == nil || r.child.hasExited() || len(c.Of(capture.Inspection)) > 0 && r.idleAt == nil {
		return
	}
	pid := r.child.cmd.Process.Pid
	if r.idleAt == nil && ctx.Err() == nil && (errors.Is(failure, errSilent) || timedOut(c) || !r.isService() && !hasPort(pid) && isIdle(ctx, pid)) {
		r.window.Progress.Step("%s may be stuck: reading what its goroutines wait for", r.Name)
		var err error
		if r.idleAt, err = inspect.Process(ctx, pid, inspect.Options{}); err != nil {
			c.Missing = append(c.Missing, capture.Missing{What: "what its goroutines wait for", How: err.Error()})
		}
	}
	if r.idleAt != nil {
		r.idleAt.AddTo(c, capture.End)
	}
}

func timedOut(c *capture.Capture) bool {
	return slices.ContainsFunc(c.Of(capture.Load), func(part capture.Part) bool {
		result, err := loadresult.Read(part.Open())
		return err == nil && result.Failed(func(cause loadresult.Cause) bool { return cause == loadresult.Timeout }) > 0
	})
}

// awaitEnd waits for a batch program to exit, or to be found deadlocked. It
// looks ever more seldom, and only at a program that uses no CPU.
func (r *run) awaitEnd(ctx context.Context) {
	told := false
	for pause := time.Second; ctx.Err() == nil && !r.child.hasExited(); pause = min(2*pause, time.Minute) {
		var latest *inspect.Result
		if pid := r.child.cmd.Process.Pid; isIdle(ctx, pid) {
			latest, _ = inspect.Process(ctx, pid, inspect.Options{}) // if it fails, the program is left to run
		}
		if ctx.Err() != nil {
			return
		}
		if r.idleAt = latest; latest != nil && cannotFinish(latest.Inspection) {
			r.deadlocked = true
			return
		}
		if latest != nil && !told {
			told = true
			r.window.Progress.Step("%s is using no CPU. If it hangs, Ctrl-C reports what it waits for", r.Name)
		}
		r.child.exitsWithin(ctx, pause)
	}
}

// cannotFinish reports whether main is proved never to wake, or all goroutines wait for one another
// with a lock among them. The runtime would say so itself, but for the agent's goroutines.
func cannotFinish(in *inspection.Inspection) bool {
	asleep, locks := true, false
	for _, g := range in.Goroutines {
		s := in.Stack(g.Stack)
		if g.ID == 1 && g.Endless {
			// A receive that never ends is one way for main to leave the work to others.
			return !strings.HasPrefix(g.Reason, "chan receive") && g.Reason != "select" || !slices.ContainsFunc(in.Goroutines, func(other inspection.Goroutine) bool { return !other.Endless && !isOurs(in, other) })
		}
		if isOurs(in, g) {
			continue
		}
		timed := slices.ContainsFunc(g.Waits, func(w inspection.Wait) bool { return in.Objects[w.Object].Timer })
		asleep = asleep && len(g.Waits) > 0 && !timed
		locks = locks || known.Of(s).Any(known.Mutex)
	}
	return asleep && locks
}

// isOurs reports whether a goroutine is the runtime's or the agent's. A batch program serves nothing of its own.
func isOurs(in *inspection.Inspection, g inspection.Goroutine) bool {
	s := in.Stack(g.Stack)
	return g.System || known.RuntimeOwned(s) || known.Of(s).Any(known.Footprint) || known.IsAgent(g.Creator.Function) ||
		strings.HasPrefix(g.Creator.Function, "net/http.(*Server).") || strings.HasPrefix(g.Creator.Function, "net/http.(*connReader).")
}
