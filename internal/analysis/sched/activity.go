package sched

import (
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// An Activity is what a segment is spent on.
type Activity uint8

// The activities. A goroutine has a processor in those up to Worker, and is blocked in those from Network.
const (
	Running  Activity = iota
	Assist            // marking for the collector, because it allocated
	Sweep             // sweeping for the collector
	Worker            // as a background worker of the collector
	Syscall           // in a system call or in C
	Runnable          // waiting for a processor
	Network
	Sync    // waiting for a lock, a condition or a wait group
	Channel // or select
	Sleep
	GCWait
	Waiting // for any other reason, or since before the trace
	Activities
)

// A Wait is what a goroutine blocks on, more finely than its Activity says.
type Wait uint8

// The waits.
const (
	OnUnknown Wait = iota // it has not blocked in the trace
	OnOther
	OnNetwork
	OnSleep
	OnSemaphore // a mutex or a wait group
	OnCond
	OnSend
	OnReceive
	OnSelect
	OnCollector
	OnScan // it was stopped for the collector to scan its stack
)

var activityOfWait = [...]Activity{
	OnUnknown: Waiting, OnOther: Waiting, OnScan: Waiting, OnNetwork: Network, OnSleep: Sleep, OnCollector: GCWait,
	OnSemaphore: Sync, OnCond: Sync, OnSend: Channel, OnReceive: Channel, OnSelect: Channel,
}

func (w Wait) activity() Activity { return activityOfWait[w] }

var waitOfReason = map[string]Wait{
	"network":           OnNetwork,
	"sleep":             OnSleep,
	"sync":              OnSemaphore,
	"sync.(*Cond).Wait": OnCond,
	"chan send":         OnSend,
	"chan receive":      OnReceive,
	"select":            OnSelect,
	"preempted":         OnScan,
}

func waitOf(reason string) Wait {
	if wait, ok := waitOfReason[reason]; ok {
		return wait
	}
	if strings.Contains(reason, "GC") {
		return OnCollector
	}
	return OnOther
}

// Tables give what events refer to. *exectrace.Reader is one.
type Tables interface {
	Stack(exectrace.StackID) stack.Stack
	String(exectrace.StringID) string
}

// waits remembers what each reason and each stack has been found to mean.
type waits struct {
	tables      Tables
	byReason    []Wait
	bySemaphore []Wait // by stack
}

func (w *waits) of(reason exectrace.StringID, at exectrace.StackID) Wait {
	if int(reason) >= len(w.byReason) || w.byReason[reason] == OnUnknown {
		w.byReason = Grown(w.byReason, int(reason))
		w.byReason[reason] = waitOf(w.tables.String(reason))
	}
	if w.byReason[reason] != OnSemaphore {
		return w.byReason[reason]
	}
	// The collector's own semaphores give the same reason as a program's locks.
	if w.bySemaphore = Grown(w.bySemaphore, int(at)); w.bySemaphore[at] == OnUnknown {
		if w.bySemaphore[at] = OnSemaphore; known.Of(w.tables.Stack(at)).Any(known.GCPhase | known.GCForced) {
			w.bySemaphore[at] = OnCollector
		}
	}
	return w.bySemaphore[at]
}
