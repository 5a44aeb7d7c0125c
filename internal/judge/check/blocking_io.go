package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var blockingIO = &Check{
	Name: "blocking-io",
	Doc: Doc{
		Title: "Time in system calls, on disk and in child processes; many small reads or writes",
		LooksFor: `Requests that wait for a disk or a child process, or that make many system calls where a buffer would make one. A wait through
			a pipeline of goroutines is followed to the disk at its end.`,
		Measures: `The system calls on each request's critical path, counted and timed by the function that makes them. From 20 calls or
			3 syncs a request they are judged as waste, and so is a child process. Fewer are judged as needed work.`,
		Fixes: []string{
			"Wrap the file or connection in a bufio.Reader or bufio.Writer.",
			"Sync once for a batch of writes, not once for each.",
			"Use a library in place of a child process, or keep one running.",
			"Read a file that seldom changes once, and keep it in memory.",
		},
	},
	Needs: []*Need{needTrace},
	Run:   findBlockingIO,
}

func findBlockingIO(p *Pass) (findings []Finding, ruledOut string) {
	accounts := p.Ledger.Of(blame.Disk, blame.Process)
	for _, a := range accounts {
		if a.Step != nil && a.Step.Site >= 0 {
			findings = append(findings, p.systemCalls(a))
		}
	}
	if !p.Serves() {
		return findings, "goroutines spent little of their time in system calls"
	}
	return findings, ruleOut(accounts, "system calls")
}

func (p *Pass) systemCalls(a *blame.Account) Finding {
	syncs := a.Mostly(func(c *critpath.Cause) bool { return c.Traits.Any(known.Sync) })
	many := a.Count >= policy.ManySyscalls
	shape, what := policy.Needed, "waiting for a system call"
	switch {
	case a.Root == blame.Process:
		shape, what = policy.Repeated, "waiting for a child process"
	case syncs && a.Syncs >= policy.ManySyncs:
		shape, what = policy.Repeated, "waiting for the disk"
	case syncs:
		what = "waiting for the disk"
	case many:
		shape, what = policy.Queue, "many small system calls"
	}
	f, c := p.weigh(a, shape, what)
	f.blamesStep("in", a.Step)
	f.relatesCaller()
	f.shows(p.took(c, "It takes"))
	// One long call in a program without requests may be its way of waiting for work.
	if small := policy.SmallCalls(a.OutsideCount, a.Outside); !f.IsProblem() && !p.Serves() && (small || syncs) {
		f.Grade, many = policy.Outside(a.Outside, p.workingTime(), p.Window/2), small
		f.shows(fmt.Sprintf("%s calls took %s in %s: %s of the goroutines' working time.",
			units.Count(a.OutsideCount), units.Duration(a.Outside), units.Duration(p.Window), units.Percent(f.Cost.Share)))
	}
	f.relates("waiting", a.Waiter)
	if many && !syncs && c.Cohort != nil {
		f.shows(fmt.Sprintf("Such a request makes %s system calls there.", count(a.Count)))
	}
	if f.Summary = f.answer; f.IsProblem() {
		f.Summary, f.Fix = describeSyscalls(f.Culprit.Short(), a, syncs, many)
	}
	if c.harm != policy.Harmless {
		f.estimates("Without this wait", p.Ledger.Without(a))
	}
	return f
}

func describeSyscalls(name string, a *blame.Account, syncs, many bool) (summary, fix string) {
	switch traits := a.Causes[0].Traits; {
	case a.Root == blame.Process:
		return name + " runs a child process and waits for it", "Do the work in this process with a library, or keep one child running and talk to it."
	case syncs && a.Waiter != nil && a.Syncs < policy.ManySyncs:
		return "Requests wait, through other goroutines, for the disk to sync in " + name, "Give this data a faster disk or one of its own, or sync once for a batch of writes."
	case syncs && a.Syncs >= policy.ManySyncs:
		return fmt.Sprintf("%s syncs the disk %s times a request", name, count(a.Syncs)), "Sync once for the request's writes: use one transaction, or one batch."
	case syncs:
		return name + " waits for the disk to sync", "Sync once for a batch of writes, from one goroutine, or only as often as the data needs."
	case many && known.Of(a.Step.Stack).Any(known.Socket) && known.Of(a.Step.Stack).Any(known.Write):
		return name + " makes many small writes to a socket", "Send larger pieces: put a bufio.Writer before the socket, or a bufio.Reader on what is copied to it."
	case many && traits.Any(known.Write):
		return name + " makes many small writes", "Write through a bufio.Writer, and flush once at the end."
	case many && traits.Any(known.Read):
		return name + " makes many small reads", "Read through a bufio.Reader, or read the whole of it at once."
	case many:
		return name + " makes many system calls", "Make fewer: keep files open, and keep in memory what does not change."
	}
	return name + " blocks in a system call", "Take the call off the request's path, or keep its result in memory. Each call in progress holds a thread."
}
