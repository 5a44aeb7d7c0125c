package timeline

import (
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A GroupID stands for the goroutines that start in one function.
type GroupID int32

// unknownGroup has the goroutines from before the trace that never show a stack.
const unknownGroup GroupID = 0

// names is what the first pass learns, and every later one shares.
type names struct {
	reader    *exectrace.Reader
	functions []string // by group
	groups    map[string]GroupID
	byStack   []GroupID
	learned   map[uint64]GroupID // of goroutines that came without a stack
	inherited []goroutine        // from before the trace, as they were reported
}

func newNames(r *exectrace.Reader) *names {
	return &names{reader: r, functions: []string{"(unknown)"}, groups: map[string]GroupID{}, learned: map[uint64]GroupID{}}
}

// groupOf returns the group of a goroutine that has this stack.
func (n *names) groupOf(id exectrace.StackID) GroupID {
	if int(id) < len(n.byStack) && n.byStack[id] != unknownGroup {
		return n.byStack[id]
	}
	if id == 0 {
		return unknownGroup
	}
	var outermost exectrace.FrameID
	for outermost = range n.reader.FrameIDs(id) {
	}
	function := n.reader.Frame(outermost).Function
	group, ok := n.groups[function]
	if !ok {
		group = GroupID(len(n.functions))
		n.functions, n.groups[function] = append(n.functions, function), group
	}
	n.byStack = sched.Grown(n.byStack, int(id))
	n.byStack[id] = group
	return group
}
