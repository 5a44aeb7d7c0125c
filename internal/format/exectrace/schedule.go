package exectrace

// run applies events in time order until the batch is full or the next is later
// than until. It returns false if the earliest event must wait.
func (d *decoder) run(until int64) bool {
	rate := d.gen.rate
	for {
		t := d.queue[0]
		limit := until
		for _, other := range d.queue[1:min(3, len(d.queue))] {
			limit = min(limit, other.time)
		}
		for {
			i, ok := d.apply(t)
			if !ok {
				return false
			}
			if i >= t.end {
				d.requeue(0, d.peek(t, i))
				return true
			}
			// This is peek, without the call.
			var ticks uint64
			t.kind = t.data[i]
			ticks, t.at = uvarint(t.data, i+1)
			if t.time += rate.nanoseconds(ticks); uint64(t.time) > maxTime {
				return d.fail(t, "a time is out of range")
			}
			if t.time > limit || d.n >= batchSize-maxEmitted {
				break
			}
		}
		d.down(0)
		if d.queue[0].time > until || d.n >= batchSize-maxEmitted {
			return true
		}
	}
}

// begin adds an event by thread t's goroutine and processor, for the caller to finish.
func (d *decoder) begin(t *thread, kind Kind) *Event {
	e := &d.out[uint(d.n)%batchSize]
	d.n++
	*e = Event{}
	e.Time, e.G, e.P, e.Kind = d.tick(t.time), t.g, t.p, kind
	return e
}

// apply makes thread t's next event happen and returns where the one after it
// starts. It returns false, having changed nothing, if the event must wait or
// cannot be. The events here make up nearly all of a busy program's trace.
func (d *decoder) apply(t *thread) (int, bool) {
	data, i := t.data, t.at
	var id, seq, stack uint64
	switch t.kind {
	case wireGoStart:
		id, i = uvarint(data, i)
		seq, i = uvarint(data, i)
		slot := d.goroutines.find(id)
		g := &d.goroutines.slots[slot]
		if g.state != Runnable || g.seq+1 != d.base+seq {
			return 0, false
		}
		if t.g != NoGoroutine || t.p == NoProc {
			return 0, d.fail(t, "a goroutine starts on a thread that cannot run it")
		}
		g.seq++
		g.state, t.g = Running, slot
		d.begin(t, GoStart)

	case wireGoStop, wireGoBlock:
		id, i = uvarint(data, i)
		stack, i = uvarint(data, i)
		g := &d.goroutines.slots[t.g]
		if g.state != Running {
			return 0, d.fail(t, "a goroutine stops that was not running")
		}
		e := d.begin(t, GoBlock)
		e.Stack, g.state, t.g = d.gen.stack(stack), Waiting, NoGoroutine
		if t.kind == wireGoStop {
			e.Kind, g.state = GoStop, Runnable
		}
		e.Text = d.gen.text(id)

	case wireGoUnblock:
		id, i = uvarint(data, i)
		seq, i = uvarint(data, i)
		stack, i = uvarint(data, i)
		slot := d.goroutines.find(id)
		g := &d.goroutines.slots[slot]
		if g.state != Waiting || g.seq+1 != d.base+seq {
			return 0, false
		}
		g.seq++
		g.state = Runnable
		e := d.begin(t, GoUnblock)
		e.Target, e.Stack = slot, d.gen.stack(stack)

	case wireSyscallBegin:
		seq, i = uvarint(data, i)
		stack, i = uvarint(data, i)
		g := &d.goroutines.slots[t.g]
		if g.state != Running || t.p == NoProc || d.procs[t.p].seq+1 != d.base+seq {
			return 0, d.fail(t, "a system call begins out of turn")
		}
		p := &d.procs[t.p]
		p.seq++
		g.state, p.status = Syscall, procSyscall
		d.begin(t, SyscallBegin).Stack = d.gen.stack(stack)

	case wireSyscallEnd:
		g := &d.goroutines.slots[t.g]
		if g.state != Syscall || t.p == NoProc || d.procs[t.p].status != procSyscall {
			return 0, d.fail(t, "a system call ends that had not begun")
		}
		g.state, d.procs[t.p].status = Running, procRunning
		d.begin(t, SyscallEnd).State = Running

	case wireGoCreate, wireGoCreateBlocked:
		var entry uint64
		id, i = uvarint(data, i)
		entry, i = uvarint(data, i)
		stack, i = uvarint(data, i)
		if d.goroutines.find(id) != NoGoroutine {
			return 0, d.fail(t, "a goroutine is created twice")
		}
		e := d.begin(t, GoCreate)
		e.Value, e.State, e.Stack, e.TargetStack = id, Runnable, d.gen.stack(stack), d.gen.stack(entry)
		if t.kind == wireGoCreateBlocked {
			e.State = Waiting
		}
		e.Target = d.goroutines.add(id, e.State, d.base)

	case wireGoDestroy:
		if d.goroutines.slots[t.g].state != Running {
			return 0, d.fail(t, "a goroutine ends that was not running")
		}
		d.destroy(t)

	case wireHeapAlloc:
		id, i = uvarint(data, i)
		d.begin(t, HeapAlloc).Value = id

	default:
		return d.applyRare(t)
	}
	return i, true
}

