// Package check turns evidence into ranked findings. A check is a value: it
// has a name, its documentation, the evidence that it needs, and a function
// that says what happened and what it cost. Whose a cost is comes from package
// blame, and whether it is a problem from package policy: a check holds no threshold.
//
// A new check is one file, and one line in All.
package check

import (
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// All lists the checks, in the order of their documentation. The order changes no finding.
var All = []*Check{
	repeatedCalls,
	serialCalls,
	slowWait,
	poolStarvation,
	connectionChurn,
	blockingIO,
	lockContention,
	channelContention,
	socketContention,
	cpuHotspot,
	repeatedSetup,
	allocation,
	gcAssist,
	gcMarking,
	gcTuning,
	stopTheWorld,
	stackGrowth,
	schedulerDelay,
	cpuThrottling,
	goroutineLeak,
	overload,
	heapLeak,
	descriptorLimit,
	failingRequests,
	deadlock,
	crash,
}

// A Check looks for one kind of cause.
type Check struct {
	Name string
	Doc  Doc
	// Needs lists the evidence that the check can work from: any one will do.
	// The first is what a report asks for when there is none.
	Needs []*Need
	// Run returns what it found. Without a problem, it may say why the cause is ruled out.
	Run func(*Pass) (findings []Finding, ruledOut string)
}

// Doc is a check's page in the manual.
type Doc struct {
	Title    string // one line
	LooksFor string
	Measures string
	Fixes    []string
}

// A Pass is what every check is given. A check changes none of it.
type Pass struct {
	*evidence.Evidence
	Ledger *blame.Ledger
	Policy policy.Policy
}
