package check

import (
	"slices"
	"strings"
)

// marks are what a check knows about a finding that bears on whether it is a cause or an effect.
type marks uint16

const (
	symptom             marks = 1 << iota // something else set the pace that it could not keep
	cpuIsShort                            // found while the CPU had run out
	holderStalled                         // the blocker mostly waited for a processor
	holderOnCPU                           // the blocker mostly ran, waited to run, or was itself in the queue
	holderInGC                            // the blocker mostly did the collector's work
	inSyscalls                            // the CPU time is mostly in system calls
	inHandshakes                          // the cost is mostly in opening connections
	heavyGarbage                          // a few requests make as much garbage as the whole live heap
	inBursts                              // a few requests have much of the cost
	afterPauses                           // the requests that it held up were also caught in a pause
	largeHeapGain                         // the growth is a large part of the live heap
	holdsThroughSyscall                   // the blocker is expected to lose its processor
	frozen                                // nothing ran, so every other cause that took the same time is a bystander
)

func (m marks) has(mark marks) bool { return m&mark != 0 }

// A rule says that a finding of one check is an effect of a problem found by another.
type rule struct {
	effects, causes string // names of checks
	when            func(effect, cause *Finding) bool
}

// rules are tried in order: an effect goes to the first cause that claims it.
var rules = []rule{
	{"gc-assist gc-marking gc-tuning allocation repeated-setup slow-wait blocking-io", "cpu-throttling", whenEffect(holderStalled)},
	{"scheduler-delay cpu-hotspot", "cpu-throttling", func(effect, cause *Finding) bool { return !cause.marks.has(frozen) || sameTime(effect, cause) }},
	{queues, "cpu-throttling", func(effect, cause *Finding) bool { return effect.marks.has(holderOnCPU) && cause.marks.has(cpuIsShort) }},
	{queues + " slow-wait blocking-io gc-assist", "cpu-throttling", sameTime},

	// Leaked goroutines keep their memory, and the collector has to mark it.
	{"heap-leak gc-marking gc-assist gc-tuning descriptor-limit", "goroutine-leak overload", unlessCause(symptom)},
	{"allocation repeated-setup connection-churn stack-growth", "goroutine-leak", sameCode},
	{"gc-marking gc-assist", "heap-leak", whenCause(largeHeapGain)},
	{"allocation", "heap-leak", func(effect, cause *Finding) bool { return sameCode(effect, cause) && !effect.marks.has(cpuIsShort) }},
	{"heap-leak", "overload", func(effect, cause *Finding) bool { return effect.Culprit.Standard() || sameCode(effect, cause) }},
	{"gc-marking gc-assist heap-leak", "overload", whenCause(largeHeapGain)},
	{"goroutine-leak", "overload", sameCode},
	{"cpu-hotspot scheduler-delay", "overload", func(effect, cause *Finding) bool { return !cause.marks.has(symptom) }},

	{"cpu-hotspot allocation repeated-setup slow-wait pool-starvation blocking-io", "connection-churn", func(effect, cause *Finding) bool {
		return effect.marks.has(inHandshakes) || effect.Culprit.Function == cause.Culprit.Function
	}},
	{"gc-assist gc-tuning", "connection-churn", whenEffect(inHandshakes)},
	{"cpu-hotspot allocation scheduler-delay gc-assist", "stop-the-world", sameCode},
	{"gc-marking gc-assist gc-tuning", "stop-the-world", whenCause(holderInGC)},
	{queues + " slow-wait", "stop-the-world", whenEffect(afterPauses)},

	// Garbage, the collections that it starts and the assists that they need are one story.
	{"gc-assist gc-marking allocation", "gc-tuning", always},
	{"gc-marking", "repeated-setup allocation gc-assist", whenEffect(heavyGarbage)},
	{"gc-marking heap-leak", "repeated-setup", sameCode},
	{"gc-assist allocation", "gc-marking", always},
	{"allocation stack-growth blocking-io", "repeated-setup", sameCode},
	{"gc-assist gc-tuning", "repeated-setup", whenCause(holderInGC)},
	{"allocation", "gc-assist", func(effect, cause *Finding) bool { return effect.marks.has(inBursts) && cause.Cost.Of == Tail }},
	{"gc-assist gc-tuning", "allocation", always},
	{"allocation", "gc-assist", sameCode},
	{"allocation", "allocation", sameCall},
	{"cpu-hotspot", "repeated-setup allocation stack-growth", sameCPU},
	{"cpu-hotspot", "gc-assist", func(effect, cause *Finding) bool { return effect.Cost.Of != CPU && sameCode(effect, cause) }},
	{"cpu-hotspot", "blocking-io", whenEffect(inSyscalls)},

	// A holder that cannot get on makes a queue, but the lock is not at fault.
	{queues, "gc-tuning gc-marking gc-assist allocation repeated-setup", whenEffect(holderInGC)},
	{queues, "scheduler-delay cpu-throttling", whenEffect(holderStalled)},
	{queues, "cpu-hotspot allocation repeated-setup stack-growth", func(effect, cause *Finding) bool {
		return effect.marks.has(holderStalled) && cause.cpu >= 0.3 && !insideHolder(cause, effect)
	}},
	{"cpu-hotspot allocation blocking-io slow-wait", queues, insideHolder},
	{"cpu-hotspot allocation", "scheduler-delay", sameCode},
}

