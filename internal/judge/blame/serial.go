package blame

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/code/syntax"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A branch is a line of a function, and the calls that the typical request makes under it.
type branch struct {
	line  stack.Frame
	steps []*route.Step
	time  time.Duration
}

// joinSerialCalls gives one account to calls that one function makes in turn, if
// its source shows that none needs another's answer and overlapping them would pay.
func (l *Ledger) joinSerialCalls() {
	for _, r := range l.routes() {
		l.findSerial(r.Tree, r.Typical.MeanLatency())
	}
}

func (l *Ledger) findSerial(n *route.Node, latency time.Duration) {
	byFunction := map[string][]branch{}
	var functions []string
	for _, child := range n.Children {
		if b := l.branchOf(child); b.time >= policy.Noticeable(latency) {
			if byFunction[b.line.Function] == nil {
				functions = append(functions, b.line.Function)
			}
			byFunction[b.line.Function] = append(byFunction[b.line.Function], b)
		}
	}
	for _, function := range functions {
		if branches := byFunction[function]; policy.Overlapping(saving(branches), latency) {
			if apart := independent(syntax.At(l.ev.Source, branches[0].line), branches); policy.Overlapping(saving(apart), latency) {
				l.join(apart)
			}
		}
	}
	for _, child := range n.Children {
		l.findSerial(child, latency)
	}
}

func (l *Ledger) branchOf(n *route.Node) branch {
	b := branch{line: n.Frame}
	for _, leaf := range n.Leaves() {
		a := l.byKey[accountKey{root: Call, step: leaf.Step}]
		if a != nil && len(a.Causes) > 0 && a.Count < policy.ManyCalls && policy.Most(leaf.Typical.Count, 1) {
			b.steps, b.time = append(b.steps, leaf.Step), b.time+leaf.Typical.Time
		}
	}
	return b
}

// saving returns what making the branches at once would save: all but the longest.
func saving(branches []branch) (saved time.Duration) {
	var longest time.Duration
	for _, b := range branches {
		saved, longest = saved+b.time, max(longest, b.time)
	}
	return saved - longest
}

// independent returns the branches, of which none needs another, that would save most. They are in the order of their lines.
func independent(source *syntax.Function, branches []branch) (best []branch) {
	branches = slices.SortedFunc(slices.Values(branches), func(a, b branch) int { return cmp.Compare(a.line.Line, b.line.Line) })
	for first := range branches {
		var apart []branch
		for _, b := range branches[first:] {
			if !slices.ContainsFunc(apart, func(earlier branch) bool { return !source.Independent(earlier.line.Line, b.line.Line) }) {
				apart = append(apart, b)
			}
		}
		if saving(apart) > saving(best) {
			best = apart
		}
	}
	return best
}

// join moves the causes of the branches' calls to one account.
func (l *Ledger) join(branches []branch) {
	joined := l.open(accountKey{root: Serial, step: branches[0].steps[0]})
	joined.Step, joined.Count = branches[0].steps[0], 1
	for _, b := range branches {
		joined.Branches = append(joined.Branches, Branch{b.line, b.steps})
		for _, step := range b.steps {
			from := l.byKey[accountKey{root: Call, step: step}]
			for _, c := range from.Causes {
				l.byCause[c.ID], joined.Causes, joined.Times[c] = joined, append(joined.Causes, c), from.Times[c]
			}
			from.Causes = nil
		}
	}
}

// A Branch is one of the lines that a function could run at once, and the calls under it.
type Branch struct {
	Line  stack.Frame
	Steps []*route.Step
}
