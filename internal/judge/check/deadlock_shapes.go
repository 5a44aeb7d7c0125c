package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/waits"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/holding"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// This file words each shape of knot, for deadlock.

func lockName(party *waits.Party) string { return cmp.Or(party.Name(), "a lock") }

// theLock is lockName at the start of a sentence.
func theLock(party *waits.Party) string {
	if party.Name() == "" {
		return "A lock"
	}
	return "The lock " + party.Name()
}

// Doing says what a party does, to follow its function's name.
func Doing(graph *waits.Graph, party *waits.Party) string {
	name := graph.Awaited(party)
	channel := cmp.Or(name, "a channel")
	if party.NilChannel {
		channel = "a nil channel"
	}
	switch traits := known.Of(party.Stack); party.Op {
	case waits.Lock:
		return "waits for " + lockName(party)
	case waits.ReadLock:
		return "waits to read-lock " + cmp.Or(name, "an RWMutex")
	case waits.Drain:
		return "waits to write-lock " + cmp.Or(name, "an RWMutex")
	case waits.Send:
		return "waits to send on " + channel
	case waits.Receive:
		return "waits to receive from " + channel
	case waits.Select:
		return "waits in a select"
	case waits.WaitGroup:
		return "waits for " + cmp.Or(name, "a WaitGroup")
	case waits.Cond:
		return "waits for a signal on " + cmp.Or(name, "a sync.Cond")
	case waits.Forever:
		return "is in select {}"
	case waits.Write:
		if traits.Any(known.Socket) {
			return "is in a write to a socket"
		}
		return "is in a write to a pipe or a file"
	case waits.Call:
		if traits.Any(known.Socket) {
			return "waits for a reply over the network"
		}
		return "is in a system call"
	case waits.Sleep:
		return "sleeps"
	}
	return "is running"
}

// doing is Doing, with the call into the standard library that the wait is inside.
func (p *Pass) doing(party *waits.Party) string {
	call := party.Stack.LibraryCall()
	if call.Function == "" || party.Op == waits.Sleep || call.Package() == "sync" && call.Base() != "Do" {
		return Doing(p.Waits, party)
	}
	return Doing(p.Waits, party) + ", in " + call.Short()
}

// showPath gives every line on a knot's path: where each party took what it holds, and where it waits.
func (p *Pass) showPath(f *Finding, k *waits.Knot) {
	var steps []string
	for _, party := range k.Members()[:len(k.Members())-len(k.Alike)] {
		i := slices.IndexFunc(k.Path, func(l waits.Link) bool { return l.To == party && l.Hold != nil })
		if i < 0 {
			// Those who first want a held lock are counted with its victims.
			if k.Shape == waits.Cycle || party != k.Path[0].From {
				steps = append(steps, party.Frame().Short()+" "+p.doing(party))
				f.relatesParty("waits", party)
			}
			continue
		}
		l := k.Path[i]
		if taken := l.Taken(); l.Guessed() {
			steps = append(steps, fmt.Sprintf("%s seems to hold %s, and %s", taken[0].Short(), lockName(l.From), p.goesOn(taken[0], party)))
			f.relatesFrame("holds it in", taken, 0)
		} else {
			steps = append(steps, fmt.Sprintf("%s holds %s, and %s", taken[0].Short(), lockName(l.From), p.goesOn(taken[0], party)))
			f.relatesFrame("locked at", taken, 0)
		}
		f.relatesParty("waits", party)
	}
	f.shows(strings.Join(steps, ". ") + ".")
	for _, l := range k.Path {
		if l.Use.Function != "" {
			f.relatesFrame("would answer", stack.Stack{l.Use}, 0)
		}
	}
}

// goesOn says what a holder does, and in which function if that is another.
func (p *Pass) goesOn(taken stack.Frame, party *waits.Party) string {
	if taken.Function == party.Frame().Function {
		return p.doing(party)
	}
	return "in " + party.Frame().Short() + " " + p.doing(party)
}