const queues = "lock-contention socket-contention channel-contention pool-starvation"

func always(_, _ *Finding) bool { return true }

func whenEffect(mark marks) func(effect, cause *Finding) bool {
	return func(effect, _ *Finding) bool { return effect.marks.has(mark) }
}

func whenCause(mark marks) func(effect, cause *Finding) bool {
	return func(_, cause *Finding) bool { return cause.marks.has(mark) }
}

func unlessCause(mark marks) func(effect, cause *Finding) bool {
	return func(_, cause *Finding) bool { return !cause.marks.has(mark) }
}

// sameTime reports whether two findings claim so much of the same latency that it must be the same time.
func sameTime(effect, cause *Finding) bool {
	return effect.Cost.Of == cause.Cost.Of && (cause.Cost.Of == Tail || cause.Cost.Of == Latency) && effect.Cost.Share+cause.Cost.Share > 1
}

// sameCode reports whether one finding's culprit calls the other's, or the user's code reaches both from one function.
func sameCode(a, b *Finding) bool {
	if a.involves(b.Culprit.Function) || b.involves(a.Culprit.Function) {
		return true
	}
	callerA, okA := a.Caller()
	callerB, okB := b.Caller()
	return okA && okB && callerA.Function == callerB.Function
}

// sameCall reports whether a lesser finding is reached from the same line of the user's code as a greater one.
func sameCall(effect, cause *Finding) bool {
	a, ok := effect.Caller()
	b, _ := cause.Caller()
	return ok && a == b && (!effect.Problem || effect.Cost.score() <= cause.Cost.score())
}

// sameCPU reports whether the cause accounts for a good part of a hotspot's time.
func sameCPU(hotspot, cause *Finding) bool {
	if hotspot.Culprit.Function == cause.Culprit.Function {
		return cause.cpu >= hotspot.cpu/5
	}
	return sameCode(hotspot, cause) && cause.cpu >= hotspot.cpu/2
}

// insideHolder reports whether the effect is what the cause's blocker does while others wait.
func insideHolder(effect, cause *Finding) bool {
	return effect.Stack.Has(cause.Culprit.Function) || (cause.involves(effect.Culprit.Function) && !cause.Stack.Has(effect.Culprit.Function))
}

func (f *Finding) involves(function string) bool {
	return function != "" && (f.Stack.Has(function) || f.Reached.Has(function) ||
		slices.ContainsFunc(f.Related, func(r Related) bool { return r.Stack.Culprit().Function == function }))
}

// fold makes one finding of a cause and its effects. The effects become its
// evidence, and it takes the cost of the dearest.
func fold(findings []Finding) []Finding {
	folded := make([]bool, len(findings))
	for _, r := range rules {
		effects, causes := strings.Fields(r.effects), strings.Fields(r.causes)
		for e := range findings {
			for c := range findings {
				effect, cause := &findings[e], &findings[c]
				if folded[e] || folded[c] || e == c || !cause.Problem ||
					!slices.Contains(effects, effect.Check) || !slices.Contains(causes, cause.Check) {
					continue
				}
				// A note elsewhere in the code is worth knowing by itself.
				if (effect.Problem || cause.involves(effect.Culprit.Function) || sameCall(effect, cause)) && r.when(effect, cause) {
					folded[e] = true
					cause.absorb(effect)
				}
			}
		}
	}
	var kept []Finding
	for i, f := range findings {
		if !folded[i] {
			kept = append(kept, f)
		}
	}
	return kept
}

func (f *Finding) absorb(effect *Finding) {
	if !effect.Problem || f.marks.has(frozen) {
		return
	}
	// An effect that is the same cost under another name adds nothing to the story.
	retold := effect.Cost.Of == CPU && f.cpu > 0 && (effect.Check == "cpu-hotspot" || effect.Check == "allocation")
	retold = retold || (f.Check == "connection-churn" && effect.Check == "pool-starvation")
	switch {
	case retold:
	case len(effect.Evidence) == 0 || slices.Contains(f.Evidence, effect.Evidence[0]):
		f.shows(effect.Summary + ".")
	default:
		f.shows(effect.Summary + ": " + lowerFirst(effect.Evidence[0]))
	}
	if effect.Cost.score() > f.Cost.score() {
		f.Cost = effect.Cost
	}
	if !retold && !f.involves(effect.Culprit.Function) && effect.Culprit.Function != "" && len(f.Related) < 3 {
		f.relates(effect.Role, effect.Stack[max(effect.Stack.Index(effect.Culprit.Function), 0):])
	}
}
