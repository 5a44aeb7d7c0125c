package timeline

import (
	"github.com/lagwhy/lagwhy/internal/code/known"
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
	byReason  []Activity
	syncAt    []Activity         // by stack
	learned   map[uint64]GroupID // of goroutines that came without a stack
	elders    []goroutine        // from before the trace, as they were reported
}

func newNames(r *exectrace.Reader) *names {
	return &names{reader: r, functions: []string{"(unknown)"}, groups: map[string]GroupID{}, learned: map[uint64]GroupID{}}
}

// groupOf returns the group of a goroutine that has this stack.
func (n *names) groupOf(id exectrace.StackID) GroupID {
	if int(id) < len(n.byStack) && n.byStack[id] != unknownGroup {
		return n.byStack[id]
	}
	frames := n.reader.Stack(id)
	if len(frames) == 0 {
		return unknownGroup
	}
	function := frames[len(frames)-1].Function
	group, ok := n.groups[function]
	if !ok {
		group = GroupID(len(n.functions))
		n.functions, n.groups[function] = append(n.functions, function), group
	}
	n.byStack = grown(n.byStack, int(id))
	n.byStack[id] = group
	return group
}

func (n *names) waitFor(reason exectrace.StringID, at exectrace.StackID) Activity {
	if int(reason) >= len(n.byReason) || n.byReason[reason] == Running {
		n.byReason = grown(n.byReason, int(reason))
		n.byReason[reason] = waitFor(n.reader.String(reason))
	}
	if n.byReason[reason] != Sync {
		return n.byReason[reason]
	}
	// The collector's own semaphores give the same reason as a program's locks.
	if n.syncAt = grown(n.syncAt, int(at)); n.syncAt[at] == Running {
		if n.syncAt[at] = Sync; known.Of(n.reader.Stack(at)).Any(known.GCPhase | known.GCForced) {
			n.syncAt[at] = GCWait
		}
	}
	return n.syncAt[at]
}
