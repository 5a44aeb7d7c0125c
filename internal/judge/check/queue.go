package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A queue describes one kind of thing that goroutines take turns at. The
// checks for locks, descriptors, pools and channels are each one of these.
type queue struct {
	root blame.Root
	what string // "a lock"
	// waits reports whether a goroutine with such a stack, in a snapshot or a profile, waits for one.
	waits func(stack.Stack, known.Traits) bool
	// describe fills in a finding's culprit, summary and fix.
	describe func(*Pass, *Finding, parties)
}

// The parties are what is known of who is in one queue. Any may be empty.
type parties struct {
	waiter, blocker stack.Stack
	doing           *critpath.Cause // what the blocker does meanwhile
	account         *blame.Account
}

func (q queue) run(p *Pass) (findings []Finding, ruledOut string) {
	if p.Trace == nil {
		return append(q.inProfiles(p), q.inSnapshot(p)...), ""
	}
	accounts := p.Ledger.Of(q.root)
	for _, a := range accounts {
		f, c := p.weigh(a, policy.Queue, "waiting for "+q.what)
		switch outside := q.outside(p, a); {
		case len(a.Causes) == 0:
			continue
		case !f.IsProblem() && outside.IsProblem():
			f.Grade = outside
			f.shows(fmt.Sprintf("Goroutines waited %s for it in %s: %s of them at a time, and %s of their working time.", units.Duration(a.Outside),
				units.Duration(p.Window), units.Number(policy.Ratio(a.Outside, p.Window)), units.Percent(outside.Cost.Share)))
		case c.Cohort == nil:
			continue
		default:
			f.Grade = policy.Worst(f.Grade, policy.OftenMet(c.Impact.Impact, a.Shares))
			f.shows(p.met(c, "waited for it"))
			f.estimates("Without this wait", p.Ledger.Without(a))
		}
		q.describe(p, &f, parties{
			waiter: a.Heaviest(func(c *critpath.Cause) stack.Stack { return c.Site }), blocker: a.Heaviest(func(c *critpath.Cause) stack.Stack { return c.By }),
			doing: a.Doing(), account: a,
		})
		findings = append(findings, f)
	}
	if !p.Serves() {
		return findings, "goroutines hardly waited for " + q.what
	}
	return findings, ruleOut(accounts, q.what)
}

// outside grades a queue by the time of all goroutines, in a program that is judged so.
func (q queue) outside(p *Pass, a *blame.Account) policy.Grade {
	if !p.Ledger.JudgesGoroutines() || q.root == blame.Pool {
		return policy.Grade{} // a batch job's pool is there to make its workers wait
	}
	if q.root == blame.Consumer {
		return policy.BackPressure(a.Outside, p.workingTime(), p.Window, p.Trace.Scheduler.Busy)
	}
	return policy.Outside(a.Outside, p.workingTime(), p.Window)
}

// inSnapshot finds a crowd in the queue in the last goroutine profile or dump.
func (q queue) inSnapshot(p *Pass) []Finding {
	if p.Goroutines == nil {
		return nil
	}
	var samples stack.Samples
	var longest time.Duration
	for _, place := range p.Goroutines.Places {
		if place.Count() > 0 && q.waits(place.Stack, place.Traits) && !place.Traits.Any(known.Footprint) {
			samples, longest = append(samples, stack.Sample{Stack: place.Stack, Weight: float64(place.Count())}), max(longest, place.Longest)
		}
	}
	groups := samples.ByCulprit()
	if len(groups) == 0 {
		return nil
	}
	total := p.Goroutines.Totals[len(p.Goroutines.Totals)-1]
	f := Finding{Grade: policy.Waiters(groups[0].Weight, total, longest)}
	f.shows(fmt.Sprintf("%s of %s were waiting for it.", count(groups[0].Weight), units.Plural(total, "goroutine")))
	if longest > 0 {
		f.shows("One had waited " + units.Plural(int(longest.Minutes()), "minute") + ": it may never be let go.")
	}
	q.describe(p, &f, parties{waiter: groups[0].Samples.Heaviest()})
	return []Finding{f}
}

// inProfiles finds the queue in block and mutex profiles.
func (q queue) inProfiles(p *Pass) []Finding {
	top := func(c *evidence.Contention) (stack.Stack, time.Duration, time.Duration) {
		if c == nil {
			return nil, 0, 0
		}
		groups := c.Samples.Where(func(s stack.Stack) bool { return q.waits(s, known.Of(s)) }).ByCulprit()
		if len(groups) == 0 {
			return nil, 0, 0
		}
		return groups[0].Samples.Heaviest(), time.Duration(groups[0].Weight), c.Span
	}
	waiter, waited, span := top(p.Block)
	holder, held, heldSpan := top(p.Mutex)
	if waiter == nil {
		waited, span = held, heldSpan
	}
	f := Finding{Grade: policy.Contention(waited, span)}
	if span > 0 {
		f.shows(fmt.Sprintf("Goroutines waited %s for it in %s.", units.Duration(waited), units.Duration(span)))
	} else {
		f.shows(fmt.Sprintf("Goroutines have waited %s for it since the process started. A trace would show whether requests suffer.", units.Duration(waited)))
	}
	q.describe(p, &f, parties{waiter: waiter, blocker: holder})
	return []Finding{f}
}

// blame names the blocker, or the waiters where the blocker is unknown.
func (q parties) blame(p *Pass, f *Finding, role, subject string) {
	if len(q.blocker) == 0 {
		f.blames("waiting", q.waiter)
		return
	}
	f.blames(role, q.blocker)
	f.relates("waiting", q.waiter)
	q.showDoing(p, f, subject)
}

func (q parties) showDoing(p *Pass, f *Finding, subject string) {
	if q.doing == nil {
		return
	}
	f.shows(fmt.Sprintf("Meanwhile %s %s.", subject, describeActivity(q.doing)))
	if step := p.Ledger.Steps.Of(q.doing); step.Site >= 0 {
		f.relatesFrame("meanwhile", step.Stack, step.Site)
	} else if q.doing.Activity == critpath.Running && !q.doing.At.Culprit().Wrapper() {
		f.relates("meanwhile", q.doing.At)
	}
}

// does reports whether the blocker mostly does one of the given things.
func (q parties) does(activities ...critpath.Activity) bool {
	return q.doing != nil && slices.Contains(activities, activityOf(q.doing))
}

// activityOf counts a wait for a pipe as a system call, though the network poller ends it.
func activityOf(c *critpath.Cause) critpath.Activity {
	if c.Activity == critpath.Network && c.Traits.Any(known.File) {
		return critpath.Syscall
	}
	return c.Activity
}

// describeActivity says what a blocker was doing, to follow "it".
func describeActivity(doing *critpath.Cause) string {
	var does string
	switch activityOf(doing) {
	case critpath.Running:
		does = "computes"
	case critpath.Processor:
		return "waits for a processor"
	case critpath.Network:
		return "waits for a reply over the network"
	case critpath.Timer:
		return "sleeps"
	case critpath.Syscall:
		does = "is in a system call"
		if doing.Traits.Any(known.Sync) {
			return "waits for the disk to sync"
		} else if doing.Traits.Any(known.File) {
			does = "reads or writes a file or a pipe"
		}
	default:
		does = "waits for another goroutine"
	}
	if call := doing.Site.LibraryCall(); call.Function != "" {
		return does + ", in " + call.Short()
	}
	return does
}
