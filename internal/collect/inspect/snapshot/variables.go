package snapshot

import (
	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
)

// variables are the addresses of the runtime's globals. Those that were not found are 0, and read as 0.
type variables struct {
	spans, goroutines, processors, threads, reasons uint64
	buckets, sampleRate, finalizers, cleanups       uint64
	live, gcPercent, memoryLimit, lastGC, lastPoll  uint64
}

func (r *Runtime) findVariables() error {
	v := &r.variables
	if r.Program.Debug == nil {
		r.recogniseVariables()
	} else {
		at := r.variable
		*v = variables{
			spans: at("mheap_", "allspans"), goroutines: at("allgs", ""), processors: at("allp", ""), threads: at("allm", ""),
			reasons: at("waitReasonStrings", ""), buckets: at("mbuckets", ""), sampleRate: at("MemProfileRate", ""),
			finalizers: at("allfin", ""), cleanups: at("gcCleanups", "all"),
			live: at("gcController", "heapMarked"), gcPercent: at("gcController", "gcPercent"), memoryLimit: at("gcController", "memoryLimit"),
			lastGC: at("memstats", "last_gc_nanotime"), lastPoll: at("sched", "lastpoll"),
		}
	}
	switch uint64(0) {
	case v.goroutines:
		return r.unsupported("runtime.allgs")
	case v.spans:
		return r.unsupported("runtime.mheap_.allspans")
	case v.processors:
		return r.unsupported("runtime.allp")
	case v.threads:
		return r.unsupported("runtime.allm")
	case v.reasons:
		return r.unsupported("runtime.waitReasonStrings")
	}
	return nil
}

// variable returns the address of one of the runtime's globals, or of a field of it.
func (r *Runtime) variable(name, path string) uint64 {
	global, ok := r.Program.Debug.Global("runtime." + name)
	var f gotype.Field
	if ok && path != "" {
		f, ok = r.Program.Debug.TypeOf(global).Field(path)
	}
	if !ok {
		return 0
	}
	return global.Address + r.Bias + f.Offset
}

// elements returns those of the slice of pointers at address.
func (r *Runtime) elements(address uint64) []uint64 {
	return image.Words(r.read(r.word(address), r.word(address+word)*word))
}

// constantText returns a short string of the binary's. It never returns one that the program made.
func (r *Runtime) constantText(address, length uint64) string {
	if data := r.constant(address); length <= min(uint64(len(data)), 64) {
		return string(data[:length])
	}
	return ""
}
