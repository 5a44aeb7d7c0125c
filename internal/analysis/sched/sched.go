// Package sched is the one state machine of goroutines. It turns a trace's
// events into segments: the stretches for which a goroutine ran, was ready, was
// blocked or was in a system call, each with its stack and who ended it.
//
// A goroutine's segments follow one another without gap or overlap. Times are
// nanoseconds from the machine's origin.
package sched

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A Goroutine is a live goroutine and the segment that it is in.
type Goroutine struct {
	ID    uint64
	Born  int64 // 0 for one from before the trace
	Since int64 // the start of its segment

	// Waker is the goroutine that last made this one ready, by waking or creating
	// it, and is 0 for a timer or the network. It is cleared when this one runs.
	Waker      uint64
	WakerStack exectrace.StackID
	WakerProc  int32

	// Stack is where it waits, or where it last stopped running.
	Stack exectrace.StackID
	// Reason is the runtime's word for a wait, or the mode of a collector's worker.
	Reason exectrace.StringID
	Proc   int32 // exectrace.NoProc without one

	Activity Activity
	Resumes  Activity // what it does when it next runs: Running, Assist, Sweep or Worker
	On       Wait     // what it last blocked on
	// Inherited says that the segment began before the trace, so its true length is unknown.
	Inherited bool
	Live      bool
}

// A Segment is a goroutine as it was when a stretch of one activity ended. For a
// stretch of running, Stack is where it ended. For a wait, Waker is who ended it.
type Segment struct {
	Goroutine
	End  int64
	Slot exectrace.Slot
}

// A Machine follows a trace's events. Consumers read its fields and never write them.
type Machine struct {
	Origin int64 // on the trace's clock
	Now    int64

	Goroutines []Goroutine // by slot; slot 0 is never live
	// The goroutines that are alive, that wait for a processor, and that have one outside a system call.
	Alive, Ready, Running int

	inSyscall []exectrace.Slot // by processor
	waits     *waits
	ended     Segment
}

// New returns a machine whose times run from origin, on the trace's clock.
func New(tables Tables, origin int64) *Machine {
	return &Machine{Origin: origin, Goroutines: make([]Goroutine, 1), waits: &waits{tables: tables}}
}

// Step applies the next event. It returns the segment that the event ended,
// which the next call overwrites, or nil.
func (m *Machine) Step(e *exectrace.Event) *Segment {
	m.Now = e.Time - m.Origin
	g := &m.Goroutines[e.G]
	switch e.Kind {
	case exectrace.GoStart:
		m.turn(e.G, g.Resumes)
		g.Proc, g.Waker, g.WakerStack, g.Stack, g.Reason = e.P, 0, 0, 0, 0
		m.Ready--
		m.Running++
	case exectrace.GoStop:
		m.leave(e, g, Runnable)
		g.Proc = exectrace.NoProc
		m.Ready++
	case exectrace.GoBlock:
		on := m.waits.of(e.Text, e.Stack)
		m.leave(e, g, on.activity())
		if g.Proc, g.On = exectrace.NoProc, on; g.Resumes == Worker {
			g.Resumes = Running
		}
	case exectrace.GoUnblock:
		woken := &m.Goroutines[e.Target]
		m.turn(e.Target, Runnable)
		m.ended.Waker, m.ended.WakerStack, m.ended.WakerProc = g.ID, e.Stack, e.P
		woken.Waker, woken.WakerStack, woken.WakerProc, woken.Reason = g.ID, e.Stack, e.P, 0
		m.Ready++
	case exectrace.SyscallBegin:
		m.leave(e, g, Syscall)
		if g.Proc != exectrace.NoProc {
			m.inSyscall = Grown(m.inSyscall, int(g.Proc))
			m.inSyscall[g.Proc] = e.G
		}
	case exectrace.SyscallEnd:
		if e.State == exectrace.Running {
			m.turn(e.G, g.Resumes)
			g.Proc, g.Stack = e.P, 0
			m.Running++
		} else {
			m.turn(e.G, Runnable)
			g.Proc = exectrace.NoProc
			m.Ready++
		}
	case exectrace.GoDestroy:
		if g.Activity != Syscall {
			m.Running--
		}
		m.Alive--
		m.turn(e.G, Running)
		g.Live = false
	case exectrace.GoCreate, exectrace.GoStatus:
		m.introduce(e, g.ID)
		return nil
	default:
		return m.other(e, g)
	}
	return &m.ended
}

