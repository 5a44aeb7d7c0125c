package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/waits"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var deadlock = &Check{
	Name: "deadlock",
	Doc: Doc{
		Title: "Goroutines that can never go on: the cycle, the lock that is never given back, or the partner that has gone",
		LooksFor: `Locks taken in opposite orders or twice, a lock held across a send or a wait, a path that returns without
			unlocking, and a holder that is itself stuck. Senders, WaitGroups without workers and writes that have waited
			for minutes. Idle receivers and readers are no problem, unless nothing can ever wake them.`,
		Measures: `The graph of who waits for whom, in the last dump, inspection, goroutine profile or trace. Source gives the locks
			that each frame has taken by its line, and addresses tell one lock from another. A cycle with no way out is a problem
			at once. Any other wait must have lasted a minute, or in a trace 1 to 3 s and three times the longest there that ended.`,
		Fixes: []string{
			"Take locks in one order everywhere, and never take one that a caller holds: split the method into one that locks and one that does not.",
			"Unlock before a send, a wait or a call that may block.",
			"Defer the unlock on the line after the lock.",
			"Select on a context beside every send, and give writes a deadline.",
		},
	},
	Needs: []*Need{needWaits},
	Run:   findDeadlocks,
}

var needWaits = &Need{
	What: needGoroutines.What,
	How:  needGoroutines.How,
	Met:  func(ev *evidence.Evidence) bool { return ev.Waits != nil },
}

func findDeadlocks(p *Pass) (findings []Finding, ruledOut string) {
	for _, k := range p.Waits.Knots(p.stalled) {
		f := Finding{Grade: p.gradeKnot(k), Knot: k}
		if f.Level == policy.Nothing {
			continue
		}
		switch k.Shape {
		case waits.Cycle:
			p.describeCycle(&f, k)
		case waits.Held:
			p.describeHeld(&f, k)
		case waits.Abandoned:
			p.describeAbandoned(&f, k)
		case waits.Unanswered:
			p.describeUnanswered(&f, k)
		}
		p.showVictims(&f, k)
		f.shows(p.certainty(k, f.IsProblem()))
		for _, party := range slices.Concat(k.Members(), k.Victims) {
			f.explains = append(f.explains, party.Frame())
		}
		findings = append(findings, f)
	}
	return oneForEachFunction(findings), "no goroutine is stuck"
}

// stalled reports whether goroutines have waited too long. A trace is too short to say so of back-pressure outside requests.
func (p *Pass) stalled(party *waits.Party) bool {
	var traced time.Duration
	if p.Trace != nil && (party.Op.IsLock() || party.Op != waits.Write && known.InRequest(party.Stack)) {
		traced = p.Trace.Duration
	}
	return policy.Stalled(party.Waited, party.LongestEnded, traced)
}

func (p *Pass) gradeKnot(k *waits.Knot) policy.Grade {
	root, all := k.Root, waits.Count(slices.Concat(k.Members(), k.Victims)...)
	deadlocked := policy.Deadlocked(policy.Ratio(all, p.Waits.Total))
	switch {
	case k.Shape == waits.Unanswered:
		return p.gradeUnanswered(k, all)
	case k.Shape == waits.Cycle && (k.Stuck || !k.Doubtful), k.Leak != nil && (k.Stuck || k.Leak.Uneven):
		return deadlocked
	case k.Shape == waits.Abandoned && p.Waits.Partial:
		return policy.Grade{}
	// A holder that computes or sleeps will finish, and is lock-contention's until it has taken minutes.
	case k.Shape == waits.Held && root.Op <= waits.Sleep && longestWait(k) < policy.LongWait:
		return policy.Grade{}
	case k.Stuck && k.Shape == waits.Held:
		return deadlocked
	case k.Stuck:
		return policy.Stuck(all, p.Waits.Total, true)
	// A trace says whether such waits end, and a profile cannot say who has just been woken.
	case p.Waits.Blurred || p.Trace != nil, k.Shape == waits.Held && root.Op <= waits.Write, k.Shape == waits.Abandoned && p.Waits.Busy:
		return policy.Grade{}
	}
	return policy.Stuck(all, p.Waits.Total, false)
}

func (p *Pass) gradeUnanswered(k *waits.Knot, all int) policy.Grade {
	root := k.Root
	idle := root.Op != waits.Send && root.Op != waits.Write && root.Op != waits.WaitGroup && !p.Waits.Asleep
	piledUp := slices.ContainsFunc(p.Ledger.Pileups, func(pile blame.Pileup) bool { return !pile.Requests && pile.Stack.Culprit() == root.Frame() })
	switch {
	case p.Waits.Deliberate(root) && !p.Waits.Asleep:
		return policy.Grade{}
	// Those that pile up, or that a library left behind, hold nothing else up: they are goroutine-leak's.
	case piledUp, idle && len(k.Victims) == 0 && (!root.Foreign() || waits.Count(k.Members()...) >= policy.SmallestPileup && root.Endless):
		return policy.Grade{}
	// A main that waits for ever while others work, and a receive from a context that cannot be cancelled, are often meant.
	case idle && len(k.Victims) == 0 && (root.NilChannel || root.Main && p.othersLive(root) && p.Line(root.Frame()) == ""):
		return policy.Stuck(all, p.Waits.Total, false).AtMost(policy.Note)
	}
	return policy.Stuck(all, p.Waits.Total, true)
}

func (p *Pass) othersLive(than *waits.Party) bool {
	return slices.ContainsFunc(p.Waits.Parties, func(other *waits.Party) bool { return other != than && !other.Endless })
}

