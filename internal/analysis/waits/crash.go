package waits

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/dump"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// A Crash is a panic, a fatal error or a fatal signal.
type Crash struct {
	Reason         string      // as the runtime printed it; empty from a core, which has only the stack
	Stack, Creator stack.Stack // of the goroutine in which it happened, from where it did
	Allocating     uint64      // the bytes that it was asking for
	// Recovered says that net/http caught it, and failed only the request.
	Recovered bool
	Count     int // of such crashes at this line
}

// IsAsleep reports whether a dump's reason is that no goroutine can run.
func IsAsleep(reason string) bool {
	return strings.HasSuffix(reason, "- deadlock!") && strings.HasPrefix(reason, "fatal error: ") || strings.HasPrefix(reason, "panic: deadlock: ")
}

// Crashes returns the distinct crashes that dumps were printed for, the latest first. A dump that was asked for with SIGQUIT is none.
func Crashes(dumps []dump.Dump) (crashes []Crash) {
	for _, d := range slices.Backward(dumps) {
		first := slices.IndexFunc(d.Groups, func(g dump.Group) bool { return g.First })
		if first < 0 || d.Reason == "" || strings.HasPrefix(d.Reason, "SIGQUIT") || IsAsleep(d.Reason) {
			continue
		}
		g := d.Groups[first]
		c := Crash{Reason: d.Reason, Stack: fromPanic(g.Stack), Creator: creatorStack(g.CreatedBy), Recovered: !d.Fatal, Count: 1}
		if i := g.Stack.Index("runtime.mallocgc"); i >= 0 {
			c.Allocating = member{receivers: g.Examples[0].Operands}.receiver(i)
		}
		if i := slices.IndexFunc(crashes, func(later Crash) bool {
			return later.Recovered == c.Recovered && later.Stack.Culprit() == c.Stack.Culprit()
		}); i >= 0 {
			crashes[i].Count++
		} else {
			crashes = append(crashes, c)
		}
	}
	return crashes
}

// CrashIn returns the crash that made a core, if one did.
func CrashIn(in *inspection.Inspection) []Crash {
	for _, g := range in.Goroutines {
		if s := in.Stack(g.Stack); in.Core && (s.Has("runtime.fatalpanic") || s.Has("runtime.fatalthrow")) && !g.System {
			return []Crash{{Stack: fromPanic(s), Creator: creatorStack(stack.Frame(g.Creator)), Count: 1}}
		}
	}
	return nil
}

// fromPanic leaves out the deferred calls that a panic ran, which may have panicked again.
func fromPanic(s stack.Stack) stack.Stack {
	for i, f := range slices.Backward(s) {
		if f.Function == "runtime.gopanic" {
			return s[i:]
		}
	}
	return s
}
