package check

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
)

var lockContention = &Check{
	Name: "lock-contention",
	Doc: Doc{
		Title: "Who holds the lock that requests wait for, and what the holder does meanwhile",
		LooksFor: `A mutex that requests, or goroutines working for them, queue for. The waiters are victims:
			the finding names the code that holds the lock longest.`,
		Measures: `In a trace, the event that wakes a waiter carries the stack that unlocked. Waiters pass a lock down
			their queue, so lagwhy follows the chain back to the long holder. Block and mutex profiling need not be on.
			The wait is judged as a queue. If the holder was itself held up, by the collector or for want of a processor, that is blamed instead.
			Without a trace, block and mutex profiles and goroutine dumps give the waiters and a likely holder.`,
		Fixes: []string{
			"Make calls, sleeps and file writes outside the lock: copy what they need, unlock, then call.",
			"Do a long sweep or rebuild in small batches, or on a copy that is swapped in.",
			"Split one lock into shards, or use atomics for counters.",
		},
	},
	Needs: []*Need{needTrace, needContention, needGoroutines},
	Run: queue{
		root: blame.Lock, what: "a lock", describe: describeLock,
		waits: func(_ stack.Stack, t known.Traits) bool { return t.Any(known.Mutex) && !t.Any(known.DescriptorLock) },
	}.run,
}

func describeLock(p *Pass, f *Finding, q parties) {
	if len(q.blocker) == 0 {
		q.blocker = p.suspectedHolder(q.waiter)
	}
	q.blame(p, f, "held by", "the holder")
	switch {
	case q.does(critpath.Network):
		f.Summary = "A lock is held across a network call"
		f.Fix = "Make the call outside the lock: copy what it needs, unlock, then call. If it refreshes shared state, refresh ahead of time and swap the result in."
	case q.does(critpath.Timer):
		f.Summary = "A lock is held across a sleep"
		f.Fix = "Unlock before sleeping, or move the slow step out of the critical section."
	case q.does(critpath.Syscall):
		f.Summary = "A lock is held across input or output"
		f.Fix = "Write outside the lock, or buffer under it and let one goroutine flush in batches."
	case q.does(critpath.Channel, critpath.Unexplained):
		f.Summary = "A lock is held while its holder waits for another goroutine"
		f.Fix = "Unlock before the channel operation or the wait."
	case p.Serves() && !p.Ledger.JudgesGoroutines() && len(q.blocker) > 0 && !known.InRequest(q.blocker):
		f.Summary = "Background work holds a lock that requests need"
		f.Fix = "Do the work in small batches, unlocking between them, or on a copy that is swapped in."
	case len(q.blocker) == 0:
		f.Summary = "Goroutines queue for one lock"
		f.Fix = "Find what holds it: a trace names the holder. Look for a path that does not unlock, or that blocks with the lock held."
	default:
		f.Summary = "Goroutines queue for one lock"
		f.Fix = "Hold the lock for less: compute outside it, split it into shards, or give each goroutine its own state."
	}
}

// suspectedHolder guesses who holds what others wait for: a goroutine in the last
// snapshot that is in the waiters' function, or a method of the same type, and is not waiting with them.
func (p *Pass) suspectedHolder(waiter stack.Stack) stack.Stack {
	if p.Goroutines == nil {
		return nil
	}
	culprit := waiter.Culprit()
	for _, place := range slices.Backward(p.Goroutines.Places) {
		if place.Count() == 0 || place.Traits.Any(known.Mutex) {
			continue
		}
		for i, f := range place.Stack {
			if f.Function == culprit.Function || (f.Receiver() != "" && f.Receiver() == culprit.Receiver()) {
				return place.Stack[i:]
			}
		}
	}
	return nil
}
