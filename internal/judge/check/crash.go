package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/waits"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var crash = &Check{
	Name: "crash",
	Doc: Doc{
		Title: "Why the process died, and in which line",
		LooksFor: `A panic, a fatal error, a fatal signal or a test's timeout, in a log, a core, or the output of a program under run.
			A panic that net/http recovered from counts too, and so does a service that goes while it is measured. A dump that was asked for with SIGQUIT does not.
			A pod's last exit is a problem for an hour, if it failed or was killed for memory.`,
		Measures: `The culprit is the innermost frame outside the standard library, below the first panic. For a stack overflow it is the
			function that recurses, for too many threads the place where most goroutines hold one, and for a timeout the line at which the test waits.`,
		Fixes: []string{
			"Check a size that comes from input before allocating it.",
			"Guard a map that goroutines share with a mutex, and run the tests with -race.",
			"Bound the goroutines that are in system calls or in C at once.",
		},
	},
	Needs: []*Need{{What: "a crash's output", Met: hasDied}, needLastExit},
	Run:   findCrashes,
}

// A death is one kind of crash.
type death struct {
	words    string // in the runtime's message; | separates alternatives
	fix      string
	describe func(*Pass, *Finding, waits.Crash) // if there is more to say
}

var deaths = []death{
	{words: "test timed out", describe: describeTimeout},
	{words: "out of memory|cannot allocate memory|failed to reserve|errno=1455", describe: describeOutOfMemory},
	{words: "stack overflow", describe: describeOverflow, fix: "End the recursion: look for a cycle in the data or a method that calls itself, or limit the depth."},
	{words: "thread exhaustion|newosproc", describe: describeThreads, fix: "Bound how many goroutines do this at once, with a semaphore: each needs a thread while it does."},
	{words: "concurrent map", describe: describeSharedMap, fix: "Guard the map with a mutex in every place that uses it, or give each goroutine its own. go test -race names both sides."},
	{words: "nil pointer dereference", fix: "Something on this line is nil. Look for an error that was ignored where it was made."},
	{words: "out of range", fix: "Check the length, or the size that is asked for, before this line."},
	{words: "entry in nil map", fix: "Make the map before it is written to."},
	{words: "interface conversion", fix: "Use the form of the assertion that has two results, and handle the other type."},
	{words: "closed channel", fix: "Let only the sender close a channel, and only once. To stop several senders, cancel a context."},
	{words: "close of nil channel", fix: "Make the channel before it is closed."},
	{words: "of unlocked", fix: "Look for a path that unlocks twice, as a deferred unlock does after a plain one, or that pairs RLock with Unlock."},
	{words: "WaitGroup", fix: "Call Add before the goroutine starts and Done exactly once, as WaitGroup.Go does."},
	{words: "divide by zero", fix: "Check the divisor before this line."},
	{words: "unhashable|uncomparable", fix: "A slice, a map or a function is inside an interface that is used as a key or compared. Use a key that is comparable."},
	{words: "go of nil func", fix: "Check the function before the go statement."},
	{
		words: "bad pointer|pointer to free object|invalid pointer|unexpected signal|fatal error: fault|unexpected fault",
		fix:   "Memory was corrupted, perhaps long before this line. Build with -race, which also checks unsafe pointers, and look at any C code.",
	},
}

func findCrashes(p *Pass) (findings []Finding, ruledOut string) {
	// An exit in the window says more than that the process went. An earlier one says less.
	if ago, exited := p.SinceLastExit(); len(p.Crashes) == 0 && exited && (!p.Vanished() || ago <= p.Manifest.End.Sub(p.Manifest.Start)+time.Second) {
		return []Finding{p.lastExit()}, ""
	}
	for _, c := range p.Crashes {
		f := Finding{Grade: policy.Crashed(c.Recovered)}
		f.blames("crashed in", c.Stack, c.Creator)
		f.relatesCaller()
		f.Summary = crashSummary(c, f.Culprit)
		if call := c.Stack.LibraryCall(); call.Function != "" {
			f.shows("It was in a call of " + call.Short() + ".")
		}
		for _, d := range deaths {
			if slices.ContainsFunc(strings.Split(d.words, "|"), func(words string) bool { return strings.Contains(c.Reason, words) }) {
				if f.Fix = d.fix; d.describe != nil && !c.Recovered {
					d.describe(p, &f, c)
				}
				break
			}
		}
		switch {
		case c.Recovered:
			f.shows("net/http recovered, and dropped the request: " + units.Plural(c.Count, "time") + " in this log.")
		case c.Count > 1:
			f.shows("It has died there " + units.Plural(c.Count, "time") + ".")
		}
		findings = append(findings, f)
	}
	if p.Vanished() && !slices.ContainsFunc(p.Crashes, func(c waits.Crash) bool { return !c.Recovered }) {
		findings = append(findings, p.describeVanishing())
	}
	return findings, ""
}

