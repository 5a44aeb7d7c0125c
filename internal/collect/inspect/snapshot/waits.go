package snapshot

import (
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// A Wait is a goroutine's place in the queue of an object.
type Wait struct {
	Address uint64 // of the object
	Kind    inspection.Kind
	Op      inspection.Op
	// Queued says that the place is intact, and that nothing is on its way to
	// end the wait. Then only code that can reach the object can end it.
	Queued bool
}

// Waits reads what goroutines wait for. It reads each queue once.
type Waits struct {
	*Snapshot
	queues   map[uint64]map[uint64]uint64 // by the address of its head: the goroutine of each sudog
	conds    map[uint64]map[uint64]uint64 // by its address: the sudog of each goroutine
	channels map[*gotype.Type]string      // the names of their types, by element
}

// NewWaits returns a reader of the waits in s.
func NewWaits(s *Snapshot) *Waits {
	return &Waits{s, map[uint64]map[uint64]uint64{}, map[uint64]map[uint64]uint64{}, map[*gotype.Type]string{}}
}

// Of returns the goroutine's waits, and completes its Sudogs. It reports false if it should have one that was not found.
func (w *Waits) Of(g *Goroutine) (waits []Wait, complete bool) {
	reason := strings.TrimSuffix(g.Reason, " (durable)")
	switch {
	case reason == "chan receive" || reason == "chan send" || reason == "select":
		for _, sudog := range g.Sudogs {
			waits = append(waits, w.onChannel(sudog, reason))
		}
	case reason == "sync.Cond.Wait":
		waits = w.onCond(g)
	case len(g.Sudogs) == 1 && (strings.HasPrefix(reason, "sync.") || reason == "semacquire"):
		waits = []Wait{w.onSemaphore(g, reason)}
	}
	for _, wait := range waits {
		if span := w.Find(wait.Address); span != nil {
			span.Awaited = true
		}
	}
	return waits, len(waits) > 0 || reason == "select" // whose channels are all nil
}

func (w *Waits) queue(head uint64) map[uint64]uint64 {
	queue, known := w.queues[head]
	if !known {
		for sudog := w.Word(head); w.Find(sudog) != nil && queue[sudog] == 0; sudog = w.field(sudog, w.layout.sudog.next) {
			if queue == nil {
				queue = map[uint64]uint64{}
			}
			queue[sudog] = max(w.field(sudog, w.layout.sudog.g), 1)
		}
		if len(queue) > 1 {
			w.queues[head] = queue
		}
	}
	return queue
}

func (w *Waits) onChannel(sudog uint64, reason string) Wait {
	l := &w.layout.channel
	c := w.field(sudog, w.layout.sudog.channel)
	sends, receives := w.queue(c + l.senders.offset)[sudog] != 0, w.queue(c + l.receivers.offset)[sudog] != 0
	wait := Wait{Address: c, Kind: inspection.Channel, Op: inspection.Receive}
	if sends || reason == "chan send" {
		wait.Op = inspection.Send
	}
	ticking := w.field(w.field(c, l.timer), w.layout.timerDue) != 0
	wait.Queued = (sends || receives) && w.field(c, l.closed) == 0 && w.field(c, l.locked) == 0 && !ticking
	return wait
}

// onCond looks for the Cond in the frames that parked the goroutine. A Cond that is in use holds its own address.
func (w *Waits) onCond(g *Goroutine) []Wait {
	const parkingFrames = 3
	l, n := &w.layout.cond, 0
	for frame := range w.Frames(g) {
		if n++; n > parkingFrames {
			break
		}
		for at := frame.SP; at < min(frame.arguments+word, g.High); at += word {
			c := w.Word(at)
			if span := w.Find(c); span == nil || span.Data == nil || w.field(c, l.checker) != c+l.checker.offset {
				continue
			}
			if w.conds[c] == nil {
				w.conds[c] = map[uint64]uint64{}
				for sudog, waiter := range w.queue(c + l.head.offset) {
					w.conds[c][waiter] = sudog
				}
			}
			if sudog := w.conds[c][g.Address]; sudog != 0 {
				g.Sudogs = []uint64{sudog}
				return []Wait{{c, inspection.Cond, inspection.Await, w.field(c, l.locked) == 0}}
			}
		}
	}
	return nil
}

func (w *Waits) onSemaphore(g *Goroutine, reason string) Wait {
	l := &w.layout
	sema := w.field(g.Sudogs[0], l.sudog.elem)
	wait := Wait{Kind: inspection.Mutex, Op: inspection.Lock, Queued: w.field(sema, field{0, 4}) == 0}
	switch caller := w.syncCaller(g); {
	case reason == "sync.RWMutex.RLock":
		wait.Address, wait.Kind, wait.Op = sema-l.rwMutex.readerSem.offset, inspection.RWMutex, inspection.ReadLock
	case reason == "sync.RWMutex.Lock":
		wait.Address, wait.Kind = sema-l.rwMutex.writerSem.offset, inspection.RWMutex
	case reason == "sync.Mutex.Lock":
		// An RWMutex begins with the mutex for which its writers queue.
		if wait.Address = sema - l.mutex.sema.offset; caller == "sync.(*RWMutex).Lock" {
			wait.Kind = inspection.RWMutex
		}
	case caller == "sync.(*WaitGroup).Wait":
		wait.Address, wait.Kind, wait.Op = sema-l.group.sema.offset, inspection.WaitGroup, inspection.Await
	default:
		return Wait{Address: sema, Kind: inspection.Semaphore, Op: inspection.Await}
	}
	return wait
}

// syncCaller returns the method of an RWMutex or a WaitGroup that the goroutine is parked in, if any.
func (w *Waits) syncCaller(g *Goroutine) string {
	for frame := range w.Frames(g) {
		for _, call := range frame.Calls {
			if name := call.Function; name == "sync.(*RWMutex).Lock" || name == "sync.(*WaitGroup).Wait" {
				return name
			} else if !IsPlumbing(name) {
				return ""
			}
		}
	}
	return ""
}

// State returns the object at address, without its names.
func (w *Waits) State(address uint64, kind inspection.Kind) inspection.Object {
	l := &w.layout
	o := inspection.Object{Kind: kind, Global: !w.IsObject(address)}
	get := func(f field) uint64 { return w.field(address, f) }
	switch kind {
	case inspection.Mutex:
		o.Locked = get(l.mutex.state)&1 != 0
	case inspection.RWMutex:
		const maxReaders = 1 << 30 // which a writer takes from the count
		if o.Readers = int(int32(get(l.rwMutex.readerCount))); o.Readers < -maxReaders/2 {
			o.Readers = max(int(int32(get(l.rwMutex.readerWait))), 0)
			o.Locked, o.WriterWaiting = o.Readers == 0, o.Readers > 0
		}
	case inspection.WaitGroup:
		o.Counter = int(int32(get(l.group.state) >> 32))
	case inspection.Channel:
		o.Length, o.Capacity, o.Timer = int(get(l.channel.length)), int(get(l.channel.capacity)), get(l.channel.timer) != 0
		if elem := w.Types.At(get(l.channel.elem)); elem != nil {
			if w.channels[elem] == "" {
				w.channels[elem] = "chan " + elem.Short()
			}
			o.Type = w.channels[elem]
		}
	}
	return o
}