func (m *Machine) other(e *exectrace.Event, g *Goroutine) *Segment {
	switch e.Kind {
	case exectrace.AssistBegin:
		return m.shift(e, g, Running, Assist)
	case exectrace.AssistEnd:
		return m.shift(e, g, Assist, Running)
	case exectrace.SweepBegin:
		return m.shift(e, g, Running, Sweep)
	case exectrace.SweepEnd:
		return m.shift(e, g, Sweep, Running)
	case exectrace.Label:
		// The label comes just after the start, and holds for the whole turn.
		if g.Live && g.Activity <= Worker {
			g.Activity, g.Resumes, g.Reason = Worker, Worker, e.Text
		}
	case exectrace.ProcStop:
		if slot := m.InSyscallOn(e.P); slot != exectrace.NoGoroutine {
			m.Goroutines[slot].Proc = exectrace.NoProc
		}
	}
	return nil
}

// Skip lets time pass, up to a moment before the next event.
func (m *Machine) Skip(to int64) { m.Now = to }

// InSyscallOn returns the goroutine that keeps a processor through a system call, if there is one.
func (m *Machine) InSyscallOn(proc int32) exectrace.Slot {
	if uint32(proc) < uint32(len(m.inSyscall)) {
		if g := &m.Goroutines[m.inSyscall[proc]]; g.Live && g.Activity == Syscall && g.Proc == proc {
			return m.inSyscall[proc]
		}
	}
	return exectrace.NoGoroutine
}

// Open returns the segment that a goroutine is in, as it stands now.
func (m *Machine) Open(slot exectrace.Slot) Segment {
	return Segment{m.Goroutines[slot], m.Now, slot}
}

// Clone returns a machine in the same state, but with the given goroutines. A
// caller that keeps many states can thus keep their goroutines packed.
func (m *Machine) Clone(goroutines []Goroutine) *Machine {
	c := *m
	c.Goroutines, c.inSyscall = goroutines, slices.Clone(m.inSyscall)
	return &c
}

// turn ends a goroutine's segment. Call it before writing to the goroutine: a copy of fields just written stalls the processor.
func (m *Machine) turn(slot exectrace.Slot, to Activity) {
	g := &m.Goroutines[slot]
	m.ended.Goroutine, m.ended.End, m.ended.Slot = *g, m.Now, slot
	g.Activity, g.Since, g.Inherited = to, m.Now, false
}

// leave is a turn away from running.
func (m *Machine) leave(e *exectrace.Event, g *Goroutine, to Activity) {
	m.turn(e.G, to)
	m.ended.Stack, g.Stack, g.Reason = e.Stack, e.Stack, e.Text
	m.Running--
}

// shift changes what a goroutine does while it runs.
func (m *Machine) shift(e *exectrace.Event, g *Goroutine, from, to Activity) *Segment {
	if !g.Live || g.Resumes != from {
		return nil
	}
	if g.Resumes = to; g.Activity != from {
		return nil // it is not running
	}
	if e.Clipped {
		g.Activity = to
		return nil
	}
	if e.Stack != 0 {
		g.Stack = e.Stack
	}
	m.turn(e.G, to)
	g.Stack = e.Stack
	return &m.ended
}

func (m *Machine) introduce(e *exectrace.Event, creator uint64) {
	m.Goroutines = Grown(m.Goroutines, int(e.Target))
	g := &m.Goroutines[e.Target]
	*g = Goroutine{}
	g.ID, g.Proc, g.Stack, g.Live, g.Inherited = e.Value, exectrace.NoProc, e.TargetStack, true, e.Kind == exectrace.GoStatus
	if !g.Inherited {
		g.Born, g.Since = m.Now, m.Now
		g.Waker, g.WakerStack, g.WakerProc = creator, e.Stack, e.P
	}
	m.Alive++
	switch e.State {
	case exectrace.Running:
		g.Activity, g.Proc = Running, e.P
		m.Running++
	case exectrace.Runnable:
		g.Activity = Runnable
		m.Ready++
	case exectrace.Syscall:
		g.Activity = Syscall
	default:
		g.Activity = Waiting
	}
}

// Grown returns s with room for the index i, for tables by slot, stack or string.
func Grown[T any](s []T, i int) []T {
	if i >= len(s) {
		return append(s, make([]T, i+1-len(s))...)
	}
	return s
}
