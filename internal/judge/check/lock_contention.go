package check

import (
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/code/known"
)

var lockContention = &Check{
	Name: "lock-contention",
	Doc: Doc{
		Title: "Who holds the lock that requests wait for, and what the holder does meanwhile",
		LooksFor: `A mutex that requests, or goroutines working for them, queue for. The waiters are victims:
			the finding names the code that holds the lock longest.`,
		Measures: `In a trace, the event that wakes a waiter carries the stack that unlocked. Waiters pass a lock down
			their queue, so lagwhy follows the chain back to the long holder. Block and mutex profiling need not be on.
			It is a problem when it takes a quarter of the typical request (and 0.25 ms), or 30% of the slowest (and 6 ms).
			A lock that 7% of requests meet, but only briefly, is a note.
			Without a trace, block and mutex profiles and goroutine dumps give the waiters and a likely holder.`,
		Fixes: []string{
			"Make calls, sleeps and file writes outside the lock: copy what they need, unlock, then call.",
			"Do a long sweep or rebuild in small batches, or on a copy that is swapped in.",
			"Split one lock into shards, or use atomics for counters.",
		},
	},
	Needs: []*Need{needTrace, needContention, needGoroutines},
	Run: queue{
		what: "a lock",
		selects: func(c *traced.Cause) bool {
			return c.Activity == traced.Lock && !c.Traits.Any(known.DescriptorLock)
		},
		waiting: func(t known.Traits) bool { return t.Any(known.Mutex) && !t.Any(known.DescriptorLock) },
		tell:    tellOfLock,
	}.run,
}

func tellOfLock(_ *evidence.Evidence, f *Finding, story queueStory) {
	story.blame(f, "held by", "the holder")
	switch {
	case story.does(traced.Network):
		f.Summary = "A lock is held across a network call"
		f.Fix = "Make the call outside the lock: copy what it needs, unlock, then call. If it refreshes shared state, refresh ahead of time and swap the result in."
	case story.does(traced.Timer):
		f.Summary = "A lock is held across a sleep"
		f.Fix = "Unlock before sleeping, or move the slow step out of the critical section."
	case story.does(traced.Syscall):
		f.Summary = "A lock is held across input or output"
		f.Fix = "Write outside the lock, or buffer under it and let one goroutine flush in batches."
	case story.does(traced.Channel):
		f.Summary = "A lock is held while its holder waits for another goroutine"
		f.Fix = "Unlock before the channel operation or the wait."
	case story.background:
		f.Summary = "Background work holds a lock that requests need"
		f.Fix = "Do the work in small batches, unlocking between them, or on a copy that is swapped in."
	case len(story.blocker) == 0:
		f.Summary = "Goroutines queue for one lock"
		f.Fix = "Find what holds it: a trace names the holder. Look for a path that does not unlock, or that blocks with the lock held."
	default:
		f.Summary = "Goroutines queue for one lock"
		f.Fix = "Hold the lock for less: compute outside it, split it into shards, or give each goroutine its own state."
	}
}
