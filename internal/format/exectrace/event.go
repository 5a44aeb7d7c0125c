// Package exectrace reads Go execution traces as one ordered stream of events,
// whatever the format. It is the only package that imports golang.org/x/exp/trace.
package exectrace

// A Slot stands for a goroutine while it lives. Slots are small and dense, so a
// consumer keeps its goroutines in a slice. GoStatus or GoCreate introduces a
// slot before any other use, and it is given out again after GoDestroy.
type Slot int32

// NoGoroutine is the Slot of an event that no goroutine caused, such as a wake
// by the network poller or a timer.
const NoGoroutine Slot = 0

// NoProc is the P of an event that happened without a processor.
const NoProc int32 = -1

// MaxProcs bounds P, and the Value of ProcStart, ProcStop and Gomaxprocs, so
// that a consumer can index a slice by them.
const MaxProcs = 1 << 14

// A StackID names a stack for the whole trace. IDs are dense, equal stacks of
// different generations have one ID, and 0 is the empty stack.
type StackID uint32

// A StringID names a string for the whole trace, as a StackID does a stack.
type StringID uint32

// A State is what a goroutine is doing.
type State uint8

// The states of a goroutine.
const (
	Runnable State = iota + 1
	Running
	Waiting
	Syscall
)

// A Kind says what an Event means, and so which of its fields are set.
type Kind uint8

// The kinds of event. G is the goroutine that acts, and Stack is its stack.
const (
	// Generation starts a generation. Value is its index, from 0.
	Generation Kind = iota + 1

	// GoStatus introduces Target, which existed before the trace: Value is its
	// goroutine ID and State its state. It comes once per goroutine. TargetStack
	// is set where the format has it. The runtime may report a goroutine late in
	// the first generation; it was in that state from the start. G is
	// NoGoroutine, and P is set only for a goroutine that is Running.
	GoStatus
	// GoCreate introduces Target, made by G: Value is its goroutine ID, State
	// its first state, and TargetStack the function that it starts in.
	GoCreate
	// GoStart takes G from Runnable to Running.
	GoStart
	// GoStop takes G from Running to Runnable. Text is the reason.
	GoStop
	// GoBlock takes G from Running to Waiting. Text is the runtime's reason, or
	// "coroutine" where G hands its thread to another goroutine, as iter.Pull does.
	GoBlock
	// GoUnblock takes Target from Waiting to Runnable. G, if any, woke it.
	GoUnblock
	// SyscallBegin takes G from Running to Syscall.
	SyscallBegin
	// SyscallEnd takes G from Syscall to State: Running, or Runnable if it lost its processor.
	SyscallEnd
	// GoDestroy ends G, which was Running or, after a callback from C, in Syscall.
	GoDestroy

	// ProcStart and ProcStop mark processor Value becoming busy and idle. A
	// processor that is busy when the trace starts gets a ProcStart.
	ProcStart
	ProcStop

	// GCBegin and GCEnd bracket a cycle's mark phase. Here and in the other
	// ranges, Clipped marks a begin that stands for a range already under way.
	GCBegin
	GCEnd
	// PauseBegin and PauseEnd bracket a stop of the world by G. Text, on the begin, is the reason.
	PauseBegin
	PauseEnd
	// AssistBegin and AssistEnd bracket G's mark assist.
	AssistBegin
	AssistEnd
	// SweepBegin and SweepEnd bracket sweeping on P, by G if there is one.
	SweepBegin
	SweepEnd

	// HeapAlloc, HeapGoal and Gomaxprocs give a new Value of each.
	HeapAlloc
	HeapGoal
	Gomaxprocs

	// CPUSample is one sample of the CPU profiler, taken in G, which may be NoGoroutine.
	CPUSample
	// Label gives G the label Text until it stops: the mode of a GC worker.
	Label

	// TaskBegin starts task Value, named Text, under task Parent. TaskEnd ends task Value.
	TaskBegin
	TaskEnd
	// RegionBegin and RegionEnd bracket the region Text of task Value on G.
	RegionBegin
	RegionEnd
	// Log is a message of task Value in category Text. Reader.Message returns the message.
	Log
)

// An Event is one thing that happened. It holds no pointers, so a batch of
// events costs the collector nothing.
type Event struct {
	Time        int64 // nanoseconds on the trace's clock; never decreases
	Value       uint64
	Parent      uint64
	G           Slot
	Target      Slot
	P           int32
	Stack       StackID
	TargetStack StackID
	Text        StringID
	Kind        Kind
	State       State
	Clipped     bool
}

var kindNames = [...]string{
	"None", "Generation", "GoStatus", "GoCreate", "GoStart", "GoStop", "GoBlock", "GoUnblock",
	"SyscallBegin", "SyscallEnd", "GoDestroy", "ProcStart", "ProcStop", "GCBegin", "GCEnd",
	"PauseBegin", "PauseEnd", "AssistBegin", "AssistEnd", "SweepBegin", "SweepEnd", "HeapAlloc",
	"HeapGoal", "Gomaxprocs", "CPUSample", "Label", "TaskBegin", "TaskEnd", "RegionBegin", "RegionEnd", "Log",
}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "Unknown"
	}
	return kindNames[k]
}