func (p *Pass) describeCycle(f *Finding, k *waits.Knot) {
	f.blamesParty("waits", k.Root)
	p.showPath(f, k)
	closing := k.Path[len(k.Path)-1] // by which the root holds something
	holds := slices.DeleteFunc(slices.Clone(k.Path), func(l waits.Link) bool { return l.Hold == nil })
	partner := slices.IndexFunc(k.Path, func(l waits.Link) bool { return l.From.Op.HasPartner() })
	const split = "Split the inner function in two: one that locks, and one that expects the lock to be held. Call the second from there."
	switch {
	case len(holds) == 0:
		f.Summary = "Deadlock: goroutines wait for each other"
		f.Fix = "Break the circle: send from another goroutine, or select on the receive beside the send."
	case partner >= 0:
		blocked := k.Path[partner].From
		f.Summary = fmt.Sprintf("Deadlock: %s is held across %s whose other side needs it", lockName(holds[0].From), operation(blocked))
		f.Fix = "Unlock before " + strings.Replace(operation(blocked), "a ", "the ", 1) + ": copy what it needs under the lock, then let go."
	case len(holds) == 1 && len(k.Path) > 1 && closing.Hold != nil && closing.Hold.Kind == holding.ReadLock && k.Root.Op == waits.ReadLock:
		f.Summary = fmt.Sprintf("Deadlock: %s takes a read lock again while a writer waits", closing.Taken()[0].Short())
		f.shows("A waiting writer shuts out new readers, and itself waits for the first read lock to be given back.")
		f.Fix = split
	case len(k.Path) == 1 && closing.Again:
		f.Summary, f.Fix = fmt.Sprintf("Deadlock: %s takes %s again while it holds it", closing.Taken()[0].Short(), lockName(k.Root)), split
		if k.Root.Op == waits.Drain {
			f.Fix = "A read lock cannot be upgraded. Call RUnlock before Lock, and then check again what was read."
		} else if k.Root.Stack.Has("sync.(*Once).doSlow") {
			f.Fix = "The function that is given to Once.Do must not lead to the same Once."
		} else if closing.Taken()[0].Function == k.Root.Frame().Function && !closing.Guessed() {
			f.Fix = "Unlock on every path between the two, those by continue and break too."
		}
	case len(holds) == 1:
		f.Summary = fmt.Sprintf("Deadlock: goroutines take %s of two values in opposite orders", lockName(k.Root))
		f.Fix = "Give the values an order, such as by ID, and always lock the first one first."
	default:
		f.Summary = "Deadlock: locks are taken in opposite orders"
		f.Fix = "Take them in one order everywhere, or let go of the first before the call that takes the second."
	}
}

// operation names a wait for a partner.
func operation(party *waits.Party) string {
	switch party.Op {
	case waits.Send:
		return "a send"
	case waits.Receive:
		return "a receive"
	case waits.Select:
		return "a select"
	case waits.Write:
		return "a write"
	case waits.Call:
		return "a call"
	}
	return "a wait"
}

func (p *Pass) describeHeld(f *Finding, k *waits.Knot) {
	root, lock := k.Root, lockName(k.Path[0].From)
	f.blamesParty("stuck in", root)
	p.showPath(f, k)
	f.relatesParty("waits for it", k.Path[0].From)
	f.Summary = fmt.Sprintf("The holder of %s is stuck in %s", lock, operation(root))
	if root.Waited >= policy.LongWait {
		f.Summary = fmt.Sprintf("The holder of %s has been in %s for %s", lock, operation(root), waitLength(root.Waited))
	}
	switch {
	case root.Op <= waits.Sleep:
		f.Role, f.Summary = "now in", fmt.Sprintf("%s has not been let go for %s", theLock(k.Path[0].From), waitLength(longestWait(k)))
		f.Fix = "Look for a loop that does not end, or a retry without a limit. Unlock between its rounds."
	case root.Op == waits.Write:
		f.Fix = writeFix(root) + " Then write outside the lock."
	case root.Op == waits.Call:
		f.Fix = "Give the call a deadline, and make it outside the lock."
	default:
		f.Fix = "Unlock before " + strings.Replace(operation(root), "a ", "the ", 1) + ". Whoever would end it may need the lock, or have gone."
		if !k.Stuck {
			f.Summary = fmt.Sprintf("%s is held across %s, and others wait for it", theLock(k.Path[0].From), operation(root))
		}
	}
}

