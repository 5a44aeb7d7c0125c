package goroutines

import (
	"context"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
)

// A waiter is a goroutine that only code which reaches one of its waits can wake. It may have none.
type waiter struct {
	goroutine int
	waits     []snapshot.Wait
}

// A proof marks all that code which may yet run can reach. It begins with the
// globals, timers, finalizers and the goroutines that are not waiters, and takes
// in each waiter when it reaches something that the waiter waits for. Every doubt
// counts as reachable, so those left over can never wake.
type proof struct {
	*snapshot.Snapshot
	marked   snapshot.Bits
	pointers []uint64 // that have yet to be followed
	runs     []run    // that have yet to be scanned
	woken    []int    // goroutines whose stacks have yet to be marked

	waiters map[uint64][]int // by the slot of such an object
	asleep  []bool           // by goroutine
	hopeful int              // those asleep that have any wait
}

// A run is some words of one span.
type run struct {
	span     *snapshot.Span
	bit, end uint64
}

// neverWoken returns the goroutines among waiters that nothing can wake.
func neverWoken(ctx context.Context, s *snapshot.Snapshot, waiters []waiter) (endless []int) {
	p := &proof{
		Snapshot: s, marked: snapshot.NewBits(s.Slots),
		waiters: map[uint64][]int{}, asleep: make([]bool, len(s.Goroutines)),
	}
	for _, w := range waiters {
		p.enrol(w)
	}
	// The runtime's lists lead to every goroutine, and from there to what each waits for. That wakes nobody.
	for i, g := range s.Goroutines {
		p.hide(g.Address)
		p.hide(g.Sudogs...)
		if !p.asleep[i] {
			p.woken = append(p.woken, i)
		}
	}
	p.hide(s.Ended...)

	p.markRoots()
	batch := snapshot.NewBatch(s, func(pointer uint64) uint64 { return pointer })
	for steps := 1; p.hopeful > 0 && len(p.pointers)+len(p.runs)+len(p.woken) > 0; steps++ {
		switch full := len(p.pointers) >= batch.Size; {
		case steps%256 == 0 && ctx.Err() != nil:
			return nil
		case !full && len(p.woken) > 0:
			p.markGoroutine(s.Goroutines[pop(&p.woken)])
		case !full && len(p.runs) > 0:
			p.scan(pop(&p.runs))
		default:
			var top []uint64
			top, p.pointers = batch.Take(p.pointers)
			for i, pointer := range top {
				batch.Prefetch(top, i)
				p.mark(pointer)
			}
		}
	}
	for _, w := range waiters {
		if p.asleep[w.goroutine] {
			endless = append(endless, w.goroutine)
		}
	}
	return endless
}

func pop[T any](stack *[]T) T {
	top := (*stack)[len(*stack)-1]
	*stack = (*stack)[:len(*stack)-1]
	return top
}

func (p *proof) object(address uint64) (*snapshot.Span, snapshot.Object, bool) {
	span := p.Find(address)
	if span == nil {
		return nil, snapshot.Object{}, false
	}
	object, ok := span.Object(address)
	return span, object, ok
}

func (p *proof) enrol(w waiter) {
	for _, wait := range w.waits {
		if !p.IsObject(wait.Address) {
			return // a global
		}
	}
	for _, wait := range w.waits {
		_, object, _ := p.object(wait.Address)
		p.waiters[object.Slot] = append(p.waiters[object.Slot], w.goroutine)
	}
	if p.asleep[w.goroutine] = true; len(w.waits) > 0 {
		p.hopeful++
	}
}

func (p *proof) hide(addresses ...uint64) {
	for _, address := range addresses {
		if _, object, ok := p.object(address); ok {
			p.marked.Add(object.Slot)
		}
	}
}

func (p *proof) markRoots() {
	for _, span := range p.Globals { // which lead to the timers
		p.scan(run{span, span.FirstWord, span.Bit(span.Base + span.Size)})
	}
	for _, callback := range p.Callbacks {
		p.mark(callback.Func)
		p.mark(callback.Argument)
	}
	for _, weak := range p.Weak { // a weak pointer can be made strong again
		p.mark(weak.Object)
	}
	for _, value := range p.Loose {
		p.markLoose(value)
	}
}

func (p *proof) markGoroutine(g *snapshot.Goroutine) {
	for _, address := range append([]uint64{g.Address}, g.Sudogs...) {
		if span, object, ok := p.object(address); ok {
			p.scanObject(span, object)
		}
	}
	for _, value := range g.Loose {
		p.markLoose(value)
	}
	if g.Stack == nil {
		return
	}
	p.scan(run{g.Stack, g.Stack.Bit(g.SP), g.Stack.Bit(g.High)})
	for at := g.SP; g.Unsettled && !g.Interrupted && at < g.High; at += 8 {
		p.markLoose(p.Word(at))
	}
}

func (p *proof) markLoose(value uint64) {
	if p.IsObject(value) {
		p.mark(value)
	}
}

func (p *proof) mark(address uint64) {
	span, object, ok := p.object(address)
	if !ok || !p.marked.Add(object.Slot) {
		return
	}
	if span.Awaited {
		for _, i := range p.waiters[object.Slot] {
			if p.asleep[i] {
				p.asleep[i], p.woken = false, append(p.woken, i)
				p.hopeful--
			}
		}
	}
	p.scanObject(span, object)
}

func (p *proof) scanObject(span *snapshot.Span, object snapshot.Object) {
	if span.Data == nil {
		return
	}
	if r := (run{span, span.Bit(object.Base), span.Bit(object.Base + span.ObjectSize)}); span.ObjectSize > 512 {
		p.runs = append(p.runs, r) // a whole batch of these would have too many pointers
	} else {
		p.scan(r)
	}
}

// scan notes the pointers in a run. It leaves most of a long one for later, so that pointers stays short.
func (p *proof) scan(r run) {
	const most = 512 // words
	if r.end-r.bit > most {
		p.runs, r.end = append(p.runs, run{r.span, r.bit + most, r.end}), r.bit+most
	}
	for bit := p.Pointers.Next(r.bit, r.end); bit < r.end; bit = p.Pointers.Next(bit+1, r.end) {
		if pointer := r.span.Word(bit); pointer != 0 {
			p.pointers = append(p.pointers, pointer)
		}
	}
}
