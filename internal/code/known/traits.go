// Package known holds what lagwhy knows of function names in the runtime, the
// standard library and the servers whose requests it recovers. It is data,
// in one table, because it changes with Go releases.
package known

import (
	"strings"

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

	// The life of a request.
	HTTP1Conn    // on the goroutine of an HTTP/1 connection
	HTTP1Read    // reading the connection
	HTTP1Handler // inside the handler
	HTTP1Begins  // the request has been parsed
	HTTP1Finish  // after the handler has returned
	HTTP1Abort   // after the reply has gone
	HTTP1Watcher // the goroutine that watches for the client hanging up
	HTTP2Conn    // a connection that turned out to speak HTTP/2
	HTTP2Request // a goroutine that lives for one request
	GRPCRequest
	GRPCWorker // a goroutine that serves one request after another
	DNSRequest
	DNSConn
	DNSRead
	DNSHandler

	// Waits.
	Mutex
	DescriptorLock
	WaitGroup
	PoolWait  // for one of a bounded set of connections
	RoundTrip // for the reply to an HTTP call
	ChanSend
	ChanReceive
	Select
	Signal   // waking a sync.Cond
	Deadline // a timer's function, such as a context's deadline

	// Input and output.
	Dial
	DialHelper // a goroutine that dials on another's behalf
	Connect    // the system call that opens a connection
	Handshake
	Write
	Read
	Sync
	File
	Socket
	Datagram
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
func OfFunction(function string) Traits {
	traits := byName[function]
	if outer, _, isClosure := strings.Cut(function, ".func"); isClosure {
		traits |= byName[outer] | byName[outer+".func"]
	}
	for _, p := range byPrefix {
		if strings.HasPrefix(function, p.prefix) {
			traits |= p.traits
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

type prefixTraits struct {
	prefix string
	traits Traits
}

var byName, byPrefix = func() (map[string]Traits, []prefixTraits) {
	names := map[string]Traits{}
	var prefixes []prefixTraits
	for _, row := range table {
		for name := range strings.FieldsSeq(row.functions) {
			if prefix, ok := strings.CutSuffix(name, "…"); ok {
				prefixes = append(prefixes, prefixTraits{prefix, row.traits})
			} else {
				names[name] |= row.traits
			}
		}
	}
	return names, prefixes
}()

// Serving is any of the traits of a goroutine that serves requests.
const Serving = HTTP1Conn | HTTP2Request | GRPCRequest | DNSRequest | DNSConn