func writeFix(party *waits.Party) string {
	if known.Of(party.Stack).Any(known.Socket) {
		return "The peer has stopped reading. Set a write deadline, and drop a connection that misses it."
	}
	return "Most likely the pipe is full because nobody reads it: look at the process on its other end, such as a log collector."
}

func (p *Pass) describeAbandoned(f *Finding, k *waits.Knot) {
	root, members := k.Root, k.Members()
	waiting := units.Plural(waits.Count(members...), "goroutine")
	switch leak := k.Leak; {
	case leak != nil:
		f.blames("returns", stack.Stack{leak.Exit})
		f.relatesFrame("locked at", stack.Stack{leak.At}, 0)
		f.Summary = fmt.Sprintf("%s returns without unlocking %s", leak.Exit.Short(), lockName(root))
		f.shows("No goroutine holds it, so none will give it back. Waiting for it: " + waiting + ".")
		f.Fix = "Defer the unlock on the line after the lock, or unlock on this path too."
	case p.Line(root.Frame()) == "" || root.Stack.LibraryCall().Package() != "sync":
		f.blamesParty("waits", root)
		f.Summary = fmt.Sprintf("Deadlock: %s %s", root.Frame().Short(), p.doing(root))
		f.shows("No goroutine is seen to hold the lock. Waiting for it: " + waiting + ".")
		f.Fix = "Run lagwhy in the program's checkout, or add --source, to find who took it."
		if root.Stack.Has("database/sql.(*Conn).close") {
			f.Fix = "Close waits for the Rows and transactions of this connection. Close those first."
		} else if root.Stack.LibraryCall().Package() != "sync" {
			f.Fix = ""
		}
	default:
		f.blamesParty("waits", root)
		f.Summary = fmt.Sprintf("%s is never given back", theLock(root))
		f.shows("No goroutine is seen to hold it, and no path in its package returns with it. Waiting for it: " + waiting + ".")
		f.Fix = "Look for a copy of the lock that was made while it was held, and for code in another package that takes it."
		for _, at := range k.Unguarded[:min(len(k.Unguarded), policy.MostPlaces)] {
			f.relatesFrame("not deferred", stack.Stack{at}, 0)
			f.Fix = "A panic that is recovered, as net/http does, skips an unlock that is not deferred. Look for one in the log, and defer the unlock."
		}
	}
	if !k.Stuck && k.Leak == nil {
		f.Summary = fmt.Sprintf("%s %s, and no holder shows", root.Frame().Short(), p.doing(root))
	}
	for _, party := range members {
		f.relatesParty("waits", party)
	}
}

func (p *Pass) describeUnanswered(f *Finding, k *waits.Knot) {
	root := k.Root
	f.blamesParty("stuck in", root)
	if len(root.Creator) > 0 && root.Creator.CulpritIndex() >= 0 {
		f.relates("started by", root.Creator)
	}
	f.Summary = fmt.Sprintf("%s %s", root.Frame().Short(), p.doing(root))
	if root.Endless || root.NilChannel || p.Waits.Asleep {
		f.Summary += ", for ever"
	} else {
		f.Summary += ", and has for " + waitLength(longestWait(k))
	}
	if stuck := waits.Count(k.Members()...); stuck > 1 {
		f.shows(units.Plural(stuck, "goroutine") + " are stuck there.")
	}
	switch {
	case root.NilChannel:
		f.Fix = "Make the channel before it is used. A context that cannot be cancelled has a nil Done."
	case root.Op == waits.Send:
		f.Fix = "Nothing receives any more. Select on a context or a done channel beside the send, or give the channel room for every value that may be sent."
	case root.Op == waits.Write:
		f.Fix = writeFix(root)
	case root.Op == waits.WaitGroup:
		f.Fix = "No goroutine is left that would call Done. Look for an Add without its Done, and defer the Done."
	case root.Op == waits.Cond:
		f.Fix = "Nothing is left to signal it. Broadcast on every path that changes the condition, those that fail too."
	default:
		f.Fix = "Whoever would send has gone. Close the channel on every path out of the sender, or select on a context beside it."
	}
}
