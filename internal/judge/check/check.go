// Package check turns evidence into ranked findings. A check is a value: it
// has a name, its documentation, the evidence that it needs, and a function
// that does no I/O. A new check is one file, and one line in All.
package check

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// All lists the checks, in the order of their documentation.
var All = []*Check{
	allocation,
	repeatedSetup,
	gcAssist,
	gcMarking,
	gcTuning,
	stopTheWorld,
	lockContention,
	channelContention,
	socketContention,
	poolStarvation,
	connectionChurn,
	slowWait,
	blockingIO,
	schedulerDelay,
	cpuHotspot,
	cpuThrottling,
	stackGrowth,
	goroutineLeak,
	overload,
	heapLeak,
	descriptorLimit,
}

// A Check looks for one kind of cause.
type Check struct {
	Name string
	Doc  Doc
	// Needs lists the evidence that the check can work from: any one will do.
	// The first is what a report asks for when there is none.
	Needs []*Need
	// Run returns what it found. Without a problem, it may say why the cause is ruled out.
	Run func(*evidence.Evidence) (findings []Finding, ruledOut string)
}

// Doc is a check's page in the manual.
type Doc struct {
	Title    string // one line
	LooksFor string
	Measures string
	Fixes    []string
}

// A Finding is one cause, as a check sees it.
type Finding struct {
	Check   string
	Problem bool
	Summary string
	Cost    Cost
	Role    string // what the culprit does
	Culprit stack.Frame
	Stack   stack.Stack // the responsible one
	// Reached is a stack that leads to the culprit from the user's code, where Stack does not.
	Reached  stack.Stack
	Related  []Related
	Evidence []string
	Estimate *Estimate
	Fix      string
	// Allocates says that the culprit's line allocates, so that the compiler could say why.
	Allocates bool

	marks marks
	cpu   float64 // its share of the CPU time, where that was measured
}

// Related is another place that takes part in a finding.
type Related struct {
	Role  string
	Stack stack.Stack
}

// A Cost is a finding's share of something that users pay.
type Cost struct {
	Of    Measure
	Share float64
}

// A Measure is something that users pay.
type Measure string

// The measures.
const (
	Latency Measure = "latency" // of the typical request
	Tail    Measure = "tail"    // the latency of the slowest requests
	CPU     Measure = "cpu"
	Time    Measure = "time" // of goroutines that serve no request, or of the whole process
	Growth  Measure = "growth"
	Memory  Measure = "memory" // the bytes or objects allocated
	Limit   Measure = "limit"  // of a quota
)

// blames sets the finding's culprit from its responsible stack.
func (f *Finding) blames(role string, s stack.Stack, creators ...stack.Stack) {
	f.Role, f.Stack, f.Culprit = role, s, s.Culprit(creators...)
	if _, own := s.Caller(); !own && len(creators) > 0 {
		f.Reached = creators[0]
	}
}

func (f *Finding) blamesSpot(role string, spot stack.Spot) {
	f.Role, f.Stack, f.Culprit = role, spot.Stack, spot.Frame
}

// relates adds a related place, unless it is unknown or is the culprit's own line.
func (f *Finding) relates(role string, s stack.Stack) {
	if len(s) > 0 && s.Culprit() != f.Culprit {
		f.Related = append(f.Related, Related{role, s})
	}
}

// relatesCallers adds the user's code that calls the culprit, where the culprit is
// the user's too. It is often a helper that every call goes through.
func (f *Finding) relatesCallers() {
	own := ownFrames(f.Stack)
	if len(own) == 0 {
		own = ownFrames(f.Reached)
	}
	if len(own) < 2 || own[0] != f.Culprit {
		return
	}
	// The first that is in another file is past the helper's own layers.
	i := max(slices.IndexFunc(own, func(caller stack.Frame) bool { return caller.File != f.Culprit.File }), 1)
	f.relates("called by", own[i:])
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
func (f *Finding) Caller() (stack.Frame, bool) {
	if caller, ok := f.Stack[max(f.Stack.Index(f.Culprit.Function), 0):].Caller(); ok {
		return caller, true
	}
	if caller, ok := f.Reached.Caller(); ok {
		return caller, true
	}
	for _, r := range f.Related {
		if caller, ok := r.Stack.Caller(); ok {
			return caller, true
		}
	}
	return stack.Frame{}, false
}
