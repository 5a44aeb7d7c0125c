package snapshot

import (
	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
)

// undescribed has the fields that a stripped binary may have no descriptor for:
// those of records outside the heap, and of locks that only globals hold. The tests'
// program depends on every one.
func undescribed(minor int) map[string]field {
	fields := map[string]field{
		"runtime.specialfinalizer.fn": {16, 8}, "runtime.specialfinalizer.ot": {40, 8}, "runtime.specialprofile.b": {16, 8},
		"runtime.specialWeakHandle.handle": {16, 8},

		"runtime.finBlock.alllink": {0, 8}, "runtime.finBlock.cnt": {16, 4}, "runtime.finBlock.fin": {24, 101 * 40},
		"runtime.finalizer": {0, 40}, "runtime.finalizer.fn": {0, 8}, "runtime.finalizer.arg": {8, 8}, "runtime.finalizer.ot": {32, 8},

		"runtime.bucket": {0, 48}, "runtime.bucket.allnext": {8, 8}, "runtime.bucket.typ": {16, 8},
		"runtime.bucket.size": {32, 8}, "runtime.bucket.nstk": {40, 8},
		"runtime.memRecordCycle": {0, 32}, "runtime.memRecordCycle.frees": {8, 8},

		"sync.Mutex.state": {0, 4}, "sync.Mutex.sema": {4, 4}, "sync.WaitGroup.state": {0, 8}, "sync.WaitGroup.sema": {8, 4},
		"sync.RWMutex.writerSem": {8, 4}, "sync.RWMutex.readerSem": {12, 4},
		"sync.RWMutex.readerCount": {16, 4}, "sync.RWMutex.readerWait": {20, 4},
		"sync.Cond.notify.lock": {24, 8}, "sync.Cond.notify.head": {32, 8}, "sync.Cond.checker": {48, 8},
	}
	if minor >= 24 { // a special's offset grew to a word
		for _, name := range []string{"specialfinalizer.fn", "specialfinalizer.ot", "specialprofile.b", "specialWeakHandle.handle"} {
			fields["runtime."+name] = field{fields["runtime."+name].offset + 8, 8}
		}
		fields["runtime.specialCleanup.fn"] = field{24, 8}
	}
	if minor >= 25 {
		fields["runtime.cleanupBlock.cleanupBlockHeader.alllink"] = field{16, 8}
		fields["runtime.cleanupBlock.cleanupBlockHeader.n"] = field{24, 4}
		fields["runtime.cleanupBlock.cleanups"] = field{32, 480}
	}
	if minor >= 26 {
		fields["runtime.specialCleanup.cleanup.fn"], fields["runtime.specialCleanup.cleanup.arg"] = field{32, 8}, field{40, 8}
		fields["runtime.cleanupFn"], fields["runtime.cleanupFn.fn"], fields["runtime.cleanupFn.arg"] = field{0, 24}, field{8, 8}, field{16, 8}
	}
	if minor >= 27 {
		fields["runtime.memRecordCycle"] = field{0, 16}
	}
	return fields
}

func specialKinds(minor int) map[string]uint64 {
	switch minor {
	case 22:
		return map[string]uint64{"Finalizer": 1, "Profile": 2}
	case 23:
		return map[string]uint64{"Finalizer": 1, "WeakHandle": 2, "Profile": 3}
	case 24:
		return map[string]uint64{"Finalizer": 1, "WeakHandle": 2, "Profile": 3, "Cleanup": 6}
	}
	return map[string]uint64{"Finalizer": 2, "WeakHandle": 3, "Profile": 4, "Cleanup": 7}
}

// searchLimit bounds a search of a section. The linker sorts variables by size,
// so the runtime's come before any large table of the program's.
const searchLimit = 2 << 20

