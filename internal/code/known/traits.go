// Package known holds what lagwhy knows of function names: the runtime's and the
// standard library's (table.go), each server's (servers.go) and the client
// libraries' (clients.go). It is data, because it changes with releases.
package known

import (
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// Traits say what a stack is doing.
type Traits uint64

// Any reports whether t has at least one of the given traits.
func (t Traits) Any(of Traits) bool { return t&of != 0 }

// The traits.
const (
	// Footprint is lagwhy's own doing: the pprof handlers, the tracer and the agent.
	Footprint Traits = 1 << iota
	// TraceEvent is the tracer recording what any goroutine does. In a CPU sample that is
	// footprint too, but a trace's own stacks may end in it whatever they were doing.
	TraceEvent

	// Waits.
	Mutex
	DescriptorLock
	WaitGroup
	PoolWait // for one of a bounded set of connections
	ChanSend
	ChanReceive
	Select
	Signal   // waking a sync.Cond
	Deadline // a timer's function, such as a context's deadline

	// Calls.
	RoundTrip   // waiting for the reply to an HTTP or gRPC call, which another goroutine reads
	ReadsReply  // taking the next piece of a reply
	ConnReader  // the goroutine that reads a connection for all who call through it
	CallsDriver // all that is inside is a driver or a transport
	Query       // sending a query through database/sql
	Limiter     // of a rate
	Process     // starting a child process, or waiting for one

	// Input and output.
	Dial
	DialHelper // a goroutine that dials on another's behalf
	Connect    // the system call that opens a connection
	Accept
	Handshake
	Write
	Read
	Sync
	File
	Socket
	Datagram
	ServerIO // a server reading a request from its client, or writing the reply
	Syscall
	Cgo

	// The runtime's work.
	GCWorker
	GCIdle // marking on a processor that had nothing else to do
	GCAssist
	GCPhase // starting or ending a cycle on a program's goroutine
	GCSweep
	GCForced
	WriteBarrier
	Malloc
	StackGrowth
	WorldStop
	Finalizer
	Benchmark

	// Kinds of allocation, as CPU samples show them.
	Concat
	Conversion
	Boxing
	SliceGrowth
	MapGrowth
	Defer
)

// Of returns the traits of all the frames of s.
func Of(s stack.Stack) Traits {
	var traits Traits
	for _, f := range s {
		traits |= OfFunction(f.Function)
	}
	return traits
}

// OfFunction returns the traits of one function, which its closures share.
func OfFunction(function string) Traits { return factsOf(function).traits }

func traitsOf(function string) (traits Traits) {
	for _, row := range namesByTrait() {
		if row.name.matches(function) {
			traits |= row.traits
		}
	}
	if IsAgent(function) {
		traits |= Footprint
	}
	return traits
}

// IsAgent reports whether a function is the agent's, imported or added by run.
func IsAgent(function string) bool {
	return strings.Contains(function, "lagwhy/agent") || strings.Contains(function, "lagwhy_agent")
}

type traitName struct {
	name   name
	traits Traits
}

var namesByTrait = sync.OnceValue(func() (all []traitName) {
	for _, row := range table {
		for text := range strings.FieldsSeq(row.functions) {
			all = append(all, traitName{name(text), row.traits})
		}
	}
	return all
})