func (d *decoder) destroy(t *thread) {
	d.begin(t, GoDestroy)
	d.goroutines.remove(t.g)
	t.g = NoGoroutine
}

// arguments are those of one event, after its time.
type arguments [4]uint64

func (d *decoder) applyRare(t *thread) (int, bool) {
	count := arity[t.kind]
	if count == 0 {
		return 0, d.fail(t, "an event is of no known kind")
	}
	var args arguments
	next := uvarints(t.data, t.at, args[:count-1])
	switch t.kind {
	case wireProcStatus, wireProcStart, wireProcStop, wireProcSteal:
		return next, d.applyProc(t, args)
	case wireGoStatus, wireGoStatusStack:
		return next, d.applyStatus(t, args)
	case wireSyscallEndBlocked, wireGoCreateSyscall, wireGoDestroySyscall:
		return next, d.applySyscall(t, args)
	case wireGoSwitch, wireGoSwitchDestroy:
		return next, d.applySwitch(t, args)
	case wireGCActive, wireGCBegin, wireGCEnd:
		return next, d.applyCycle(t, args)
	}
	if e := d.describe(t, args); e.Kind != 0 {
		d.emit(t.time, e)
	} else {
		d.tick(t.time)
	}
	return next, true
}

func (d *decoder) applyProc(t *thread, args arguments) bool {
	id := procOrNone(args[0])
	if t.kind == wireProcStop {
		id = t.p
	}
	if id == NoProc {
		return d.fail(t, "a processor is out of range")
	}
	if int(id) >= len(d.procs) {
		d.procs = put(d.procs, uint64(id), proc{})
	}
	p := &d.procs[id]
	was, inTurn := p.busy(), p.seq+1 == d.base+args[1]
	switch t.kind {
	case wireProcStatus:
		status := uint8(min(args[1], procAbandoned+1))
		if status == procRunning || status == procSyscall {
			t.p = id
		} else if status == procAbandoned && p.status == procSyscall {
			status = procSyscall // we know its thread from the last generation
		}
		if status == 0 || status > procAbandoned || p.status != 0 && p.status != status {
			return d.fail(t, "a processor's status contradicts its past")
		}
		p.status, p.seq = status, d.base
	case wireProcStart:
		if p.status != procIdle || !inTurn || t.p != NoProc {
			return false
		}
		p.status, p.seq, t.p = procRunning, p.seq+1, id
	case wireProcStop:
		p.status, t.p = procIdle, NoProc
	case wireProcSteal:
		if p.status != procSyscall && p.status != procAbandoned || !inTurn {
			return false
		}
		if p.status == procSyscall {
			victim := d.threads[args[2]]
			if victim == nil || victim.p != id {
				return d.fail(t, "a processor is taken from a thread that does not have it")
			}
			victim.p = NoProc
		}
		p.status, p.seq = procIdle, p.seq+1
	}
	switch {
	case p.busy() == was:
		d.tick(t.time)
	case was:
		d.emit(t.time, Event{Kind: ProcStop, P: id, Value: uint64(id)})
	default:
		d.emit(t.time, Event{Kind: ProcStart, P: id, Value: uint64(id)})
	}
	return true
}