// recogniseVariables finds the runtime's variables by what they point to.
func (r *Runtime) recogniseVariables() {
	l, v := &r.layout, &r.variables
	start := r.module.get(l.module.bss)
	words := image.Words(r.read(start, min(r.module.get(l.module.bssEnd)-start, searchLimit)))
	mask := r.read(r.module.get(l.module.bssMask), uint64(len(words)+7)/8)
	isPointer := func(i int) bool { return i/8 < len(mask) && mask[i/8]>>(i%8)&1 != 0 }
	threads := 0
	for i := 0; i+2 < len(words); i++ {
		if !isPointer(i) || words[i] == 0 {
			continue
		}
		address, value := start+word*uint64(i), words[i]
		if length, capacity := words[i+1], words[i+2]; length > 0 && length <= capacity && capacity < 1<<32 && !isPointer(i+1) {
			switch first := r.word(value); {
			case v.goroutines == 0 && r.isGoroutine(first):
				v.goroutines = address
			case v.processors == 0 && r.isProcessor(first):
				v.processors = address
			case v.spans == 0 && value%4096 == 0 && capacity >= 8192 && r.isSpan(first):
				v.spans = address
			}
		} else if v.goroutines != 0 {
			continue // past the variables of one word
		} else if n := r.countThreads(value); n > threads {
			v.threads, threads = address, n
		} else if v.buckets == 0 && r.isBucket(value) {
			v.buckets = address
		}
	}

	start = r.module.get(l.module.data)
	words = image.Words(r.read(start, min(r.module.get(l.module.dataEnd)-start, searchLimit)))
	for i := 2; i+1 < len(words); i++ {
		if words[i-1] == 0 && r.constantText(words[i], words[i+1]) == "GC assist marking" {
			v.reasons = start + word*uint64(i-2)
		}
	}
}

func (r *Runtime) isGoroutine(address uint64) bool {
	return address != 0 && r.word(address+r.layout.g.self.offset) == address
}

// isProcessor goes by the header that the allocator puts before a large object.
func (r *Runtime) isProcessor(address uint64) bool {
	header := r.word(address - word)
	return r.Types.InBinary(header) && r.Types.At(header) == r.Struct("runtime.p")
}

func (r *Runtime) isSpan(address uint64) bool {
	l := &r.layout.span
	s := r.record(address, l.size)
	return s.get(l.start) != 0 && s.get(l.start)%pageSize == 0 && s.get(l.pages) > 0 && s.get(l.pages) < 1<<32 && s.get(l.state) <= spanManual
}

// countThreads returns the length of the list of threads that begins at address.
func (r *Runtime) countThreads(address uint64) (n int) {
	l := &r.layout
	for ; address != 0 && n < maxThreads && r.word(r.word(address+l.m.g0.offset)+l.g.m.offset) == address; n++ {
		address = r.word(address + l.m.next.offset)
	}
	return n
}

func (r *Runtime) isBucket(address uint64) bool {
	const ofMemory = 1
	l := &r.layout.bucket
	b := r.record(address, l.size+word)
	_, isCode := r.Functions.Find(b.get(field{l.size, word}))
	return isCode && b.get(l.kind) == ofMemory && b.get(l.objectSize) > 0 && b.get(l.depth) <= maxProfileDepth
}

// strayPointers returns the words among the runtime's variables that may point
// outside the heap and the binary. The queues of finalizers and cleanups begin at such words.
func (s *Snapshot) strayPointers() (pointers []uint64) {
	l := &s.layout.module
	bss, plain := s.module.get(l.bss), s.module.get(l.plainBSS)
	sections := [][]byte{s.Read(bss, min(s.module.get(l.bssEnd)-bss, searchLimit))}
	for at := plain; at < plain+256<<10; at += 1024 {
		sections = append(sections, s.Read(at, 1024))
	}
	for _, section := range sections {
		for _, value := range image.Words(section) {
			if value >= 1<<32 && value < 1<<48 && value%word == 0 && s.Find(value) == nil && !s.inBinary(value) {
				pointers = append(pointers, value)
			}
		}
	}
	return pointers
}
