package snapshot

import (
	"cmp"
	"strings"
)

// A layout is where the fields of the runtime's structs are. It comes from the
// binary: from its DWARF, or else from its type descriptors.
type layout struct {
	module struct {
		size                                                      uint64
		header, names, units, files, values, records, index, text field
		functionData, readOnly, next                              field
		data, dataEnd, dataMask, bss, bssEnd, bssMask, plainBSS   field
	}
	span struct {
		size                                                           uint64
		start, pages, state, class, objectSize, objects, divMul        field
		freeIndex, allocated, allocBits, largeType, specials, sweepGen field
	}
	g struct {
		size                                                      uint64
		low, high, sp, pc, lr, self, context, syscallSP           field
		syscallPC, status, id, parent, since, reason, m, lockedM  field
		createdAt, start, waiting, defers, panics, vectorsPointer field
	}
	m struct {
		size                                    uint64
		g0, signalG, g, p, next, vdsoSP, vdsoPC field
	}
	sudog struct {
		size                             uint64
		g, next, elem, channel, waitLink field
	}
	channel struct {
		size                                                              uint64
		length, capacity, closed, elem, senders, receivers, locked, timer field
	}
	timerDue field
	deferred struct {
		size         uint64
		fn, pc, link field
	}
	special struct {
		size                                  uint64
		next, offset, kind                    field
		finalizerKind, cleanupKind            uint64
		weakKind, profileKind                 uint64
		finalizer, objectType, handle, bucket field
		cleanup, cleanupArgument              field
	}
	finalizers, cleanups queueLayout
	bucket               struct {
		size, cycleSize                      uint64
		next, kind, objectSize, depth, frees field
	}
	mutex   struct{ state, sema field }
	rwMutex struct{ writerSem, readerSem, readerCount, readerWait field }
	group   struct{ state, sema field }
	cond    struct{ locked, head, checker field }
}

// A queueLayout describes the blocks that hold finalizers or cleanups which are due to run.
type queueLayout struct {
	next, count, entries     field
	entrySize                uint64
	fn, argument, objectType field
}

// A layoutReader looks fields up, and remembers the first that it needed and lacked.
type layoutReader struct {
	*Runtime
	current string
	missing string
}

// of makes the first of names that the binary has the current struct, and returns its size.
func (l *layoutReader) of(names ...string) uint64 {
	for _, l.current = range names {
		if size := l.optional("").size; size > 0 {
			return size
		}
	}
	return 0
}

// optional returns the first of the dotted paths that the current struct has. The empty path is the whole.
func (l *layoutReader) optional(paths ...string) field {
	t := l.Struct(l.current)
	for _, path := range paths {
		if t == nil && l.Program.Debug == nil {
			if f, ok := undescribed(l.Program.Minor)[strings.TrimSuffix(l.current+"."+path, ".")]; ok {
				return f
			}
		} else if t != nil && path == "" {
			return field{0, t.Size}
		} else if f, ok := t.Field(path); ok {
			return field{f.Offset, f.Type.Size}
		}
	}
	return field{}
}

func (l *layoutReader) need(paths ...string) field {
	f := l.optional(paths...)
	if f.size == 0 {
		l.missing = cmp.Or(l.missing, l.current+"."+paths[0])
	}
	return f
}

// kind returns the number of a kind of special record, or 0 if this runtime lacks it.
func (l *layoutReader) kind(name string) uint64 {
	if l.Program.Debug == nil {
		return specialKinds(l.Program.Minor)[name]
	}
	return uint64(l.Program.Debug.Constants["runtime._KindSpecial"+name])
}

func (r *Runtime) readLayout() error {
	l := &layoutReader{Runtime: r}
	l.readHeap(&r.layout)
	l.readScheduler(&r.layout)
	l.readSpecials(&r.layout)
	l.readSync(&r.layout)
	if l.missing != "" {
		return r.unsupported(l.missing)
	}
	return nil
}

func (l *layoutReader) readHeap(to *layout) {
	need := l.need

	m := &to.module
	m.size = l.of("runtime.moduledata")
	m.header, m.names, m.units, m.files = need("pcHeader"), need("funcnametab"), need("cutab"), need("filetab")
	m.values, m.records, m.index, m.text = need("pctab"), need("pclntable"), need("ftab"), need("text")
	m.functionData, m.readOnly, m.next, m.plainBSS = need("gofunc"), need("rodata"), need("next"), need("noptrbss")
	m.data, m.dataEnd, m.dataMask = need("data"), need("edata"), need("gcdatamask.bytedata")
	m.bss, m.bssEnd, m.bssMask = need("bss"), need("ebss"), need("gcbssmask.bytedata")

	s := &to.span
	s.size = l.of("runtime.mspan")
	s.start, s.pages, s.state, s.class = need("startAddr"), need("npages"), need("state"), need("spanclass")
	s.objectSize, s.objects, s.divMul = need("elemsize"), need("nelems"), need("divMul")
	s.freeIndex, s.allocated, s.allocBits = need("freeindex"), need("allocCount"), need("allocBits")
	s.largeType, s.specials, s.sweepGen = need("largeType"), need("specials"), need("sweepgen")
}