// longestWait is that of those in a knot who want a lock, or of its root if none does.
func longestWait(k *waits.Knot) (longest time.Duration) {
	for _, party := range slices.Concat(k.Members(), k.Victims) {
		if party.Op.IsLock() || k.Shape == waits.Unanswered || k.Shape == waits.Cycle {
			longest = max(longest, party.Waited)
		}
	}
	return longest
}

func waitLength(d time.Duration) string {
	if d >= time.Minute {
		return units.Plural(int(d.Minutes()), "minute")
	}
	return units.Duration(d)
}

// showVictims counts those that wait behind a knot, in one line.
func (p *Pass) showVictims(f *Finding, k *waits.Knot) {
	victims := k.Victims
	if k.Shape == waits.Held {
		victims = append(slices.Clone(victims), k.Path[0].From)
	}
	if len(victims) == 0 {
		return
	}
	var samples stack.Samples
	for _, victim := range victims {
		samples = append(samples, stack.Sample{Stack: victim.Stack[max(victim.Culprit(), 0):], Weight: float64(victim.Count)})
	}
	groups := stack.GroupBy(samples, func(s stack.Stack) (string, bool) { return place(s.Culprit()), true })
	text := fmt.Sprintf("Stuck behind it: %s", units.Plural(waits.Count(victims...), "goroutine"))
	for i, g := range groups[:min(len(groups), policy.MostPlaces)] {
		if len(groups) > 1 {
			text += ", " + count(g.Weight)
		}
		text += " in " + place(g.Samples.Heaviest().Culprit())
		if i == policy.MostPlaces-1 && len(groups) > policy.MostPlaces {
			text += ", and others"
		}
	}
	f.shows(text + ".")
	// Where no source names the holder, the victims' lines are all that there is to go by.
	if k.Shape == waits.Abandoned && k.Leak == nil || k.Shape == waits.Unanswered {
		for _, victim := range k.Victims[:min(len(k.Victims), policy.MostPlaces)] {
			f.relatesParty("waits for it", victim)
		}
	}
}

// certainty says what is proved, and what is only likely.
func (p *Pass) certainty(k *waits.Knot, problem bool) string {
	members := k.Members()
	var text string
	switch longest := longestWait(k); {
	case p.Waits.Asleep:
		text = "Proved: the runtime found every goroutine asleep, and ended the process."
	case k.Root.NilChannel:
		text = "Proved: a nil channel is never ready."
	case k.Root.Endless && !slices.ContainsFunc(members, func(party *waits.Party) bool { return !party.Endless }):
		text = "Proved: nothing that can still run can reach what they wait for."
	case k.Shape == waits.Cycle && !slices.ContainsFunc(k.Path, func(l waits.Link) bool { return !l.Sure }):
		text = "Proved: source shows who took each lock, and they are the very locks that are waited for."
	case k.Stuck:
		text = "Likely for good: the longest wait so far is " + waitLength(longest) + "."
	case k.Shape == waits.Cycle && !k.Doubtful:
		text = "Likely: no goroutine that can go on is seen to hold what they wait for."
	case k.Leak != nil && problem:
		text = "Likely: nothing is running that could unlock it."
	default:
		text = "This may be passing: one dump cannot tell. Take another in a few minutes, or use lagwhy inspect."
	}
	if i := slices.IndexFunc(k.Path, waits.Link.Guessed); i >= 0 {
		if text += " Who holds the lock is a guess from the stacks"; !k.Path[i].Hold.At.Standard() {
			text += ": run lagwhy in the checkout, or add --source"
		}
		text += "."
	}
	return text
}

func (f *Finding) blamesParty(role string, party *waits.Party) {
	if !party.Foreign() {
		f.blamesGoroutines(role, party.Stack, party.Creator)
		return
	}
	f.Role, f.Stack, f.Culprit, f.Reached = role, party.Stack, party.Frame(), party.Creator
}

func (f *Finding) relatesParty(role string, party *waits.Party) {
	f.relatesFrame(role, party.Stack, party.Culprit())
}

// oneForEachFunction keeps every stuck line of a function in its first finding, since a report has only one.
func oneForEachFunction(all []Finding) (findings []Finding) {
	slices.SortStableFunc(all, func(a, b Finding) int { return policy.Compare(a.Grade, b.Grade) })
	for _, f := range all {
		i := slices.IndexFunc(findings, func(first Finding) bool { return first.Culprit.Function == f.Culprit.Function })
		if i < 0 {
			findings = append(findings, f)
			continue
		}
		findings[i].relatesFrame("also stuck", f.Stack, slices.Index(f.Stack, f.Culprit))
		findings[i].explains = append(findings[i].explains, f.explains...)
	}
	return findings
}

// withoutVictims leaves out what other checks say of goroutines that a hang or a crash explains.
func withoutVictims(findings []Finding) []Finding {
	all := slices.Clone(findings)
	return slices.DeleteFunc(findings, func(f Finding) bool {
		return slices.ContainsFunc(all, func(cause Finding) bool {
			explained := slices.Contains(cause.explains, f.Culprit) ||
				f.Knot == nil && slices.ContainsFunc(f.Related, func(r Related) bool { return slices.Contains(cause.explains, r.Stack[0]) })
			// A knot of locks says more than a crash that it caused.
			more := f.Knot != nil && f.Knot.Shape != waits.Unanswered
			return explained && !more && f.Check != cause.Check && f.Check != crash.Name && (cause.IsProblem() || !f.IsProblem())
		})
	})
}
