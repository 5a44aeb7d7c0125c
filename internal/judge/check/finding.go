package check

import (
	"cmp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/analysis/waits"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A Finding is one cause, as a check sees it.
type Finding struct {
	Check string
	policy.Grade
	Summary string
	Route   *route.Route // that it hurts most, if it is one route's
	Role    string       // what the culprit does
	Culprit stack.Frame
	Stack   stack.Stack // the responsible one
	// Reached is a stack that leads to the culprit from the user's code, where Stack does not.
	Reached  stack.Stack
	Related  []Related
	Evidence []string
	Call     Call
	// CallsPerRequest is set for a loop of calls.
	CallsPerRequest float64
	Estimate        *Estimate
	Fix             string // empty where nothing fits the evidence
	// Allocates says that the culprit's line allocates, so that the compiler could say why.
	Allocates bool
	Knot      *waits.Knot // of a deadlock

	account *blame.Account // nil for a finding that is of no account's time
	// answer says where a route's time goes. It is the summary if nothing is wrong.
	answer string
	// explains are the lines at which goroutines are stuck because of it.
	explains []stack.Frame
}

// Related is another place that takes part in a finding.
type Related struct {
	Role  string
	Stack stack.Stack // from that place outwards
}

// An Estimate is the latency that a fix would leave.
type Estimate struct {
	blame.Estimate
	With string // the fix, to start a sentence: "Without this wait"
}

func (f *Finding) estimates(with string, e *blame.Estimate) {
	if e != nil && f.IsProblem() {
		f.Estimate = &Estimate{*e, with}
	}
}

// blames sets the finding's culprit from its responsible stack.
func (f *Finding) blames(role string, s stack.Stack, creators ...stack.Stack) {
	f.Role, f.Stack, f.Culprit = role, s, s.Culprit(creators...)
	if len(creators) > 0 {
		f.Reached = creators[0]
	}
}

func (f *Finding) blamesSpot(role string, spot stack.Spot) {
	f.Role, f.Stack, f.Culprit = role, spot.Stack, spot.Frame
}

// blamesFrame makes frame i of s the culprit, or s's own culprit if i is negative.
func (f *Finding) blamesFrame(role string, s stack.Stack, i int) {
	if f.blames(role, s); i >= 0 {
		f.Culprit = s[i]
	}
	// The helper that makes the call may be where to mend it.
	if helper := slices.IndexFunc(s, known.Application); helper >= 0 && helper < i && known.IsCallHelper(s[helper]) && f.IsProblem() {
		f.relatesFrame("through", s, helper)
	}
}

// relates adds the culprit of a stack as a related place.
func (f *Finding) relates(role string, s stack.Stack) {
	f.relatesFrame(role, s, slices.Index(s, s.Culprit()))
}

// relatesFrame adds frame i of s, unless it is unknown or is shown already.
func (f *Finding) relatesFrame(role string, s stack.Stack, i int) {
	if i >= 0 && s[i] != f.Culprit && !slices.ContainsFunc(f.Related, func(r Related) bool { return r.Stack[0] == s[i] }) {
		f.Related = append(f.Related, Related{role, s[i:]})
	}
}

// relatesCaller adds the application's code that calls the culprit, which is often a helper that many calls go through.
func (f *Finding) relatesCaller() {
	for _, s := range []stack.Stack{f.Stack, f.Reached} {
		if at := slices.Index(s, f.Culprit); at >= 0 {
			i := slices.IndexFunc(s[at:], func(caller stack.Frame) bool {
				return caller.Function != f.Culprit.Function && known.Application(caller)
			})
			if i >= 0 && !known.Dispatches(s[at+i]) && !slices.ContainsFunc(s[at:at+i], known.Dispatches) {
				f.relatesFrame("called by", s, at+i)
			}
			return
		}
	}
}

// shows adds the sentences of evidence that are not empty.
func (f *Finding) shows(sentences ...string) {
	for _, s := range sentences {
		if s != "" && !slices.Contains(f.Evidence, s) {
			f.Evidence = append(f.Evidence, s)
		}
	}
}

// Caller returns the innermost frame in the user's own code on the way to the culprit.
func (f *Finding) Caller(program stack.Program) (stack.Frame, bool) {
	stacks := []stack.Stack{f.Stack[max(f.Stack.Index(f.Culprit.Function), 0):], f.Reached}
	for _, r := range f.Related {
		stacks = append(stacks, r.Stack)
	}
	return program.Caller(slices.Concat(stacks...))
}

// oneOf makes one finding of several signs of one cause: the first of the highest level, with the others' evidence.
func oneOf(signs []Finding) []Finding {
	signs = slices.DeleteFunc(signs, func(f Finding) bool { return f.Level == policy.Nothing })
	slices.SortStableFunc(signs, func(a, b Finding) int { return cmp.Compare(b.Level, a.Level) })
	for _, other := range signs[min(len(signs), 1):] {
		signs[0].shows(other.Evidence...)
	}
	return signs[:min(len(signs), 1)]
}