func (l *layoutReader) readScheduler(to *layout) {
	need := l.need

	g := &to.g
	g.size = l.of("runtime.g")
	g.low, g.high, g.syscallSP, g.syscallPC = need("stack.lo"), need("stack.hi"), need("syscallsp"), need("syscallpc")
	g.sp, g.pc, g.lr, g.self, g.context = need("sched.sp"), need("sched.pc"), need("sched.lr"), need("sched.g"), need("sched.ctxt")
	g.status, g.id, g.parent, g.since, g.reason = need("atomicstatus"), need("goid"), need("parentGoid"), need("waitsince"), need("waitreason")
	g.m, g.lockedM, g.createdAt, g.start = need("m"), need("lockedm"), need("gopc"), need("startpc")
	g.waiting, g.defers, g.panics, g.vectorsPointer = need("waiting"), need("_defer"), need("_panic"), l.optional("xRegs.state")

	m := &to.m
	m.size = l.of("runtime.m")
	m.g0, m.signalG, m.g, m.p, m.next = need("g0"), need("gsignal"), need("curg"), need("p"), need("alllink")
	m.vdsoSP, m.vdsoPC = need("vdsoSP"), need("vdsoPC")

	// From Go 1.26 a sudog's pointers can be hidden from the collector, and vu always has them.
	s := &to.sudog
	s.size = l.of("runtime.sudog")
	s.g, s.next, s.waitLink = need("g"), need("next"), need("waitlink")
	s.elem, s.channel = need("elem.vu", "elem"), need("c.maybeTraceablePtr.vu", "c")

	c := &to.channel
	c.size = l.of("runtime.hchan")
	c.length, c.capacity, c.closed, c.elem = need("qcount"), need("dataqsiz"), need("closed"), need("elemtype")
	c.senders, c.receivers, c.locked, c.timer = need("sendq.first"), need("recvq.first"), need("lock.key"), l.optional("timer")

	l.of("runtime.timer")
	to.timerDue = need("when")

	d := &to.deferred
	d.size = l.of("runtime._defer")
	d.fn, d.pc, d.link = need("fn"), need("pc"), need("link")
}

// readSpecials needs little, since the linker drops what a program does not use.
func (l *layoutReader) readSpecials(to *layout) {
	optional := l.optional

	s := &to.special
	s.finalizerKind, s.cleanupKind, s.weakKind, s.profileKind = l.kind("Finalizer"), l.kind("Cleanup"), l.kind("WeakHandle"), l.kind("Profile")
	s.size = l.of("runtime.special")
	s.next, s.offset, s.kind = l.need("next"), l.need("offset"), l.need("kind")
	l.of("runtime.specialfinalizer")
	s.finalizer, s.objectType = optional("fn"), optional("ot")
	l.of("runtime.specialCleanup")
	s.cleanup, s.cleanupArgument = optional("cleanup.fn", "fn"), optional("cleanup.arg")
	l.of("runtime.specialWeakHandle")
	s.handle = optional("handle")
	l.of("runtime.specialprofile")
	s.bucket = optional("b")

	f := &to.finalizers
	l.of("runtime.finblock", "runtime.finBlock")
	f.next, f.count, f.entries = optional("alllink"), optional("cnt"), optional("fin")
	f.entrySize = l.of("runtime.finalizer")
	f.fn, f.argument, f.objectType = optional("fn"), optional("arg"), optional("ot")

	c := &to.cleanups
	l.of("runtime.cleanupBlock")
	c.next, c.count, c.entries = optional("cleanupBlockHeader.alllink"), optional("cleanupBlockHeader.n"), optional("cleanups")
	c.entrySize, c.fn = word, firstWord
	if size := l.of("runtime.cleanupFn"); size > 0 {
		c.entrySize, c.fn, c.argument = size, optional("fn"), optional("arg")
	}

	b := &to.bucket
	b.size = l.of("runtime.bucket")
	b.next, b.kind, b.objectSize, b.depth = optional("allnext"), optional("typ"), optional("size"), optional("nstk")
	b.cycleSize = l.of("runtime.memRecordCycle")
	b.frees = optional("frees")
}

func (l *layoutReader) readSync(to *layout) {
	optional := l.optional

	l.of("sync.Mutex")
	to.mutex.state, to.mutex.sema = optional("mu.state", "state"), optional("mu.sema", "sema")
	rw := &to.rwMutex
	l.of("sync.RWMutex")
	rw.writerSem, rw.readerSem, rw.readerCount, rw.readerWait = optional("writerSem"), optional("readerSem"), optional("readerCount"), optional("readerWait")
	l.of("sync.WaitGroup")
	to.group.state, to.group.sema = optional("state"), optional("sema")
	l.of("sync.Cond")
	to.cond.locked, to.cond.head, to.cond.checker = optional("notify.lock"), optional("notify.head"), optional("checker")
}
