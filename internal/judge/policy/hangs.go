package policy

import "time"

// This file grades goroutines that do not go on, and processes that died.

const (
	// LongWait is the least that a dump shows of a wait, and more than any healthy lock, send or write takes.
	LongWait = time.Minute
	// shortestStall and plainStall bound what a trace must show of a wait: a third of it, within these.
	shortestStall, plainStall = time.Second, 3 * time.Second

	// HugeAllocation is a size that runs a process out of memory by itself. A smaller one was only the last straw.
	HugeAllocation = 256 << 20
	// MostPlaces is the victims' lines that a finding shows, and the lines that may have lost a lock.
	MostPlaces = 3
)

// Stalled reports whether a wait has lasted too long to be a queue's. traced is the length
// of a trace that saw it, or 0, and longestEnded the longest wait there that the trace saw end.
func Stalled(waited, longestEnded, traced time.Duration) bool {
	return waited >= LongWait || (traced > 0 && waited >= min(max(traced/3, shortestStall), plainStall) && !GetOut(waited, longestEnded))
}

// Deadlocked grades goroutines, by their share of all, that are stuck for a reason which the evidence shows.
// A lock takes more goroutines with it the longer it is held, so no other figure matters.
func Deadlocked(share float64) Grade { return Grade{Decisive, Cost{Time, min(share, 1)}} }

// Stuck grades goroutines that have waited too long, or may only be passing through. A crowd at a lock is a problem either way.
func Stuck(count, total int, long bool) Grade {
	return Worst(grade(Time, Ratio(count, total), long, true), Waiters(float64(count), total, 0))
}

// Vanished grades a process that went without a word. Whatever else is wrong may be why.
func Vanished() Grade { return Grade{Symptom, Cost{Errors, 1}} }

// Crashed grades a crash. One that a server recovers from fails a request, and the process lives.
func Crashed(recovered bool) Grade {
	if recovered {
		return Grade{Problem, Cost{Errors, 0}}
	}
	return Grade{Decisive, Cost{Errors, 1}}
}
