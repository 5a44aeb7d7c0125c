package inspection

import "time"

// A Goroutine is one goroutine that has not ended.
type Goroutine struct {
	ID     uint64 `json:"id"`
	State  string `json:"state"`            // running, runnable, syscall, waiting, preempted or copystack
	Reason string `json:"reason,omitempty"` // if waiting, as a dump words it: "chan receive", "sync.Mutex.Lock"
	// Waited is a lower bound. The runtime dates a wait at the first collection
	// after it began, so 0 means that none has run since, not that the wait is new.
	Waited time.Duration `json:"waited_ns,omitempty"`
	System bool          `json:"system,omitempty"` // the runtime's own, which a dump leaves out
	Locked bool          `json:"locked,omitempty"` // to its thread

	Stack   int    `json:"stack"`            // with the runtime's frames, without the compiler's wrappers
	Elided  int    `json:"elided,omitempty"` // frames left out of a deep stack, after the first Innermost
	Broken  bool   `json:"broken,omitempty"` // its outer frames could not be read
	Creator Frame  `json:"creator,omitzero"` // the go statement
	Parent  uint64 `json:"parent,omitempty"` // the goroutine that ran it, which may have ended

	// Waits has an entry for each case of a select, and otherwise at most one.
	// A nil channel has none, and nor have sleeps, I/O and the runtime's waits.
	Waits []Wait `json:"waits,omitempty"`
	// Endless says that the wait is proved never to end: no global, timer,
	// finalizer or goroutine that can still wake can reach what it waits for, or
	// that is a nil channel. It is never set for select {}. Whether the wait is
	// deliberate is not known, and false proves nothing: a deadlock on locks that
	// are still reachable is not Endless.
	Endless bool `json:"endless,omitempty"`
	// Mentions are its variables that lead straight to a mutex or RWMutex for
	// which some goroutine waits, or to what it waits for itself. They tell which
	// object an expression in the source stands for. The compiler drops variables
	// that it no longer needs, so a missing one says nothing.
	Mentions []Mention `json:"mentions,omitempty"`
}

// A deep stack keeps this many frames at each end.
const (
	Innermost = 100
	Outermost = 50
)

// A Wait is a goroutine's place in the queue of an object.
type Wait struct {
	Object int `json:"object"`
	Op     Op  `json:"op"`
}

// An Op is what a waiter is trying to do.
type Op string

// The operations.
const (
	Receive  Op = "receive"
	Send     Op = "send"
	Lock     Op = "lock" // a mutex, or an RWMutex for writing
	ReadLock Op = "rlock"
	Await    Op = "wait" // a Cond, a WaitGroup or a semaphore
)

// A Mention is an expression in one frame whose value is an object.
type Mention struct {
	Object     int    `json:"object"`
	Frame      int    `json:"frame"`      // its position in the goroutine's stack
	Expression string `json:"expression"` // such as from.mu
}

// An Object is something that goroutines wait for. Its index in Objects is its
// identity, which means nothing in another inspection.
type Object struct {
	Kind     Kind        `json:"kind"`
	Type     string      `json:"type,omitempty"` // of a channel
	Path     string      `json:"path,omitempty"` // written as a holder's is; the elements of a container share one
	Declared Declaration `json:"declared,omitzero"`
	Global   bool        `json:"global,omitempty"` // not in the heap, so always reachable

	// Locked is set for a mutex that is held, and an RWMutex held for writing.
	// Go does not record by whom.
	Locked        bool `json:"locked,omitempty"`
	Readers       int  `json:"readers,omitempty"`        // read locks held on an RWMutex
	WriterWaiting bool `json:"writer_waiting,omitempty"` // for those readers, which shuts out new ones
	Length        int  `json:"length,omitempty"`         // of a channel's buffer
	Capacity      int  `json:"capacity,omitempty"`
	Timer         bool `json:"timer,omitempty"`   // a timer's or ticker's channel; known from Go 1.23
	Counter       int  `json:"counter,omitempty"` // of a WaitGroup
}

// A Kind says what an object is.
type Kind string

// The kinds of object.
const (
	Mutex     Kind = "mutex"
	RWMutex   Kind = "rwmutex"
	Channel   Kind = "channel"
	Cond      Kind = "cond"
	WaitGroup Kind = "waitgroup"
	Semaphore Kind = "semaphore" // of a file descriptor, or the runtime's
)