func crashSummary(c waits.Crash, at stack.Frame) string {
	kind, message, _ := strings.Cut(c.Reason, ": ")
	if c.Recovered {
		_, message, _ = strings.Cut(c.Reason[strings.IndexByte(c.Reason, ' '):], ": ")
	}
	message, _, _ = strings.Cut(strings.TrimPrefix(message, "runtime error: "), " [recovered")
	summary := "A fatal error in " + at.Short()
	if strings.HasPrefix(kind, "SIG") {
		summary = kind + " in " + at.Short()
	} else if strings.HasPrefix(kind, "panic") || c.Stack.Has("runtime.gopanic") {
		summary = "A panic in " + at.Short()
	}
	// A capture keeps only the messages that are in the runtime's words.
	if message == "" || message == "*" {
		return summary
	}
	return summary + ": " + message
}

func describeOutOfMemory(_ *Pass, f *Finding, c waits.Crash) {
	f.Summary = "Out of memory in " + f.Culprit.Short()
	if c.Allocating > 0 {
		f.shows("It asked for " + units.Bytes(float64(c.Allocating)) + " at once.")
	}
	if c.Allocating >= policy.HugeAllocation {
		f.Fix = "Limit the size before allocating, above all if it comes from input, or stream the data."
		return
	}
	f.shows("This line may only have been the last to ask.")
	f.Fix = "Find what keeps the heap: use lagwhy inspect, or a heap profile, while it grows."
}

func describeOverflow(_ *Pass, f *Finding, c waits.Crash) {
	calls := map[stack.Frame]int{}
	for _, frame := range c.Stack {
		if calls[frame]++; !frame.Standard() && calls[frame] > calls[f.Culprit] {
			f.Culprit = frame
		}
	}
	f.Role, f.Summary, f.Related, f.Evidence = "recurses", "Stack overflow: "+f.Culprit.Short()+" recurses without end", nil, nil
	for i, frame := range c.Stack {
		if !frame.Standard() && calls[frame] > 1 && len(f.Related) < policy.MostPlaces {
			f.relatesFrame("through", c.Stack, i)
		}
	}
	if last := slices.IndexFunc(c.Stack, func(frame stack.Frame) bool {
		return calls[frame] == 1 && !frame.Standard() && frame.Function != f.Culprit.Function
	}); last > slices.Index(c.Stack, f.Culprit) {
		f.relatesFrame("called by", c.Stack, last)
	}
}

// parties returns the goroutines that were dumped with a crash, the largest groups first.
func (p *Pass) parties(c waits.Crash, wanted func(*waits.Party) bool) []*waits.Party {
	if p.Waits == nil || c.Reason != p.Crashes[0].Reason {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Waits.Parties), func(party *waits.Party) bool { return !wanted(party) })
}

func describeThreads(p *Pass, f *Finding, c waits.Crash) {
	f.Summary = "The process ran out of threads"
	holders := p.parties(c, func(party *waits.Party) bool { return known.Of(party.Stack).Any(known.Syscall | known.Cgo) })
	// Without system calls, the threads are those that goroutines have locked.
	if all := p.parties(c, (*waits.Party).Foreign); len(all) > 0 && waits.Count(holders...) <= 1 {
		holders = all
	}
	if len(holders) > 0 {
		f.Related, f.Evidence = nil, nil
		f.blamesParty("has threads", holders[0])
		f.Summary += ": " + units.Plural(holders[0].Count, "goroutine") + " in " + f.Culprit.Short()
		f.explains = append(f.explains, f.Culprit)
	}
}

func describeSharedMap(p *Pass, f *Finding, c waits.Crash) {
	for _, other := range p.parties(c, func(party *waits.Party) bool {
		at := party.Frame()
		return party.Op == waits.Run && len(f.Related) < policy.MostPlaces && party.Foreign() && cmp.Or(at.Receiver(), at.Package()) == cmp.Or(f.Culprit.Receiver(), f.Culprit.Package())
	}) {
		f.relatesParty("also running", other)
	}
}

func describeTimeout(p *Pass, f *Finding, c waits.Crash) {
	_, limit, _ := strings.Cut(c.Reason, " after ")
	f.Summary, f.Role, f.Related, f.Evidence = "The tests timed out after "+limit, "timed out in", nil, nil
	// A test that waits for its subtests, or for its turn, is not the slow one.
	tests := p.parties(c, func(party *waits.Party) bool {
		waitsIn := party.Stack.LibraryCall()
		return party.Stack.Has("testing.tRunner") && party.Foreign() && !party.Main && waitsIn.Package() != "testing"
	})
	slices.SortStableFunc(tests, func(a, b *waits.Party) int { return cmp.Compare(b.Waited, a.Waited) })
	for i, test := range tests {
		f.explains = append(f.explains, test.Frame())
		if i > 0 {
			f.relatesParty("also running", test)
			continue
		}
		f.blamesParty("stuck in", test)
		outermost := max(test.Stack.Index("testing.tRunner")-1, 0)
		f.relatesFrame("in the test", test.Stack, outermost)
		f.Summary = fmt.Sprintf("%s timed out after %s: it %s", test.Stack[outermost].Short(), limit, p.doing(test))
		if test.Waited > 0 {
			f.shows("It had waited there for " + waitLength(test.Waited) + ".")
		}
		if f.Fix = "Find why the other side of this wait never came. A longer -timeout will not help."; test.Op <= waits.Sleep {
			f.Fix = "Look for a loop that does not end. If the test is only slow, raise -timeout."
		}
	}
}
