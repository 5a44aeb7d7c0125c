package snapshot

import (
	"iter"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
)

// The states of a goroutine that others ask about.
const (
	Running = "running"
	Syscall = "syscall"
	Waiting = "waiting"
)

// states has the runtime's numbers, which it keeps fixed for the sake of debuggers. 10 is a wait that it has found leaked.
var states = map[uint64]string{1: "runnable", 2: Running, 3: Syscall, 4: Waiting, 8: "copystack", 9: "preempted", 10: Waiting}

// beingScanned is added to a state while the collector has the goroutine.
const beingScanned = 0x1000

// A Goroutine is one that has not ended.
type Goroutine struct {
	Address       uint64 // of its g
	ID, Parent    uint64
	State, Reason string
	Waited        time.Duration // at least
	CreatedAt     uint64        // the return address of its go statement
	Start         uint64        // the entry of its function
	Locked        bool          // to its thread

	Stack    *Span  // nil if that was not found
	SP, High uint64 // the bounds of its frames
	Broken   bool   // its outer frames cannot be read
	Context  uint64 // the closure that it is about to enter
	// Loose are words that may be pointers: its registers, and its frames on the system stack.
	Loose []uint64
	// Unsettled says that a thread is at work on it. Interrupted says that the thread
	// was on its stack; if it was not, it may have been moving that stack.
	Unsettled, Interrupted bool
	// Sudogs are its places in queues of waiters. They point to what it waits for, and to other waiters.
	Sudogs []uint64

	low, pc, lr uint64
	since       int64
}

func (s *Snapshot) readGoroutines() {
	l := &s.layout.g
	var reasons [256]string
	all := image.Words(s.Read(s.Word(s.variables.goroutines), s.Word(s.variables.goroutines+word)*word))
	goroutines := make([]Goroutine, 0, len(all))
	s.Goroutines = make([]*Goroutine, 0, len(all))
	for _, address := range all {
		r := record(s.Read(address, l.size))
		state, alive := states[r.get(l.status)&^beingScanned]
		if r == nil || r.get(l.self) != address {
			continue
		} else if !alive {
			s.Ended = append(s.Ended, address)
			continue
		}
		goroutines = append(goroutines, Goroutine{
			Address: address, ID: r.get(l.id), Parent: r.get(l.parent), State: state, since: int64(r.get(l.since)),
			CreatedAt: r.get(l.createdAt), Start: r.get(l.start), Locked: r.get(l.lockedM) != 0,
			low: r.get(l.low), High: r.get(l.high), Context: r.get(l.context), lr: r.get(l.lr),
			Unsettled: r.get(l.status)&beingScanned != 0 || state == "copystack" || r.get(l.m) != 0 && state != Syscall,
		})
		g := &goroutines[len(goroutines)-1]
		if span := s.Find(g.low); span != nil && span.Data != nil && g.low < g.High && g.High <= span.Base+span.Size {
			g.Stack = span
			s.StackBytes += g.High - g.low
		}
		if !g.resume(r.get(l.syscallPC), r.get(l.syscallSP), 0) && !g.resume(r.get(l.pc), r.get(l.sp), r.get(l.lr)) {
			g.SP = g.low
		}
		if vectors := r.get(l.vectorsPointer); vectors != 0 { // saved when it was preempted
			size := uint64(32 * 64)
			if s.Program.ARM64 {
				size = 32 * 16
			}
			g.Loose = image.Words(s.Read(vectors, size))
		}
		if reason := r.get(l.reason) & 255; state == Waiting {
			if reasons[reason] == "" {
				text := s.variables.reasons + 2*word*reason
				reasons[reason] = s.constantText(s.Word(text), s.Word(text+word))
			}
			g.Reason = reasons[reason]
			s.findSudogs(g, r.get(l.waiting))
		}
		s.Goroutines = append(s.Goroutines, g)
	}
}

// resume sets where the goroutine's frames begin, if sp is on its stack.
func (g *Goroutine) resume(pc, sp, lr uint64) bool {
	if sp < g.low || sp >= g.High || sp%word != 0 {
		return false
	}
	g.pc, g.SP, g.lr = pc, sp, lr
	return true
}

// findSudogs also reads what they point to, which may be memory that is not copied.
func (s *Snapshot) findSudogs(g *Goroutine, first uint64) {
	const maxCases, topOfStack = 1 << 16, 512
	l := &s.layout.sudog
	if !strings.HasPrefix(g.Reason, "sync.") && g.Reason != "semacquire" {
		for sudog := first; sudog != 0 && len(g.Sudogs) < maxCases; sudog = s.field(sudog, l.waitLink) {
			g.Sudogs = append(g.Sudogs, sudog)
			s.Read(s.field(sudog, l.channel), s.layout.channel.size)
		}
		return
	}
	// Until Go 1.26, only the frame that parked it knows.
	for at := g.SP; at < min(g.SP+topOfStack, g.High); at += word {
		sudog := s.Word(at)
		if span := s.Find(sudog); span == nil || span.Data == nil || span.ObjectSize-l.size >= 16 || s.field(sudog, l.g) != g.Address {
			continue
		}
		if elem := s.field(sudog, l.elem); elem != 0 {
			const reach = 16 // of a semaphore, to either end of its RWMutex
			s.Read(elem-reach, reach)
			s.Read(elem, reach)
			g.Sudogs = []uint64{sudog}
			return
		}
	}
}

// A Defer is a deferred call that has a record. Most have none, and are plain variables of their frames.
type Defer struct {
	Address uint64
	FuncAt  uint64 // the address of the func value
	PC      uint64 // in the function that deferred it
}

// Defers returns the goroutine's, latest first.
func (s *Snapshot) Defers(g *Goroutine) iter.Seq[Defer] {
	l := &s.layout.deferred
	return func(yield func(Defer) bool) {
		d := s.field(g.Address, s.layout.g.defers)
		for limit := s.Slots + (g.High-g.SP)/l.size; s.Find(d) != nil && limit > 0; limit-- {
			if !yield(Defer{d, d + l.fn.offset, s.field(d, l.pc)}) {
				return
			}
			d = s.field(d, l.link)
		}
	}
}
