// Package blame gives every cost one root cause. Each segment of a critical path,
// each CPU sample and each byte of garbage goes to exactly one account, so no
// time is blamed twice, and one cause is one finding.
package blame

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A Root is a kind of root cause.
type Root uint8

// The roots. Nothing is reported of the first three.
const (
	Host     Root = iota // the machine, the server's own plumbing, or lagwhy's recording
	Awaited              // an event that a long poll waits for
	PiledUp              // collection that goroutines without number cause
	Quota                // a cgroup's stalls
	Freeze               // of the whole process
	Pause                // a stop of the world that the program asked for
	Forced               // collections that it asked for
	Starved              // collection that a limit causes
	Marking              // collection that the live heap makes long
	Assisted             // garbage whose collection hurts the slowest requests
	Garbage              // any other function's garbage, and its share of the collector
	Setup
	StackGrowth
	Compute
	Rival // work outside requests that takes their processors
	Lock
	Descriptor
	Consumer
	Pool
	Dial
	Loop   // a call that a request makes again and again
	Serial // calls that do not need each other's answers
	Call
	Timer
	Stuck // a wait that the trace does not explain
	Disk
	Process
)

// An Account is one root cause, and all that it costs.
type Account struct {
	Root Root

	// Causes are those of its segments, the dearest first, and Times their nanoseconds in
	// all requests together. In a program without requests, they are its goroutines'.
	Causes   []*critpath.Cause
	Times    map[*critpath.Cause]float64
	Step     *route.Step // of the dearest cause; nil without one
	Waiter   stack.Stack // where requests wait, if the step is another goroutine's
	Branches []Branch    // that a Serial account joins
	// Count is how often a request that makes the step makes it, as a median.
	Count float64
	// Syncs is how many times such a request syncs the disk there, as a mean.
	Syncs float64

	// Impacts are on the cohorts of which it takes a measurable share, the worst hit first.
	Impacts []Impact
	Shares  policy.Shares
	// Outside is what it costs goroutines that serve no request, in OutsideCount segments.
	Outside      time.Duration
	OutsideCount int64

	// Spot is its code, where CPU samples or garbage name it. Its weight and samples are CPU time, without the collector's.
	Spot stack.Spot
	// Job is the samples of the slowest requests' own work, where that was gathered from several accounts.
	Job     stack.Spot
	Garbage *Allocator // nil unless it allocates
	// Collecting is its share of the collector's CPU time, in nanoseconds.
	Collecting float64

	// InEngine says that its CPU time is that of queries, in a database that runs in the process.
	InEngine bool

	// Within is the queue whose holder pays this cost while others wait, if there is one.
	Within *Account
	// Answers says that it is the largest part of the slowest route.
	Answers bool
}

// An Impact is what an account costs one cohort.
type Impact struct {
	policy.Impact
	Cohort *route.Cohort
	Route  *route.Route // nil for all requests together
}

// CPUTime returns the nanoseconds of CPU time that the account is charged.
func (a *Account) CPUTime() float64 { return a.Spot.Weight + a.Collecting }

// Total returns the nanoseconds of its causes.
func (a *Account) Total() (total float64) {
	for _, c := range a.Causes {
		total += a.Times[c]
	}
	return total
}

// Heaviest returns the stack, of those that pick gives, on which most of the account's time lies.
func (a *Account) Heaviest(pick func(*critpath.Cause) stack.Stack) stack.Stack {
	var samples stack.Samples
	for _, c := range a.Causes {
		if s := pick(c); len(s) > 0 {
			samples = append(samples, stack.Sample{Stack: s, Weight: a.Times[c]})
		}
	}
	return samples.Heaviest()
}

// Mostly reports whether the given causes have most of the account's time.
func (a *Account) Mostly(is func(*critpath.Cause) bool) bool {
	part := 0.0
	for _, c := range a.Causes {
		if is(c) {
			part += a.Times[c]
		}
	}
	return policy.Most(part, a.Total())
}

// Doing returns what the blocker mostly did while others waited, or nil if that is unknown.
func (a *Account) Doing() *critpath.Cause {
	if a.Root == Pool && len(a.Causes) > 0 {
		return slices.MaxFunc(a.Causes, func(x, y *critpath.Cause) int { return cmp.Compare(x.Held, y.Held) }).Doing
	}
	var byActivity [critpath.Activities]float64
	for _, c := range a.Causes {
		if c.Doing != nil {
			byActivity[c.Doing.Activity] += a.Times[c]
		}
	}
	most := critpath.Activity(slices.Index(byActivity[:], slices.Max(byActivity[:])))
	var found *critpath.Cause
	for _, c := range a.Causes {
		if c.Doing != nil && c.Doing.Activity == most && (found == nil || len(found.Site) == 0) {
			found = c.Doing
		}
	}
	return found
}

// A Ledger is all the accounts of one window.
type Ledger struct {
	Pileups []Pileup
	// Collector is the account that collection is charged to.
	Collector *Account
	Steps     *route.Steps // of the trace's causes; nil without a trace

	ev       *evidence.Evidence
	policy   policy.Policy
	accounts []*Account // in the order in which they were opened
	byKey    map[accountKey]*Account
	byCause  []*Account // by ID; nil for a cause whose time goes by CPU samples
	charges  map[*critpath.Request][]charge
	cpu      cpuLedger
}

type accountKey struct {
	root Root
	name string
	step *route.Step
}

// A charge is one account's part of one request.
type charge struct {
	account *Account
	time    time.Duration
}

// New draws up the ledger of the evidence.
func New(ev *evidence.Evidence, p policy.Policy) *Ledger {
	l := &Ledger{ev: ev, policy: p, byKey: map[accountKey]*Account{}, charges: map[*critpath.Request][]charge{}}
	l.Pileups = findPileups(ev)
	l.chargeCPU()
	if ev.Trace != nil {
		l.chargeTime()
	}
	return l
}

// Of returns the accounts of some roots, in the order of their share of the requests' time, or else of the CPU.
func (l *Ledger) Of(roots ...Root) []*Account {
	accounts := slices.DeleteFunc(slices.Clone(l.accounts), func(a *Account) bool { return !slices.Contains(roots, a.Root) })
	slices.SortStableFunc(accounts, func(a, b *Account) int {
		return cmp.Or(cmp.Compare(max(b.Shares.Mean, b.Shares.Tail), max(a.Shares.Mean, a.Shares.Tail)), cmp.Compare(b.CPUTime(), a.CPUTime()), cmp.Compare(b.Outside, a.Outside))
	})
	return accounts
}

// Lost returns an account's part of a request.
func (l *Ledger) Lost(r *critpath.Request, a *Account) time.Duration {
	for _, c := range l.charges[r] {
		if c.account == a {
			return c.time
		}
	}
	return 0
}

func (l *Ledger) open(key accountKey) *Account {
	if l.byKey[key] == nil {
		l.byKey[key] = &Account{Root: key.root, Times: map[*critpath.Cause]float64{}}
		l.accounts = append(l.accounts, l.byKey[key])
	}
	return l.byKey[key]
}
