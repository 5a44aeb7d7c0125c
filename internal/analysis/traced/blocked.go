package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Blocked is the goroutines that were waiting in one place when the trace ended, whenever they were created.
type Blocked struct {
	Stack stack.Stack
	Count int
	// Longest is the oldest of their waits, as far as the trace goes back. LongestEnded is the longest there that did end.
	Longest, LongestEnded time.Duration
}

func (a *analysis) finishBlocked() {
	index := map[*site]int{}
	for _, g := range a.goroutines {
		if g == nil || g.watcher || len(g.at.stack) == 0 {
			continue
		}
		state := a.state(g)
		if !state.Live || state.Activity < sched.Network && state.Activity != sched.Syscall {
			continue
		}
		if _, seen := index[g.at]; !seen {
			index[g.at] = len(a.summary.Blocked)
			a.summary.Blocked = append(a.summary.Blocked, Blocked{Stack: g.at.stack, LongestEnded: g.at.ended.longest})
		}
		b := &a.summary.Blocked[index[g.at]]
		b.Count, b.Longest = b.Count+1, max(b.Longest, a.now-time.Duration(state.Since))
	}
}