func (p *proc) busy() bool { return p.status == procRunning || p.status == procSyscall }

func (d *decoder) applyStatus(t *thread, args arguments) bool {
	id, status := args[0], args[2]
	if status == 0 || status >= uint64(len(wireStates)) {
		return d.fail(t, "a goroutine's status is of no known kind")
	}
	state := wireStates[status]
	var holder *thread
	switch state {
	case Running:
		holder = t
	case Syscall:
		holder = d.thread(args[1]) // another thread may report one that is stuck
	}
	if slot := d.goroutines.find(id); slot != NoGoroutine {
		g := &d.goroutines.slots[slot]
		if g.state != state || holder != nil && holder.g != slot {
			return d.fail(t, "a goroutine's status contradicts its past")
		}
		g.seq = d.base
		d.tick(t.time)
		return true
	}
	if d.generations > 1 {
		return d.fail(t, "a goroutine appears that was never created")
	}
	e := Event{Kind: GoStatus, Value: id, State: state, P: NoProc, TargetStack: d.gen.stack(args[3])}
	e.Target = d.goroutines.add(id, state, d.base)
	if holder != nil {
		holder.g = e.Target
	}
	if state == Running {
		e.P = t.p
	}
	d.emit(t.time, e)
	return true
}

func (d *decoder) applySyscall(t *thread, args arguments) bool {
	if t.kind == wireGoCreateSyscall {
		if t.g != NoGoroutine || d.goroutines.find(args[0]) != NoGoroutine {
			return d.fail(t, "a goroutine is created twice")
		}
		e := d.begin(t, GoCreate)
		t.g = d.goroutines.add(args[0], Syscall, d.base)
		e.Target, e.Value, e.State = t.g, args[0], Syscall
		return true
	}
	holdsProc := t.p != NoProc && d.procs[t.p].status == procSyscall
	if t.kind == wireSyscallEndBlocked && holdsProc {
		return false // until the thread that took the processor has said so
	}
	g := &d.goroutines.slots[t.g]
	if g.state != Syscall {
		return d.fail(t, "a system call ends that had not begun")
	}
	if t.kind == wireSyscallEndBlocked {
		d.begin(t, SyscallEnd).State = Runnable
		g.state, t.g = Runnable, NoGoroutine
		return true
	}
	if holdsProc {
		d.procs[t.p].status = procAbandoned
		d.emit(t.time, Event{Kind: ProcStop, P: t.p, Value: uint64(t.p)})
	}
	d.destroy(t)
	t.p = NoProc
	return true
}

// applySwitch spells a switch of coroutines out as a wake, a block or end, and a start.
func (d *decoder) applySwitch(t *thread, args arguments) bool {
	slot := d.goroutines.find(args[0])
	from, to := &d.goroutines.slots[t.g], &d.goroutines.slots[slot]
	if from.state != Running || t.p == NoProc {
		return d.fail(t, "a goroutine stops that was not running")
	}
	if to.state != Waiting || to.seq+1 != d.base+args[1] {
		return false
	}
	d.begin(t, GoUnblock).Target = slot
	if t.kind == wireGoSwitchDestroy {
		d.destroy(t)
	} else {
		from.state = Waiting
		d.begin(t, GoBlock).Text = d.gen.tables.stringID(coroutineReason)
	}
	to.state, to.seq, t.g = Running, to.seq+1, slot
	d.begin(t, GoStart)
	return true
}
